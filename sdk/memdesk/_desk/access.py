"""Who may use the server."""

from collections.abc import Sequence
from datetime import datetime

from memdesk._desk.part import DeskPart
from memdesk_store.core import vocabulary
from memdesk_store.memory import credentials
from memdesk_store.memory.credentials import Identity, NewToken, Token


class Access(DeskPart):
    def whoami(self) -> Identity:
        """The name, role and tenant under which this Desk acts."""
        return self._call(credentials.whoami)

    def create_token(
        self,
        name: str,
        role: vocabulary.Access,
        *,
        agents: Sequence[str] = (),
        projects: Sequence[str] = (),
        subjects: Sequence[str] = (),
        expires_at: datetime | str = "90d",
    ) -> NewToken:
        """The result's `token` is shown this once. `agents`, `projects` and `subjects` bound an agent's."""
        return self._call(
            credentials.create,
            name,
            role,
            agents=agents,
            projects=projects,
            subjects=subjects,
            expires_at=expires_at,
        )

    def tokens(self, *, limit: int | None = None, after: str | None = None) -> list[Token]:
        """Newest first, with those that have expired or were revoked."""
        return self._call(credentials.listing, limit=limit, after=after)

    def revoke_token(self, token: str) -> Token:
        """By its name or id."""
        return self._call(credentials.revoke, token)
