"""What two runs were given, side by side."""

from collections import defaultdict
from itertools import pairwise
from typing import Literal

from memdesk_store.memory import run_history, runs, sealed
from memdesk_store.memory.mappers import version_ref
from memdesk_store.storage.db.tables import MemoryRow, RunRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.diff import word_diff
from memdesk_store.tracing.run_summaries import run_views
from memdesk_store.tracing.views import Comparison, Difference, Rewording, Seen, Side
from memdesk_store.tracing.why_not import reasons


def compare(caller: Caller, first: str, second: str) -> Comparison:
    """Return each memory that either run was given, and why the other was not. Differences come first."""
    with caller.reading() as tx:
        a, b = runs.find(tx, first), runs.find(tx, second)
        in_a, in_b = _seen(tx, a), _seen(tx, b)
        found = [
            _difference(
                memory.id, _side(tx, a, memory, in_a[memory.id]), _side(tx, b, memory, in_b[memory.id])
            )
            for memory in [tx.get(MemoryRow, each) for each in in_a | in_b]
        ]
        one, other = run_views(tx, [a, b])
        return Comparison(one, other, sorted(found, key=lambda row: row.kind == "same"))


def _seen(tx: ReadTransaction, run: RunRow) -> dict[str, list[Seen]]:
    """The versions that a run was given, by memory."""
    found = defaultdict(list)
    given = run_history.given_in(tx, run_history.steps_of(tx, run.id))
    for ref in map(version_ref, dict.fromkeys(use.version for use in given)):
        found[ref.id].append(Seen(ref.id, ref.version, sealed.memory_text(tx, ref.ref)))
    return found


def _side(tx: ReadTransaction, run: RunRow, memory: MemoryRow, seen: list[Seen]) -> Side:
    """How a run fared with a memory: the last time it was given it, or else the recall that came nearest."""
    reason = max(
        reversed(reasons(tx, run, memory)),
        key=lambda found: (found.kind == "returned", bool(found.rank), found.kind != "no_match"),
    )
    last = next((each for each in seen if each.version == reason.version), seen[-1] if seen else None)
    return Side(bool(seen), last.text if last else None, reason, seen)


def _difference(memory: str, first: Side, second: Side) -> Difference:
    kind: Literal["only_first", "only_second", "other_version", "same"]
    if first.given != second.given:
        kind = "only_first" if first.given else "only_second"
    else:
        kind = "same" if set(first.versions) == set(second.versions) else "other_version"
    oldest_first = sorted({*first.versions, *second.versions}, key=lambda seen: seen.version)
    rewordings = [
        Rewording(old.version, new.version, word_diff(old.text, new.text))
        for old, new in pairwise(oldest_first)
        if old.text is not None and new.text is not None
    ]
    return Difference(memory, kind, first, second, rewordings)
