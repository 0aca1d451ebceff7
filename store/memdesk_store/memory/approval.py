"""External facts outrank other memories: a new value sends those that disagree back to review."""

from collections.abc import Iterator

from memdesk_store.memory import screening, similarity, versions
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.transaction import WriteTransaction


def reopen_opposed(tx: WriteTransaction, fact: MemoryRow) -> Iterator[tuple[VersionRow, str]]:
    """Call this when a version has gone live. Yields each reopened version and why, for the caller to log."""
    if fact.layer != "external" or fact.live is None:
        return
    content = versions.readable(tx, versions.get(tx, fact, fact.live))
    near = similarity.related(tx, content["scope"], content["text"], "whole")
    # A customer's own order says nothing against what holds for everybody.
    opposed = [
        n.version for n in near if n.likeness.relation == "contradicts" and n.memory.subject == fact.subject
    ]
    earlier = [row.id for row in tx.having(VersionRow, "memory", fact.id) if row.number < fact.live]
    derived = tx.having_any(
        VersionRow, "id", (link.child for link in tx.having_any(LineageRow, "parent", earlier))
    )
    for version in (*opposed, *derived):
        memory = tx.get(MemoryRow, version.memory)
        if memory.layer == "long_term" and versions.state_of(tx, memory, version) == "active":
            versions.reopen(tx, memory)
            screening.record(
                tx, version, screening.screen_again(tx, memory, version, versions.readable(tx, version))
            )
            versions.update_memory(tx, memory)
            how = "It contradicts" if version in opposed else "It was derived from an earlier value of"
            yield version, f"{how} the external fact {fact.id}@{fact.live}."
