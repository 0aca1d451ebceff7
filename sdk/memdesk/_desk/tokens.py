"""The tokens that let people and agents use the server."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from memdesk._desk.part import DeskPart
from memdesk_store.core.vocabulary import Access
from memdesk_store.memory import credentials


class Tokens(DeskPart):
    def whoami(self) -> credentials.Identity:
        """The name, role and tenant under which this Desk acts."""
        return self._call(credentials.whoami)

    def create_token(
        self,
        name: str,
        role: Access,
        *,
        agents: Sequence[str] = (),
        projects: Sequence[str] = (),
        subjects: Sequence[str] = (),
        expires_at: datetime | str = "90d",
    ) -> credentials.NewToken:
        """Create a token. Only this result has its secret, in `token`.

        `agents`, `projects` and `subjects` restrict an agent's token to runs with those labels.
        """
        return self._call(
            credentials.create,
            name,
            role,
            agents=agents,
            projects=projects,
            subjects=subjects,
            expires_at=expires_at,
        )

    def tokens(self, *, limit: int | None = None, after: str | None = None) -> list[credentials.Token]:
        """All tokens, newest first, including those that have expired or were revoked."""
        return self._call(credentials.listing, limit=limit, after=after)

    def revoke_token(self, token: str) -> credentials.Token:
        """Stop a token from working, at once. `token` is its name or id."""
        return self._call(credentials.revoke, token)
