"""What two runs were given, side by side."""

from typing import Literal

from memdesk_store.core.ids import Ref, version_id
from memdesk_store.memory import run_history, runs, sealed
from memdesk_store.storage.db.tables import MemoryRow, RunRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing.browse_runs import run_view
from memdesk_store.tracing.views import Comparison, Difference, Side
from memdesk_store.tracing.why_not import reasons


def compare(caller: Caller, first: str, second: str) -> Comparison:
    """Return each memory that either run was given, and why the other was not. Differences come first."""
    with caller.reading() as tx:
        a, b = runs.find(tx, first), runs.find(tx, second)
        given = [c for run in (a, b) for c in run_history.given_in(tx, run_history.steps_of(tx, run.id))]
        memories = [tx.get(MemoryRow, m) for m in dict.fromkeys(Ref.parse(c.version).id for c in given)]
        found = [_difference(memory.id, _side(tx, a, memory), _side(tx, b, memory)) for memory in memories]
        return Comparison(run_view(tx, a), run_view(tx, b), sorted(found, key=lambda row: row.kind == "same"))


def _side(tx: ReadTransaction, run: RunRow, memory: MemoryRow) -> Side:
    """How a run fared with a memory: the last time it was given it, or else the recall that came nearest."""
    reason = max(
        reversed(reasons(tx, run, memory)),
        key=lambda found: (found.kind == "returned", bool(found.rank), found.kind != "no_match"),
    )
    if reason.kind != "returned" or reason.version is None:
        return Side(False, None, reason)
    return Side(True, sealed.memory_text(tx, version_id(memory.id, reason.version)), reason)


def _difference(memory: str, first: Side, second: Side) -> Difference:
    kind: Literal["only_first", "only_second", "other_version", "same"]
    if first.given != second.given:
        kind = "only_first" if first.given else "only_second"
    else:
        kind = "same" if first.reason.version == second.reason.version else "other_version"
    return Difference(memory, kind, first, second)
