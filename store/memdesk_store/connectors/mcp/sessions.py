"""Which run an MCP call belongs to. The protocol has no conversations, and an erasure can close any run."""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from hashlib import sha256
from secrets import token_hex
from threading import Lock
from typing import NamedTuple

from sqlmodel import col

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import RefusedError
from memdesk_store.memory import credentials, runs, subjects
from memdesk_store.memory.runs import NewRun
from memdesk_store.storage.db.tables import EventRow, RunRow, StepRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.storage.transport import LocalTransport, Transport

IDLE = timedelta(minutes=30)
_MOST_RUNS = 2**24


class Turn(NamedTuple):
    """The run that one tool call belongs to, and the transport to make the call through."""

    call: Transport
    run: str
    interrupted: bool  # the run before this one was closed, and the model has not been told
    for_anyone: bool = False  # a shared server was not told whom the client is serving


@dataclass
class ProcessSession:
    """The run of a process that serves one client. It starts with the first call."""

    call: Transport
    labels: NewRun
    _run: str | None = None
    _conversation: str = field(default_factory=lambda: token_hex(8))
    _lock: Lock = field(default_factory=Lock)

    def turn(self) -> Turn:
        """Return the run for the next call, starting one if there is none or the last was closed."""
        with self._lock:
            if self._run:
                with suppress(RefusedError):
                    return Turn(self.call, self.call(runs.resume, self._run), False)
            interrupted = self._run is not None
            holder = self.call(credentials.whoami).name
            self._run = self.call(runs.start, _completed(self.labels, holder, self._conversation))
            return Turn(self.call, self._run, interrupted)

    def end(self) -> None:
        """End the run, if one was started."""
        if self._run:
            self.call(runs.end, self._run)


def shared(caller: Caller, labels: NewRun, session: str | None) -> Turn:
    """Return the run for a client whose requests may each reach a different server process.

    The client's runs are numbered in their idempotency keys, so any process can find the latest, even after
    it was erased.
    """
    session = None if labels.label else session
    identity = canonical([vars(labels), session]).decode()
    call = LocalTransport(caller)
    with caller.store.locked():
        with caller.recording() as tx:
            name = tx.lookup("mcp", identity)

            def started(number: int) -> EventRow | None:
                return IdempotencyKey.of(tx, f"{name} {number}").event(tx)

            count = bisect_left(range(_MOST_RUNS), True, key=lambda number: not started(number))
            newest = started(count - 1) if count else None
            last = tx.get(RunRow, str(newest.run)) if newest else None
            is_over = last is not None and not (labels.label or session) and _is_idle(tx, last)
            interrupted = not is_over if last else _was_erased(tx, labels.subject)
        if last and not (is_over or last.closed):
            return Turn(call, runs.resume(caller, last.id), False, not labels.subject)
        if last and not last.closed:
            runs.end(caller, last.id)
        run = runs.start(caller, _completed(labels, caller.actor.name, session), f"{name} {count}")
        return Turn(call, run, interrupted, not labels.subject)


def _completed(labels: NewRun, holder: str, conversation: str | None) -> NewRun:
    """Fill in the task and conversation of a run that has no label.

    Notes are not reviewed, so only connections with the same token, agent, subject and project share the
    default task.
    """
    if labels.label:
        return labels
    alike = sha256(canonical([holder, labels.agent, labels.subject, labels.project])).hexdigest()
    return replace(labels, task=labels.task or f"mcp-{alike[:16]}", conversation=conversation)


def _was_erased(tx: ReadTransaction, subject: str | None) -> bool:
    """A subject's erasure takes their runs' keys, so a client that seems new may have had a run before it."""
    name = subjects.name_row(tx, subject) if subject else None
    return name is not None and name.erased_by is not None and not name.do_not_remember


def _is_idle(tx: ReadTransaction, run: RunRow) -> bool:
    newest = tx.where(StepRow, StepRow.run == run.id, order=[col(StepRow.created_seq).desc()], limit=1)
    return tx.now - (newest[0].at if newest else run.started_at) > IDLE
