"""A memory folder's topic files and its index."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from memdesk_store.connectors.parsing.outline import front_matter

INDEX = "MEMORY.md"
OUR_TOPIC = re.compile(r"memdesk-(m[0-9a-z]{11})\.md")  # a memory that Memdesk itself wrote out

_LINK = re.compile(
    r"\]\(<?([^)<>#\n]{1,500}\.md)(?:#[^)]{0,500})?>?\)|\[\[([^\[\]|#\n]++)[^\[\]\n]*+\]\]",
    re.IGNORECASE,
)
_MAX_LINKS = 100  # in one entry
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+")
_NOT_A_FACT = re.compile(r"#{1,6}(\s.*)?|[-=*_|: ]*|<!--.*-->")


@dataclass(frozen=True)
class Topic:
    text: str
    fields: dict[str, str]


class IndexLink(NamedTuple):
    file: str
    start: int
    end: int


@dataclass
class Index:
    lines_by_file: dict[str, str] = field(default_factory=dict)  # the lines that point at each topic file
    entries: list[tuple[int, str, list[str]]] = field(default_factory=list)  # line number, text, linked files


def parse_topic(content: str) -> Topic:
    """Read a topic file, which has no front matter, flat fields, or fields nested under `metadata`."""
    fields, body = front_matter(content.replace("\r\n", "\n"))
    return Topic(body.strip() or fields.get("description", ""), fields)


def parse_index(content: str) -> Index:
    """An entry is a line, with the indented or fenced lines that continue it."""
    entries: list[tuple[int, list[str]]] = []
    fenced = can_continue = False
    for number, line in enumerate(content.replace("\r\n", "\n").split("\n"), 1):
        text = line.strip()
        is_fence = text.startswith("```")
        continues = can_continue and line[:1].isspace() and text and not _BULLET.match(text)
        if entries and (fenced or continues or (is_fence and can_continue)):
            entries[-1][1].append(line.rstrip())
        elif can_continue := not _NOT_A_FACT.fullmatch(text):
            bullet = _BULLET.match(text)
            entries.append((number, [text[bullet.end() :] if bullet else text]))
        fenced ^= is_fence

    index, pointing = Index(), defaultdict[str, list[str]](list)
    for number, lines in entries:
        text = "\n".join(lines).strip()
        files = list(dict.fromkeys(link.file for link in links_in(text)))[:_MAX_LINKS]
        index.entries.append((number, text, files))
        for file in files:
            pointing[file].append(text)
    index.lines_by_file = {file: "\n".join(texts) for file, texts in pointing.items()}
    return index


def links_in(text: str) -> list[IndexLink]:
    links: list[IndexLink] = []
    for match in _LINK.finditer(text):
        path, name = match.groups()
        title = text.rfind("[", links[-1].end if links else 0, match.start()) if path else -1
        file = unquote(path).removeprefix("./") if path else f"{name.strip()}.md"
        links.append(IndexLink(file, match.start() if title < 0 else title, match.end()))
    return links
