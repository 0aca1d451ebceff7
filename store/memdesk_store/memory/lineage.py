"""Which versions were derived from which, as declared by their writers or inferred from their runs."""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import Ref
from memdesk_store.core.vocabulary import SHOWN
from memdesk_store.memory import run_history, sealed, versions
from memdesk_store.memory.related_runs import Reach
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import (
    LineageRow,
    MemoryRow,
    MemoryUseRow,
    SealedRow,
    StepRow,
    VersionRow,
)
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.support import share

REPEATS = 0.6  # the share of a text's terms that another must have to count as saying it again
_STEPS_BEFORE = 20  # how far back in its run the source of a memory is looked for


class Derivation(NamedTuple):
    """Says that one version was made from another."""

    parent: str
    child: str
    kind: Literal["derived", "repeated"]  # declared by its writer, or inferred from the run and the wording


@dataclass
class Spread:
    """How far some versions have spread into other memories."""

    versions: list[VersionRow] = field(default_factory=list)  # nearest first, without the starting ones
    links: list[Derivation] = field(default_factory=list)
    alongside: set[str] = field(default_factory=set)  # written after one was shown, but in other words


def descendants(
    tx: ReadTransaction, version_ids: Iterable[str], *, except_in: Container[str] = ()
) -> list[VersionRow]:
    """Return every version declared as derived from these, at any remove, with its memory's later ones.

    The memories in `except_in` are left out, and so is what derives only from them.
    """
    frontier = set(version_ids)
    seen, found = set(frontier), []
    while frontier:
        children = (link.child for link in tx.having_any(LineageRow, "parent", frontier))
        new = [row for row in _with_later_versions(tx, children, seen) if row.memory not in except_in]
        found += new
        frontier = {row.id for row in new}
        seen |= frontier
    return found


def chain(tx: ReadTransaction, memory: MemoryRow, shown: bool | Sequence[str] = True) -> list[VersionRow]:
    """Return the versions of other memories that a fault in this one may have spread to.

    Given the versions that a person was `shown`, return exactly those. Raises ConflictError if one of them is
    not in the chain, or is no longer active or pending.
    """
    if not shown:
        return []
    found = spread(tx, (version.id for version in tx.having(VersionRow, "memory", memory.id))).versions
    if shown is True:
        return found
    usable = {version.id for version in found if is_in_use(tx, version)}
    chosen = {version.id: version for version in (versions.resolve(tx, ref) for ref in inputs.several(shown))}
    if stale := next((version for version in chosen if version not in usable), None):
        raise ConflictError(
            f"Memory {stale} is not an active or pending part of the chain of {memory.id} now, so nothing "
            "was done. Look at the chain again."
        )
    return list(chosen.values())


def is_in_use(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether a version is recalled, or waits to be."""
    return versions.state_of(tx, tx.get(MemoryRow, version.memory), version) in ("active", "pending")


def spread(tx: ReadTransaction, version_ids: Iterable[str], most: int | None = None) -> Spread:
    """Return the descendants, and what runs wrote in much the same words after any of them reached the run.

    Other versions of their own memories are left out. At each remove, at most `most` of the times that a run
    was shown one are followed.
    """
    frontier = set(version_ids)
    found, seen = Spread(), set(frontier)
    own = {Ref.parse(version).id for version in frontier}

    def is_followed(version: str) -> bool:
        return version in seen or Ref.parse(version).id not in own

    while frontier:
        declared = {(row.parent, row.child) for row in tx.having_any(LineageRow, "parent", frontier)}
        links = [Derivation(parent, child, "derived") for parent, child in sorted(declared)]
        for parent, child in _written_after(tx, frontier, most):
            if (parent, child) not in declared and _repeats(tx, parent, child):
                links.append(Derivation(parent, child, "repeated"))
            found.alongside.add(child)
        links = [link for link in links if is_followed(link.child)]
        new = _with_later_versions(tx, (link.child for link in links), seen)
        new = [row for row in new if is_followed(row.id)]
        found.links += links
        found.versions += sorted(new, key=lambda row: (row.created_at, row.number))
        frontier = {row.id for row in new}
        seen |= frontier
    found.alongside = set(filter(is_followed, found.alongside - seen))
    return found


def echoed_output(tx: ReadTransaction, version: str) -> str | None:
    """Return the id of the agent's own output that a version repeats, unless a user or tool said it too."""
    text, steps = sealed.memory_text(tx, version), run_history.steps_before_write(tx, version)
    spoken = [step for step in steps if step.kind in ("message", "tool_call", "output")][-_STEPS_BEFORE:]
    if not text or not any(step.kind == "output" for step in spoken):
        return None
    tx.preload(SealedRow, (step.id for step in spoken))
    shares = [(share(text, sealed.step(tx, step.id).text or ""), step) for step in reversed(spoken)]
    if any(part >= REPEATS for part, step in shares if step.kind != "output"):
        return None
    part, best = max(shares, key=lambda pair: pair[0])
    return best.id if part >= REPEATS else None


def times_shown(
    tx: ReadTransaction, version_ids: Iterable[str], most: int | None = None
) -> list[MemoryUseRow]:
    """Return each time that a run was shown one of these versions, up to `most`."""
    found: list[MemoryUseRow] = []
    order = [MemoryUseRow.version, MemoryUseRow.how, MemoryUseRow.updated_seq]  # the order of the index
    for batch in batches(sorted(set(version_ids))):
        shown = col(MemoryUseRow.version).in_(batch), col(MemoryUseRow.how).in_(SHOWN)
        found += tx.where(MemoryUseRow, *shown, order=order, limit=most and most - len(found))
    return found


def shown_by_run(
    tx: ReadTransaction, version_ids: Iterable[str], most: int | None = None
) -> dict[str, list[MemoryUseRow]]:
    """Return what `times_shown` does, by the id of the run."""
    uses = times_shown(tx, version_ids, most)
    tx.preload(StepRow, (use.step for use in uses))
    by_run = defaultdict(list)
    for use in uses:
        by_run[tx.get(StepRow, use.step).run].append(use)
    return by_run


def _with_later_versions(tx: ReadTransaction, version_ids: Iterable[str], seen: set[str]) -> list[VersionRow]:
    newest_first = sorted(tx.having_any(VersionRow, "id", version_ids), key=lambda row: -row.number)
    first = {row.memory: row.number for row in newest_first}
    return [
        row
        for row in tx.having_any(VersionRow, "memory", first)
        if row.number >= first[row.memory] and row.id not in seen
    ]


def _written_after(
    tx: ReadTransaction, version_ids: Iterable[str], most: int | None
) -> list[tuple[str, str]]:
    """Pairs of a version, and another that a run wrote after the first had come within its reach."""
    reach = Reach(tx, shown_by_run(tx, version_ids, most), most)
    writers = {row.run for row in tx.having_any(VersionRow, "run", reach.runs)}
    steps = {step.id: step for step in tx.having_any(StepRow, "run", writers)}
    return sorted(
        {
            (seen, wrote.version)
            for wrote in tx.having_any(MemoryUseRow, "step", steps)
            if wrote.how == "wrote"
            for seen in reach.before(steps[wrote.step])
        }
    )


def _repeats(tx: ReadTransaction, parent: str, child: str) -> bool:
    """Whether the child repeats the parent's words, directly or by way of an output that repeated them."""
    old, new = (sealed.memory_text(tx, version) or "" for version in (parent, child))
    if max(share(old, new), share(new, old)) >= REPEATS:
        return True
    output = echoed_output(tx, child)
    return output is not None and share(old, sealed.step(tx, output).text or "") >= REPEATS
