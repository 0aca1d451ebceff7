"""What a model's checks do not read of a proposal, and so cannot vouch for."""

from memdesk_store.core.vocabulary import TAGS
from memdesk_store.storage.records import MemoryContent
from memdesk_store.text import replies
from memdesk_store.text.flags.parts import spelt_out
from memdesk_store.text.masking import masked

MOST_CHARACTERS = 4_000  # of each text in a question


def extras(content: MemoryContent) -> dict[str, str]:
    """Return the metadata and the details, where there are any, as the texts that the model reads."""
    details = {name: value for name, value in (content.details or {}).items() if value and name not in TAGS}
    both = {"metadata": content.metadata, "details": details}
    return {name: spelt_out(value) for name, value in both.items() if value}


def left_out(content: MemoryContent) -> str | None:
    """Return the words for a part that the checks leave out, or None if they read all that matters."""
    if content.retraction:
        return "a retraction"
    for name, text in {"text": content.text, "evidence": content.evidence or "", **extras(content)}.items():
        shown = masked(text)
        if len(shown) > MOST_CHARACTERS:
            return f"its {name} past {MOST_CHARACTERS:,} characters"
        if shown != text:
            return f"what looks like a secret in its {name}"
    said = content.evidence if content.evidence_from in ("user", None) else None
    if content.is_reply or (said and replies.needs_a_question(content.text, said)):
        return "the agent's question, on which its evidence rests"
    return None
