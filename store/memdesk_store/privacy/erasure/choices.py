"""What the consoles need to put a preview's mentions before a person, and to say what will come of them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from memdesk_store.core import labels
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure.views import Mention, MentionGroup, Preview, Verdict

# A comma with no space after it may be part of a number.
_BETWEEN_NAMES = re.compile(r"[\r\n;]|,(?=\s|$)|(?<!\d),")
_VERDICTS: tuple[Verdict, ...] = ("redact-sentence", "redact", "erase", "keep")


def further_names(typed: str) -> list[str]:
    """Return the names and numbers in a text that has them on lines, or between commas or semicolons."""
    return list(dict.fromkeys(filter(None, map(str.strip, _BETWEEN_NAMES.split(typed)))))


def offered(mentions: Sequence[Mention]) -> list[Verdict]:
    """Return the verdicts that fit at least one of these mentions, in the order in which to offer them."""
    return [verdict for verdict in _VERDICTS if any(fits(verdict, mention) for mention in mentions)]


def fits(verdict: str, mention: Mention) -> bool:
    """Return whether the verdict would be carried out on this mention."""
    possible = {"keep": True, "erase": mention.erasable}.get(verdict, mention.redactable)
    return possible and not mention.held_by


def grouped(preview: Preview) -> list[tuple[MentionGroup, list[Mention]]]:
    by_id = {mention.id: mention for mention in preview.mentions}
    return [(group, [by_id[key] for key in group.mentions]) for group in preview.groups]


def outcome(mention: Mention) -> str:
    """Say what will happen to a mention, and how far that reaches."""
    label = labels.MENTION_VERDICT[_in_effect(mention)]
    reach = labels.MENTION_ERASED.get(mention.kind) if mention.decision == "erase" else None
    if mention.reason == "written_in_run" and reading(mention) is not None:
        reach = labels.ONLY_THE_RUNS_WORDS
    return f"{label}: {reach}" if reach else label


def reading(mention: Mention) -> str | None:
    """Return the text as its redaction will leave it, or None if it is not to be redacted."""
    after = {"redact-sentence": mention.after_sentence_redaction, "redact": mention.after_redaction}
    return after.get(mention.decision or "")


def tally(mentions: Iterable[Mention]) -> str:
    """Sum up what will happen, as in "2 will be erased, 1 undecided"."""
    counts = Counter(map(_in_effect, mentions))
    return ", ".join(
        f"{counts[verdict]:,} {labels.MENTION_VERDICT[verdict]}"
        for verdict in (*_VERDICTS, None)
        if counts[verdict]
    )


def previewed(
    preview: Callable[[Mapping[str, str]], Preview], decisions: Mapping[str, str]
) -> tuple[Preview, dict[str, str]]:
    """Return a preview with the decisions that still apply, and those decisions.

    A mention drops out when the further name or the erased mention that brought it to light is taken back.
    The store refuses a decision on it, which must not cost a person all their other decisions.
    """
    try:
        return preview(decisions), dict(decisions)
    except InputError:
        if not decisions:
            raise
    applied: dict[str, str] = {}
    while True:  # each round of decisions may bring further mentions to light
        shown = preview(applied)
        more = {key: decisions[key] for key in _applicable(shown, decisions) if key not in applied}
        if not more:
            return shown, applied
        applied |= more


def _in_effect(mention: Mention) -> Verdict | None:
    """A memory that is listed only because an erased run wrote it has no sentence to lose."""
    has_none = mention.reason == "written_in_run" and mention.decision == "redact-sentence"
    return "redact" if has_none else mention.decision


def _applicable(shown: Preview, decisions: Mapping[str, str]) -> set[str]:
    mentions = (
        mention.id
        for mention in (*shown.mentions, *shown.quoting)
        if fits(decisions.get(mention.id, "").partition(":")[0], mention)
    )
    return decisions.keys() & {"all", *(group.id for group in shown.groups), *mentions}
