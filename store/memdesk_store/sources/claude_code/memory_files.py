"""A memory folder's topic files and its index."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

import yaml

INDEX = "MEMORY.md"

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^[ \t]*([\w-]+):[ \t]*(.*?)[ \t]*$", re.MULTILINE)
_LINK = re.compile(r"\]\(<?([^)<>#\n]+\.md)(?:#[^)]*)?>?\)|\[\[([^\]|#\n]+)[^\]\n]*\]\]", re.IGNORECASE)
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+")
_NOT_A_FACT = re.compile(r"#{1,6}(\s.*)?|[-=*_|: ]*|<!--.*-->")
_MAX_FRONT_MATTER = 10_000


@dataclass(frozen=True)
class Topic:
    text: str
    fields: dict[str, str]


@dataclass
class Index:
    lines_by_file: dict[str, str] = field(default_factory=dict)  # the lines that point at each topic file
    entries: list[tuple[int, str, list[str]]] = field(default_factory=list)  # line number, text, linked files


def parse_topic(content: str) -> Topic:
    """All three shapes: no front matter, flat fields, and fields nested under `metadata`."""
    content = content.replace("\r\n", "\n")
    front = _FRONT_MATTER.match(content)
    fields = _fields(front[1]) if front else {}
    body = content[front.end() :] if front and (fields or not front[1].strip()) else content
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

    index = Index()
    for number, lines in entries:
        text = "\n".join(lines).strip()
        links = (
            unquote(path).removeprefix("./") if path else f"{name.strip()}.md"
            for path, name in _LINK.findall(text)
        )
        files = list(dict.fromkeys(links))
        index.entries.append((number, text, files))
        for file in files:
            index.lines_by_file[file] = (
                f"{index.lines_by_file[file]}\n{text}" if file in index.lines_by_file else text
            )
    return index


def _fields(front_matter: str) -> dict[str, str]:
    try:
        # BaseLoader keeps every value as written: `name: no` is not False.
        parsed = yaml.load(front_matter, yaml.BaseLoader) if len(front_matter) <= _MAX_FRONT_MATTER else None
    except (yaml.YAMLError, RecursionError):
        parsed = None
    if not isinstance(parsed, dict):  # often an unquoted ": " in a value
        parsed = {name: _unquoted(value) for name, value in _FIELD.findall(front_matter)}
    nested = parsed.get("metadata")
    merged = parsed | (nested if isinstance(nested, dict) else {})
    return {name: value.strip() for name, value in merged.items() if isinstance(value, str) and value.strip()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
