"""The index of a Claude Code memory folder: which words point at a topic file, and which are facts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple
from urllib.parse import quote, unquote

from memdesk_store.core.display import one_line
from memdesk_store.text.whitespace import tidy

LOADED_LINES, LOADED_BYTES = 200, 25_000  # as much of the index as Claude Code loads

GAP = "<!-- -->"
"""What sync leaves in place of a passage whose neighbours would otherwise be read differently."""

BETWEEN = " · "
"""What parts the pointers that Memdesk puts on one line."""

_LINK = re.compile(
    r"\]\(<?([^)<>#\n]{1,500}\.md)(?:#[^)]{0,500})?>?\)|\[\[([^\[\]|#\n]++)[^\[\]\n]*+\]\]",
    re.IGNORECASE,
)
_MAX_LINKS = 100  # in one entry
_MAX_LABEL = 80  # characters before a link; with more, the entry is a fact that mentions the file
_MAX_LEAD_IN = 200
_OPENING = 120
_BULLET = re.compile(r"(?:[-*+]|\d++[.)])\s++")
_HEADING = re.compile(r"(#{1,6})(?:\s++(.*))?")
_RULE = re.compile(r"[-=*_|: ]*+")
_LEAD_IN = re.compile(r"[:：][*_]*+$")
_SENTENCE_END = re.compile(r"[.!?][*_)]*+\s|[。！？]")
_DIVIDER = re.compile(r"(?:\s*+(?:[,;·•|/&+，；、]|\band\b))*+\s*+$")
_AFTER_LINK = re.compile(r"[*_`]*+(\s*+[—–:|-]?\s*+)")


class IndexLink(NamedTuple):
    file: str
    start: int
    end: int


class Pointer(NamedTuple):
    """A link with its hint. Several may share an entry."""

    file: str
    start: int
    end: int


@dataclass
class Entry:
    """A bullet without its marker, a paragraph, a table, or one row of a table of links."""

    line: int
    section: str
    indent: int = 0
    is_bullet: bool = False
    lines: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).strip()


class Piece(NamedTuple):
    """A fact, or a pointer with the label that its entry begins with. It is what one memory holds."""

    text: str
    entry: Entry
    pointer: Pointer | None = None

    @property
    def file(self) -> str | None:
        return self.pointer and self.pointer.file


def loaded(lines: list[str]) -> list[str]:
    """Return those of an index's lines that Claude Code loads."""
    ends = accumulate(len(line.encode(errors="replace")) + 1 for line in lines[:LOADED_LINES])
    return lines[: sum(end - 1 <= LOADED_BYTES for end in ends)]


def pieces(content: str) -> list[Piece]:
    """Return all that an index says, in order. Headings, and lines such as "Never:", go into `section`."""
    found: list[Piece] = []
    for entry in _Reader(content).entries():
        text = entry.text
        if pointers := pointers_in(text):
            found += (Piece(text[: pointers[0].start] + text[p.start : p.end], entry, p) for p in pointers)
        else:
            found.append(Piece(text, entry))
    return found


def lines_by_file(index: list[Piece]) -> dict[str, str]:
    """Return what the index says of each file that it points at."""
    texts: dict[str, list[str]] = {}
    for piece in index:
        if piece.file:
            texts.setdefault(piece.file, []).append(piece.text)
    return {file: "\n".join(each) for file, each in texts.items()}


def pointing_at(file: str, written: str) -> list[str]:
    """Return the pointers at a file in a stored index line, which may hold other files' too."""
    lines = (
        f"- {line}" if line[:1].strip() and any(link.file == file for link in links_in(line)) else line
        for line in written.split("\n")
    )
    return [piece.text for piece in pieces("\n".join(lines)) if piece.file == file]


def with_hint(file: str, written: str, hint: str) -> str:
    """Return a file's index line with other words after its link."""
    own = next(iter(pointing_at(file, written)), None)
    if own is None:
        title = re.sub(r"[][]", "", file.rpartition("/")[2].removesuffix(".md"))
        own = f"[{title}]({quote(file)})"
    after = _AFTER_LINK.match(own, links_in(own)[0].end)
    assert after
    head, dash, tail = own[: after.start(1)], after[1], " |" if own[0] == own[-1] == "|" else ""
    return f"{head}{dash if own[after.end() :] else ' — '}{hint}{tail}" if hint else head + tail


def hint_in(pointer: str) -> str:
    """Return the words after a pointer's link."""
    after = _AFTER_LINK.match(pointer, links_in(pointer)[0].end)
    assert after
    return pointer[after.end() :]


def are_neighbours(above: Entry, below: Entry) -> bool:
    """Return whether two entries are bullets of one line each, the one right under the other."""
    is_next = (above.line + 1, above.indent, above.section) == (below.line, below.indent, below.section)
    return is_next and all(entry.is_bullet and not entry.lines[1:] for entry in (above, below))


def can_share_a_line(pointer: str) -> bool:
    """Return whether a pointer reads the same with another before it, and with one after it."""
    return [piece.text for piece in pieces(f"- {pointer}{BETWEEN}{pointer}")] == [pointer, pointer]


def opening(text: str) -> str:
    """Return a text's first line, short enough for a hint. Brackets are dropped, or they would be links."""
    first = tidy(text).partition("\n")[0].lstrip("#-* ")
    return one_line(re.sub(r"[][]", "", first), _OPENING)


def links_in(text: str) -> list[IndexLink]:
    """Return the links to Markdown files, in either spelling: `[Title](file.md)` and `[[file]]`."""
    links: list[IndexLink] = []
    for match in _LINK.finditer(text):
        path, name = match.groups()
        title = text.rfind("[", links[-1].end if links else 0, match.start()) if path else -1
        file = unquote(path).removeprefix("./") if path else f"{name.strip()}.md"
        links.append(IndexLink(file, match.start() if title < 0 else title, match.end()))
    return links


