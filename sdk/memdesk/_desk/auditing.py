"""Reading and checking the log."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from memdesk._desk.part import DeskPart
from memdesk_store.core.views import Event
from memdesk_store.privacy.report import signing
from memdesk_store.tracing.audit import proofs, trail
from memdesk_store.tracing.audit import verify as verify_


class Auditing(DeskPart):
    def log(
        self,
        *,
        actor: str | None = None,
        action: str | None = None,
        memory: str | None = None,
        run: str | None = None,
        subject: str | None = None,
        since: datetime | str | None = None,
        until: datetime | str | None = None,
        limit: int | None = None,
        before: int | None = None,
    ) -> list[Event]:
        """Events, newest first. `before` is the `seq` of the last event on the previous page."""
        return self._call(
            trail.events,
            actor=actor,
            action=action,
            memory=memory,
            run=run,
            subject=subject,
            since=since,
            until=until,
            limit=limit,
            before=before,
        )

    def log_leaves(self) -> Iterator[str]:
        """The whole log as it is hashed, in JSON Lines without content, for `verify_log` to check."""
        return self._call(trail.leaves)

    def proof(self, seq: int) -> proofs.Inclusion:
        """The proof that one event is in the signed log."""
        return self._call(proofs.inclusion, seq)

    def checkpoint(self) -> str:
        """The log's signed size and root, to keep where this machine cannot change it."""
        return self._call(trail.checkpoint)

    def pubkey(self) -> str:
        """The public key that checks this store's checkpoints and receipts."""
        return self._call(trail.public_key)

    def audit_report(
        self, *, since: datetime | str | None = None, until: datetime | str | None = None
    ) -> str:
        """One signed, printable HTML document about a period. A day given as `until` is included."""
        return self._call(signing.report, since=since, until=until)

    def verify(self, *, checkpoint: str | None = None) -> verify_.Verification:
        """Check every event and row, and that the log extends a `checkpoint` that was kept elsewhere.

        Raises VerificationError at the first thing that is not as it was signed.
        """
        return self._call(verify_.verify, checkpoint=checkpoint)
