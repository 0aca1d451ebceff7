"""Which of a memory's words its evidence has."""

from memdesk_store.core.views import Span
from memdesk_store.text.flags import lexicon
from memdesk_store.text.flags.words import Word, keys_of, read, span_of, weight


def supporting(text: str, evidence: str) -> list[Span]:
    """The evidence's words that support the text, in order. Neighbouring words share a span."""
    wanted = {word.key for word in read(text)}
    runs: list[list[Word]] = []
    for word in read(evidence):
        if word.key not in wanted:
            continue
        if runs and evidence[runs[-1][-1].end : word.start] in ("", " ", "-"):
            runs[-1].append(word)
        else:
            runs.append([word])
    # One Chinese character turns up by chance, so it counts only when nothing longer does.
    return [span_of(run) for run in [run for run in runs if weight(run) >= 1] or runs]


def support(text: str, evidence: str | None) -> float:
    """The share of a memory's words that its evidence has."""
    core, said = substance(read(text)), {word.key for word in read(evidence or "")}
    return weight([word for word in core if word.key in said]) / weight(core) if core else 0


def substance(words: list[Word]) -> list[Word]:
    """A memory's words without its subject and "prefers" or "said", which a speaker has no need to say."""
    reporting = keys_of(lexicon.REPORTING)
    subject = 0
    if len(words) > 2 and words[0].is_character:
        subject = 2 if len(words) > 3 else 0
    elif len(words) > 1 and words[0].capital and words[0].key not in reporting:
        subject = 1
    return [word for word in words[subject:] if word.key not in reporting] or words
