"""The period of a report, and the stretch of the log that holds it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import local_time
from memdesk_store.core.errors import InputError, VerificationError
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.log import merkle
from memdesk_store.storage.log.checkpoint import Checkpoint, Signer, to_base64
from memdesk_store.storage.log.events import leaf_of
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.transaction import ReadTransaction


@dataclass(frozen=True)
class Period:
    """The time from `since` up to, but not including, `until`."""

    since: datetime
    until: datetime

    @classmethod
    def of(cls, tx: ReadTransaction, since: datetime | str | None, until: datetime | str | None) -> "Period":
        """Read a period as a person gave it. By default it is the whole life of the store."""
        created, latest = Tree(tx.connection).event(0).at, tx.now + timedelta(microseconds=1)
        start = created if since is None else inputs.period_start(since, tx.now)
        end = latest if until is None else min(inputs.period_end(until, tx.now), latest)
        if end <= created:
            raise InputError(f"The period ends before the log begins, at {local_time(created)}.")
        if start >= end:
            raise InputError("The period must begin in the past, and before it ends.")
        return cls(start, end)

    def overlaps(self, start: datetime, *ends: datetime | None) -> bool:
        """Return whether something that lasted from `start` to the first of `ends` lasted into the period."""
        return start < self.until and all(end is None or end >= self.since for end in ends)


class CheckedLog:
    """Reads the whole log and checks it against its checkpoint, so that nothing altered gets signed."""

    def __init__(self, tx: ReadTransaction, signer: Signer, period: Period) -> None:
        self._tx, self._signer, self._period = tx, signer, period
        self._tree = Tree(tx.connection)
        self._restores: dict[str, EventRow] = {}  # by new origin; a restore logs an event in each tenant
        # Every event of the period lies between these two sizes, even if a clock was once set back.
        seq, at = col(EventRow.seq), col(EventRow.at)
        first = tx.connection.scalar(sa.select(sa.func.min(seq)).where(at >= period.since))
        last = tx.connection.scalar(sa.select(sa.func.max(seq)).where(at < period.until))
        self._end = int(last or 0) + 1
        self._start = self._end if first is None else min(first, self._end)
        self._roots: dict[int, bytes] = {}

    def events(self) -> Iterator[EventRow]:
        """Yield the tenant's events, oldest first. Raises VerificationError at the end if any was changed."""
        frontier, head = merkle.Frontier(), self._signer.public.open(self._tree.note())
        for event in self._tx.stream(EventRow, order=[EventRow.seq]):
            try:
                frontier.append(merkle.leaf_hash(leaf_of(event)))
            except (TypeError, ValueError):  # its columns are no longer JSON
                break
            if frontier.size in (self._start, self._end):
                self._roots[frontier.size] = frontier.root()
            if event.action == "log.restored":
                self._restores.setdefault(detail_of(event).get("origin", ""), event)
            if event.tenant == self._tx.tenant:
                yield event
        if (frontier.size, frontier.root()) != (head.size, head.root):
            raise VerificationError(
                "The log does not match its checkpoint, so no report was signed. Run `memdesk verify`."
            )

    def facts(self) -> dict[str, Any]:
        """Return the two checkpoints, their proof and the restores. Call it after reading `events`."""
        start, end, proof = self._start, self._end, []
        if start:
            proof = merkle.consistency_proof(start, end, self._tree.node_at)
            merkle.verify_consistency(start, end, self._roots[start], self._roots[end], proof)
        return {
            "start": self._checkpoint(start) if start else None,
            "end": self._checkpoint(end),
            "events": end - start,
            "consistency": [to_base64(node) for node in proof],
            # A restore after the period may have given up some of the period's events too.
            "restores": [
                {"at": event.at, "origin": origin, "kept": event.seq, "had": self._size_before(event)}
                for origin, event in self._restores.items()
                if event.at >= self._period.since
            ],
        }

    def _checkpoint(self, size: int) -> str:
        """Only the newest checkpoint is kept, so this signs one again, under the origin of its time."""
        origins = [origin for origin, event in self._restores.items() if event.seq < size]
        origin = origins[-1] if origins else self._signer.public.name
        return self._signer.sign(Checkpoint(origin, size, self._roots[size]))

    def _size_before(self, restore: EventRow) -> int | None:
        with suppress(VerificationError):  # a crash can lose the key store's copy of the checkpoint
            return self._signer.public.open(detail_of(restore).get("previous") or "").size
        return None


def detail_of(event: EventRow) -> dict[str, Any]:
    """Return the public part of an event."""
    detail: dict[str, Any] = json.loads(event.detail or "{}")
    return detail
