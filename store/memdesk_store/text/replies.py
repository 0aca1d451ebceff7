"""Whether a user's words stand by themselves, or only as the answer to what the agent had said."""

import re

from memdesk_store.text.flags.evidence import support
from memdesk_store.text.flags.words import read

_MOST_WORDS = 3
_WORD = re.compile(r"[^\W_\u2e80-\U0010ffff]+|[^\W_]")  # Chinese is read by the character
_SPEAKER = re.compile(r"\b(?:i|my|we|our)\b(?! (?:think|guess|believe|suppose)\b)|我", re.IGNORECASE)


def is_short(said: str) -> bool:
    """Return whether it is like "Yes" or "42"."""
    return len(_WORD.findall(said)) <= _MOST_WORDS


def needs_a_question(claim: str, said: str) -> bool:
    """Return whether a few words, which do not say whom they are about, are given for a claim with more."""
    return is_short(said) and not _SPEAKER.search(said) and support(claim, said) < 1


def rests_on(question: str, claim: str, said: str) -> bool:
    """Return whether a claim takes words from the question, or only that can tell whom the reply is about."""
    asked, claimed, own = ({word.key for word in read(text)} for text in (question, claim, said))
    is_an_answer = bool(question) and (is_short(said) or bool(asked & own))
    return bool(asked & claimed - own) or (is_an_answer and not _SPEAKER.search(said))
