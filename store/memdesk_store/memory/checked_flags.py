"""The flags that come of checking a memory against files: `outdated` and `broken_link`.

No write can work them out, so a scan keeps them, and an edit keeps those whose words are still there.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from memdesk_store.core.views import Flag, Span
from memdesk_store.core.vocabulary import CHECKED_FLAGS, FlagKind
from memdesk_store.memory import screening, sealed, versions
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

Found = Mapping[FlagKind, list[Flag]]
"""The flags of each kind that was checked for."""


def differ(tx: ReadTransaction, version: str, found: Found) -> bool:
    """Return whether a version has other flags of these kinds."""
    stored = screening.stored_flags(tx, tx.get(VersionRow, version))
    return any([flag for flag in stored if flag.kind == kind] != flags for kind, flags in found.items())


def record(tx: WriteTransaction, version: VersionRow, found: Found) -> None:
    """Give a version these flags in place of its others of the same kinds, and log that."""
    _set(tx, version, found)
    versions.log(tx, "memory.scanned", version)


def carry_over(tx: WriteTransaction, base: VersionRow, edit: VersionRow) -> None:
    """Give an edit those flags of its base that still apply. The caller logs the edit."""
    flags = [flag for flag in screening.stored_flags(tx, base) if flag.kind in CHECKED_FLAGS]
    old, new = (sealed.memory_text(tx, version.id) or "" for version in (base, edit))
    found: dict[FlagKind, list[Flag]] = {}
    for flag in flags:
        taken = [other.span for other in found.get(flag.kind, ())]
        if span := next((span for span in _places(flag, old, new) if span not in taken), None):
            found.setdefault(flag.kind, []).append(replace(flag, span=span))
    if found:
        _set(tx, edit, found)


def corrected(text: str, flags: list[Flag]) -> str | None:
    """Return the text with each replacement that its flags offer, or None if they offer none."""
    offered = {
        (span.start, span.end): flag.replacement
        for flag in flags
        if flag.replacement is not None
        for span in _places(flag, text, text)
    }
    pieces, done = [], 0
    for (start, end), replacement in sorted(offered.items()):
        if start >= done:
            pieces += [text[done:start], replacement]
            done = end
    return "".join([*pieces, text[done:]]) if pieces else None


def _places(flag: Flag, flagged: str, text: str) -> Iterator[Span]:
    """Where a text has, as a whole name or link, the words that a flag marks in `flagged`."""
    if flag.span is None:
        return
    words = re.escape(flagged[flag.span.start : flag.span.end])
    if flag.kind == "broken_link":
        pattern = rf"(?:(?<=\[\[)|(?<=\]\()|(?<=\]\(<)){words}(?=[\]|#)>])"
    elif (before := flagged[: flag.span.start]).endswith(" ") and re.fullmatch(r"[\w:\\-]+", words):
        pattern = rf"(?<={re.escape(before[-4:])}){words}(?![\w-]|:\w)"  # a script, which may be a plain word
    elif words.isidentifier():
        pattern = rf"(?<![\w/\\-]){words}(?![\w/\\-]|\.[a-z]{{1,4}}\b(?!\())"  # not in a file's name
    else:
        pattern = rf"(?<![\w./\\-]){words}(?![\w/\\-]|\.\w)"
    yield from (Span(*match.span()) for match in re.finditer(pattern, text, re.ASCII))


def _set(tx: WriteTransaction, version: VersionRow, found: Found) -> None:
    kept = [flag for flag in screening.stored_flags(tx, version) if flag.kind not in found]
    new = [flag for flags in found.values() for flag in flags]
    screening.record(tx, version, screening.weighed([*kept, *new], None))
    versions.update_memory(tx, tx.get(MemoryRow, version.memory))
