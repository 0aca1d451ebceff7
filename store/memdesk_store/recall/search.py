"""A reviewer's search: every scope and state, and no event, because no agent is shown anything."""

from memdesk_store import inputs, subjects
from memdesk_store.ids import ALPHABET
from memdesk_store.memories.present import memory_views
from memdesk_store.recall import shelves
from memdesk_store.store import Caller
from memdesk_store.text.index import best_matches
from memdesk_store.text.tokens import query_terms
from memdesk_store.views import Memory


def search(
    caller: Caller, query: str, *, subject: str | None = None, limit: int | None = None
) -> list[Memory]:
    """Memories with every word of the query, best first; if there are none, those with any."""
    words = query_terms(inputs.text(query, "query"))
    limit = inputs.limit(limit)
    with caller.reading() as tx:
        grouping: shelves.Grouping = "shard" if subject is None else "subject"
        groups = list(ALPHABET) if subject is None else list(filter(None, [subjects.find(tx, subject)]))
        with shelves.current(tx, grouping, groups, ["all"]) as found:
            matches = best_matches(found["all"], words, 0, limit, every_term=True)
            matches = matches or best_matches(found["all"], words, 0, limit)
    with (
        caller.reading() as tx
    ):  # a new snapshot, as another thread may have moved the shelves past the first
        memories = memory_views(tx, [match.version for match in matches[:limit]])
        return [memory for memory in memories if memory.state != "erased"]
