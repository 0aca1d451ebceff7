"""What a memory's evidence does and does not say."""

import re

from memdesk_store.core.views import Flag, Span
from memdesk_store.text.flags import lexicon
from memdesk_store.text.flags.likeness import denials, rivals
from memdesk_store.text.flags.words import NUMBER, Word, keys_of, read, span_of, weight

_ENOUGH = 0.2  # the share of a memory's words that its evidence must have: people paraphrase freely
_DATE = re.compile(r"(?:19|20)\d\d(?:[-/].*)?")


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


def unsupported(claimed: list[Word], said: list[Word], *, translated: bool) -> Flag | None:
    if not claimed:
        return None
    claimed_keys, said_keys = {word.key for word in claimed}, {word.key for word in said}
    core = substance(claimed)
    absent = [word for word in core if word.key not in said_keys]
    other = [word for word in said if word.key not in claimed_keys]

    if numbers := _other_numbers(absent, other):
        return Flag("unsupported", "The evidence gives another number.", span_of(numbers[:1]))
    if translated:
        return None  # a translation cannot be checked word by word
    if opposite := _opposite(core, claimed, said):
        return Flag("unsupported", "The evidence says the opposite.", span_of(opposite))
    if len(absent) <= 2 + len(core) // 4 and (values := _other_values(absent, other)):
        return Flag("unsupported", "The evidence names something else here.", span_of(values[:1]))
    if weight(core) - weight(absent) < _ENOUGH * weight(core):
        return Flag("unsupported", "Little or none of this is in the evidence.", span_of(absent))
    return None


def _other_numbers(absent: list[Word], other: list[Word]) -> list[Word]:
    """A date is often worked out from "yesterday", so only another date speaks against it."""

    def numbers(words: list[Word]) -> list[tuple[Word, bool]]:
        return [(w, bool(_DATE.fullmatch(w.key))) for w in words if w.family == NUMBER and w.key != "1"]

    offered = {is_date for _, is_date in numbers(other)}
    return [word for word, is_date in numbers(absent) if is_date in offered]


def _other_values(absent: list[Word], other: list[Word]) -> list[Word]:
    places = {word.lead for word in other if word.lead and word.capital}
    names = [word for word in absent if word.capital and word.lead in places - {"to", "with", "for", "by"}]
    return [word for word in rivals(absent, other) if word.family != NUMBER] + names


def _opposite(core: list[Word], claimed: list[Word], said: list[Word]) -> list[Word]:
    reporting = keys_of(lexicon.REPORTING)
    said_plainly = {word.key for word in said if not word.denial}
    scopes = denials(said)
    if own := denials(claimed):
        if not scopes:
            return next((scope for scope in own if all(word.key in said_plainly for word in scope)), [])
        said_not = {word.key for scope in scopes for word in scope}
        if any(word.denial and word.key in said_not for word in claimed):
            return []
    only_denied = {word.key for word in core if not word.denial} - said_plainly
    for scope in scopes:
        keys = {word.key for word in scope} - reporting
        if len(keys & only_denied) > max(len(keys) / 2, len(core) / 4):
            return [word for word in core if word.key in keys]
    return []
