"""The flags that come of checking a memory against files: `outdated` and `broken_link`.

No write can work them out, so a scan keeps them, and an edit keeps those whose words are still there.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from memdesk_store.core.views import Flag, Span
from memdesk_store.core.vocabulary import CHECKED_FLAGS, FlagField, FlagKind
from memdesk_store.memory import screening, versions
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

Found = Mapping[FlagKind, list[Flag]]
"""The flags of each kind that was checked for."""

Wordings = dict[FlagField, str]

_CHECKED_PARTS: tuple[FlagField, ...] = ("description", "index")


def differ(tx: ReadTransaction, version: str, found: Found) -> bool:
    """Return whether a version has other flags of these kinds."""
    stored = screening.stored_flags(tx, tx.get(VersionRow, version))
    return any([flag for flag in stored if flag.kind == kind] != flags for kind, flags in found.items())


def record(tx: WriteTransaction, version: VersionRow, found: Found) -> None:
    """Give a version these flags in place of its others of the same kinds, and log that."""
    _set(tx, version, found)
    versions.log(tx, "memory.scanned", version)


def wordings(text: str | None, details: Mapping[str, str] | None) -> Wordings:
    """Return what is checked of a memory: its text, and its description and hint if it has them."""
    parts: Wordings = {name: details[name] for name in _CHECKED_PARTS if details and details.get(name)}
    return {"text": text or "", **parts}


def wordings_of(tx: ReadTransaction, version: str) -> Wordings:
    """Return what is checked of a version. That is nothing for a retraction, or one that is erased."""
    content = tx.read(MemoryContent, version)
    return wordings(content.text, content.details) if content and not content.retraction else {}


def carry_over(tx: WriteTransaction, base: VersionRow, edit: VersionRow) -> None:
    """Give an edit those flags of its base that still apply. The caller logs the edit."""
    old, new = wordings_of(tx, base.id), wordings_of(tx, edit.id)
    found: dict[FlagKind, list[Flag]] = {}
    for flag in screening.stored_flags(tx, base):
        places = _places(flag, old.get(flag.field, ""), new.get(flag.field, ""))
        if flag.kind in CHECKED_FLAGS and (span := next(places, None)):
            found.setdefault(flag.kind, []).append(replace(flag, span=span))
    if found:
        _set(tx, edit, found)


def corrected(old: Wordings, flags: list[Flag]) -> Wordings:
    """Return the wordings with every replacement that the flags offer, or nothing if they offer none."""
    offers = [
        (flag, flag.replacement) for flag in flags if flag.replacement is not None and flag.field in old
    ]
    new = {}
    for name, text in old.items():
        offered = {
            (s.start, s.end): to.rstrip("/") + "/" * text.endswith("/", 0, s.end)
            for flag, to in offers
            for s in _places(flag, old[flag.field], text)
        }
        pieces, done = [], 0
        for (start, end), replacement in sorted(offered.items()):
            if start >= done:
                pieces += [text[done:start], replacement]
                done = end
        new[name] = "".join([*pieces, text[done:]])
    return new if new != old else {}


def corrected_text(content: MemoryContent, flags: list[Flag]) -> str | None:
    """Return the text after a correction, if one is offered. It may be only the other parts that change."""
    return corrected(wordings(content.text, content.details), flags).get("text")


def _places(flag: Flag, flagged: str, text: str) -> Iterator[Span]:
    """Where a text has, as a whole name or link, the words that a flag marks in `flagged`."""
    if flag.span is None or not flagged:
        return
    words = re.escape(flagged[flag.span.start : flag.span.end])
    if flag.kind == "broken_link":
        pattern = rf"(?:(?<=\[\[)|(?<=\]\()|(?<=\]\(<)){words}(?=[\]|#)>])"
    elif (before := flagged[: flag.span.start]).endswith(" ") and re.fullmatch(r"[\w:\\-]+", words):
        pattern = rf"(?<={re.escape(before[-4:])}){words}(?![\w-]|:\w)"  # a script, which may be a plain word
    elif words.isidentifier():
        pattern = rf"(?<![\w/\\-]){words}(?![\w/\\-]|\.[a-z]{{1,4}}\b(?!\())"  # not in a file's name
    else:
        if "/" in words.rstrip("/"):  # a folder is written with and without its last slash
            words = words.rstrip("/") + "/?"
        pattern = rf"(?<![\w./\\-]){words}(?![\w/\\-]|\.\w)"
    yield from (Span(*match.span()) for match in re.finditer(pattern, text, re.ASCII))


def _set(tx: WriteTransaction, version: VersionRow, found: Found) -> None:
    kept = [flag for flag in screening.stored_flags(tx, version) if flag.kind not in found]
    new = [flag for flags in found.values() for flag in flags]
    screening.record(tx, version, screening.weighed([*kept, *new], None))
    versions.update_memory(tx, tx.get(MemoryRow, version.memory))
