"""Taking the corrected text that a memory's flags offer."""

from collections import Counter
from collections.abc import Iterable

from memdesk_store.core.errors import ConflictError
from memdesk_store.core.views import Memory
from memdesk_store.memory import checked_flags
from memdesk_store.memory.mappers import memory_view
from memdesk_store.memory.scope_texts import gives_way
from memdesk_store.review import decisions, preconditions
from memdesk_store.review.actions import ReviewAction, acting
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.store import Caller


@gives_way
def correct(caller: Caller, memory: str, *, reason: str | None = None) -> Memory:
    """Make the replacements that the flags offer, in the text, description and hint, as one edit.

    That approves it too, unless it waits for review and has a flag that the correction does not answer.
    """
    with acting(caller, reason) as review:
        return memory_view(review.tx, take(review, *preconditions.named(review.tx, memory)))


def take(review: ReviewAction, memory: MemoryRow, seen: int | None) -> VersionRow:
    """Correct one memory, as part of an action."""
    shown = memory_view(review.tx, preconditions.current(review.tx, memory, seen))
    if shown.corrected is None:
        raise ConflictError(f"No correction is offered for {shown.ref}.")
    is_answered = all(flag.replacement is not None for flag in shown.flags)
    old = checked_flags.wordings(shown.text, shown.details)
    changed = {
        name: new for name, new in checked_flags.corrected(old, shown.flags).items() if new != old[name]
    }
    parts = shown.corrected, changed.get("description"), changed.get("index")
    return decisions.editing(*parts, approve=is_answered)(review, memory, seen)


def replacements(memories: Iterable[Memory]) -> list[tuple[str, str, int]]:
    """Return what correcting these would replace, with what, and in how many of them, the commonest first."""
    found = Counter[tuple[str, str]]()
    for memory in (memory for memory in memories if memory.corrected):
        words = checked_flags.wordings(memory.text, memory.details)
        offers = (
            (words[flag.field][flag.span.start : flag.span.end], flag.replacement)
            for flag in memory.flags
            if flag.span and flag.replacement is not None
        )
        found.update(list(dict.fromkeys(offers)))
    return [(old, new, count) for (old, new), count in found.most_common()]
