"""Explaining a score by its parts. A recall's step stores only the numbers, and no memory's words."""

from memdesk_store.recall.views import Score
from memdesk_store.storage.records import StepContent
from memdesk_store.text.ranking import Match
from memdesk_store.text.support import shared_words

_MOST_WORDS = 8


def explained(match: Match, query: str, text: str | None) -> Score:
    """Return a match's score with its parts, and the words that it shares with the query."""
    matched = shared_words(query, text or "")[:_MOST_WORDS] if match.words else []
    parts = {
        f"words ({', '.join(matched)})" if matched else "words": match.words,
        "words written next to it": match.nearby,
        "meaning": match.meaning,
        "reranker": match.reranker,
    }
    label = " + ".join(f"{value:.2f} {name}" for name, value in parts.items() if value)
    return Score(match.words, match.nearby, match.meaning, match.reranker, matched, label or "no match")


def stored(matches: list[Match]) -> list[tuple[str, float, float, float, float]]:
    """Return the matches' scores as a step keeps them."""
    return [(m.version, m.words, m.nearby, m.meaning, m.reranker) for m in matches]


def restored(step: StepContent) -> dict[str, Match]:
    """Return the matches that a recall's step kept, by version."""
    return {version: Match(version, False, *parts) for version, *parts in step.scores or ()}
