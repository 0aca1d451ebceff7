"""What a model's checks do not read of a proposal, and so cannot vouch for."""

from memdesk_store.storage.records import MemoryContent
from memdesk_store.text.masking import masked

MOST_CHARACTERS = 4_000  # of each text in a question


def left_out(content: MemoryContent) -> str | None:
    """Return the words for a part that the checks leave out, or None if they read all that agents get."""
    if content.retraction:
        return "a retraction"
    for name, text in (("text", content.text), ("evidence", content.evidence or "")):
        shown = masked(text)
        if len(shown) > MOST_CHARACTERS:
            return f"its {name} past {MOST_CHARACTERS:,} characters"
        if shown != text:
            return f"what looks like a secret in its {name}"
    if content.metadata:
        return "its metadata"
    return "its details, such as a description" if (content.details or {}) != content.tags else None