def pointers_in(entry: str) -> list[Pointer]:
    """Return an entry's pointers. A link within a sentence or a hint is only a mention, and is none."""
    links = links_in(entry)[:_MAX_LINKS]
    if not links or links[0].start > _MAX_LABEL or _SENTENCE_END.search(entry[: links[0].start]):
        return []
    starts = [len(entry[: link.start].rstrip("*_`")) for link in links]
    found = [Pointer(links[0].file, starts[0], len(entry))]
    for (before, link), start in zip(pairwise(links), starts[1:], strict=True):
        hint = entry[before.end : start]
        divider = _DIVIDER.search(hint[-20:])
        assert divider
        is_divided = (
            bool(divider[0].strip()) or not hint.strip("*_` \n") or hint.rstrip().endswith((".", "。"))
        )
        own = entry[found[-1].start : start]
        follows_a_mention = found[-1].start < before.start - 3  # as in "see A, B and C"
        is_divided = is_divided and not (follows_a_mention and set("·•|").isdisjoint(divider[0]))
        if is_divided and own.count("(") <= own.count(")"):
            found[-1] = found[-1]._replace(end=start - len(divider[0]))
            found.append(Pointer(link.file, start, len(entry)))
    return found


class _Reader:
    """Cuts an index into entries. Unlike Markdown, it keeps pointers on neighbouring lines apart."""

    def __init__(self, content: str) -> None:
        self._lines = [line.rstrip(" \t\xa0\x1a") for line in content.replace("\r\n", "\n").split("\n")]
        self._headings: dict[int, str] = {}
        self._lead_in: str | None = None
        self._open: Entry | None = None  # the entry that the next line may continue
        self._is_spaced = False  # there was a blank line since
        self._entries: list[Entry] = []

    def entries(self) -> list[Entry]:
        numbered = enumerate(self._lines, 1)
        for number, line in numbered:
            text = line.strip()
            if not text:
                self._is_spaced = True
                continue
            if text.startswith("<!--") and not text.partition("-->")[2]:
                if text == GAP:
                    self._take_lead_in()
                self._open = None
                while "-->" not in line:
                    line = next(numbered, (0, "-->"))[1]
            elif text.startswith("```"):
                self._add(number, line).lines += _fenced(numbered) if text.count("```") == 1 else ()
            elif heading := _HEADING.fullmatch(text):
                self._begin_section(len(heading[1]), heading[2] or "")
            elif _RULE.fullmatch(text) and not (self._continues(line) and "|" in text):
                self._rule(text)
            else:
                self._add(number, line)
            self._is_spaced = False
        return self._entries

    def _add(self, number: int, line: str) -> Entry:
        if self._open and self._continues(line):
            entry = self._open
            entry.lines += [*[""] * (number - entry.line - len(entry.lines)), line]
            return entry
        text = line.strip()
        if bullet := _BULLET.match(text):
            self._take_lead_in()
        else:
            self._lead_in = None
        if self._open and text.startswith("|") and _is_table_head(self._open):
            self._entries.pop()
        section = " > ".join(filter(None, (*self._headings.values(), self._lead_in)))
        first = text[bullet.end() :] if bullet else text
        self._open = Entry(number, section, _indent(line), bool(bullet), [first])
        self._entries.append(self._open)
        return self._open

    def _continues(self, line: str) -> bool:
        if (entry := self._open) is None:
            return False
        text, is_inside = line.strip(), _indent(line) > entry.indent
        is_pointer = bool(pointers_in("\n".join(entry.lines[:3])))
        if bullet := _BULLET.match(text):
            return entry.is_bullet and is_inside and not (is_pointer or pointers_in(text[bullet.end() :]))
        if self._is_spaced:
            return entry.is_bullet and is_inside and not is_pointer
        if is_inside or text.startswith("```"):
            return True
        if text.startswith("|") or entry.lines[0].startswith("|"):
            return text[0] == entry.lines[0][0] and not (is_pointer or pointers_in(text))
        if entry.is_bullet or is_pointer:  # a wrapped line that was not indented
            return text[0].islower() and not pointers_in(text)
        return not (pointers_in(text) and entry.lines[-1].rstrip("*_").endswith(tuple(".:!?。：")))

    def _take_lead_in(self) -> None:
        entry = self._open
        text = entry.text if entry and not entry.is_bullet else ""
        if len(text) <= _MAX_LEAD_IN and _LEAD_IN.search(text) and not links_in(text):
            self._lead_in = " ".join(self._entries.pop().text.split())

    def _rule(self, text: str) -> None:
        entry = self._open
        is_underline = set(text) in ({"="}, {"-"}) and len(text) > 2 and not self._is_spaced
        if entry and is_underline and not (entry.is_bullet or entry.lines[1:] or links_in(entry.text)):
            self._begin_section(1 if "=" in text else 2, self._entries.pop().text)
        self._open = self._lead_in = None

    def _begin_section(self, level: int, title: str) -> None:
        self._headings = {outer: each for outer, each in self._headings.items() if outer < level}
        self._headings[level] = title
        self._open = self._lead_in = None


def _fenced(numbered: Iterator[tuple[int, str]]) -> Iterator[str]:
    for _, line in numbered:
        yield line
        if line.strip().startswith("```"):
            return


def _is_table_head(entry: Entry) -> bool:
    return len(entry.lines) == 2 and entry.lines[0].startswith("|") and bool(_RULE.fullmatch(entry.lines[1]))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
