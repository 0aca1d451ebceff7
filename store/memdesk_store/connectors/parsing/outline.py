"""Cutting Markdown into front matter, bullets and sections, each with its lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import yaml
from yaml.composer import Composer

from memdesk_store.core.errors import InputError
from memdesk_store.text.memory_index import GAP

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_FILE = 4 * 2**20
MAX_LINES = 50_000

_FRONT_MATTER = re.compile(r"\A\s*+---[ \t]*+\n(.*?)^---[ \t]*+$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^[ \t]*+([\w-]++):(.*)$", re.MULTILINE)
_MAX_FRONT_MATTER = 10_000
_DISPUTED = re.compile(r"[\t?]|\\[uU]")  # libyaml reads some uses of these otherwise than PyYAML
_MARKER = re.compile(r"\s*+(?:[-*+]|\d++[.)])\s{0,4}")
_NO_BREAK_MARKER = re.compile(r"^[ \xa0]*+(?:[-*+]|\d++[.)]|#++)\xa0", re.MULTILINE)
_LEAD_IN = re.compile(r"[:：][*_]*$")
_COMMENT = re.compile(r"<!--(?:.*?-->|.*)", re.DOTALL)


@dataclass(frozen=True)
class Item:
    """A bullet with all that is nested in it, or a stretch of a section's other text."""

    text: str
    line: int
    last_line: int
    headings: tuple[str, ...]
    lead_in: str | None = None  # a line such as "Never:", without which a bullet could say the opposite

    @property
    def section(self) -> str:
        return " > ".join(filter(None, (*self.headings, self.lead_in)))


class _Block(NamedTuple):
    kind: str  # "bullet", "text", "gap", or a heading's level, such as "h2"
    start: int
    end: int
    title: str = ""


class _Loader(Composer, yaml.CBaseLoader):
    """Keeps every value as written: `name: no` is not False.

    libyaml parses, but Python puts the nodes together, since deep nesting would overflow C's stack.
    """

    def __init__(self, stream: str) -> None:
        yaml.CBaseLoader.__init__(self, stream)
        Composer.__init__(self)


def front_matter(content: str) -> tuple[dict[str, str], str]:
    """The fields, flat or nested under `metadata`, and the body. Its lines keep their numbers."""
    front = _FRONT_MATTER.match(content)
    fields = _fields(front[1]) if front else {}
    if front and (fields or not front[1].strip() or _FIELD.match(front[1])):
        return fields, "\n" * front[0].count("\n") + content[front.end() :]
    return {}, content


def items(body: str) -> Iterator[Item]:
    lines, headings, lead_in = body.split("\n"), dict[str, str](), None
    if len(lines) > MAX_LINES:
        raise InputError(f"The file has more than {MAX_LINES:,} lines, which is the limit.")
    groups = [(kind, list(same)) for kind, same in groupby(_blocks(body), lambda block: block.kind)]
    for place, (kind, blocks) in enumerate(groups):
        path = tuple(headings.values())
        if kind == "bullet":
            for block in blocks:
                yield from _item(_without_marker(lines[block.start : block.end]), block.start, path, lead_in)
        elif any(lines[block.start] != GAP for block in blocks):
            lead_in = None
        if kind == "text":
            last = blocks[-1]
            if _is_lead_in(lines, last) and any(
                after == "bullet" or lines[below[0].start] == GAP
                for after, below in groups[place + 1 : place + 2]
            ):
                lead_in, blocks = lines[last.start].strip(), blocks[:-1]
            if blocks:
                yield from _item(lines[blocks[0].start : blocks[-1].end], blocks[0].start, path, None)
        elif kind.startswith("h"):
            headings = {level: title for level, title in headings.items() if level < kind}
            headings[kind] = blocks[-1].title


def _blocks(body: str) -> Iterator[_Block]:
    tokens = _parser().parse(_NO_BREAK_MARKER.sub(lambda marker: marker[0].replace("\xa0", " "), body))
    introduced = are_steps = False
    for place, token in enumerate(tokens):
        if token.map is None:
            continue
        start, end = token.map
        if token.type == "list_item_open" and token.level == 1 and not are_steps:
            yield _Block("bullet", start, end)
        if token.level > 0:
            continue
        are_steps = introduced and token.type == "ordered_list_open"  # which make sense only together
        introduced = token.type == "paragraph_open" and bool(_LEAD_IN.search(tokens[place + 1].content[-9:]))
        if token.type == "heading_open":
            yield _Block(token.tag, start, end, tokens[place + 1].content)
        elif token.type == "hr" or (
            token.type == "html_block" and not _COMMENT.sub("", token.content).strip()
        ):
            yield _Block("gap", start, end)
        elif are_steps or not token.type.endswith("list_open"):
            yield _Block("text", start, end)


def _item(lines: list[str], start: int, headings: tuple[str, ...], lead_in: str | None) -> Iterator[Item]:
    text = "\n".join(line.rstrip() for line in lines).rstrip(" \n\x1a")
    if text.strip():
        yield Item(text.strip(), start + 1, start + 1 + text.count("\n"), headings, lead_in)


def _is_lead_in(lines: list[str], block: _Block) -> bool:
    return block.end - block.start == 1 and bool(_LEAD_IN.search(lines[block.start].rstrip()[-9:]))


def _without_marker(lines: list[str]) -> list[str]:
    marker = _MARKER.match(lines[0])
    width = marker.end() if marker else 0
    return [lines[0][width:], *(line[:width].lstrip() + line[width:] for line in lines[1:])]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Only blocks matter. A link definition is text like any other.
    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference"])


def _fields(written: str) -> dict[str, str]:
    # A file must read as it always has, or importing it again would propose a change.
    loader = yaml.BaseLoader if _DISPUTED.search(written) else _Loader
    try:
        parsed = yaml.load(written, loader) if len(written) <= _MAX_FRONT_MATTER else None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        parsed = None
    if not isinstance(parsed, dict):  # often an unquoted ": " in a value
        parsed = {name: _unquoted(value.strip()) for name, value in _FIELD.findall(written)}
    nested = parsed.get("metadata")
    merged = parsed | (nested if isinstance(nested, dict) else {})
    return {name: value.strip() for name, value in merged.items() if isinstance(value, str) and value.strip()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
