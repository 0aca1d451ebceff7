"""Writing to a Claude Code memory folder: a topic file together with its line in the index."""

import json
import re
from collections.abc import Container, Iterable
from pathlib import Path
from urllib.parse import quote

from memdesk_store.connectors.importers.claude_code.memory_files import (
    INDEX,
    links_in,
    parse_index,
    parse_topic,
)
from memdesk_store.connectors.sync import passages
from memdesk_store.connectors.sync.passages import FilePassage
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile
from memdesk_store.core.display import one_line
from memdesk_store.core.errors import InputError
from memdesk_store.text.whitespace import tidy

LOADED_LINES, LOADED_BYTES = 200, 25_000  # as much of the index as Claude Code loads

_HINT = 120
_DESCRIPTION = re.compile(r"(\s*)description:")


def write_topic(folder: Path, name: str, text: str, *, type: str = "project") -> bool:
    """Make the topic file `name` say `text`, and the index point at it.

    A file that exists keeps its other front matter. Returns whether Claude Code will load the index line.
    """
    path = folder / name
    if not name.endswith(".md") or name == INDEX or folder.resolve() not in path.resolve().parents:
        raise InputError(f"{name!r} is not a name for a topic file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    topic, index = TextFile(path), TextFile(folder / INDEX)
    if topic.lines:
        _reword(topic, parse_topic(topic.text).text, text)
    else:
        fields = {"name": path.stem, "description": _hint(text), "type": type}
        front = [f"{field}: {_quoted(value)}" for field, value in fields.items()]
        topic.splice(0, 0, ["---", *front, "---", "", *tidy(text).split("\n")])
    if not _repoint(index, name, text):
        line = f"- [{re.sub(r'[][]', '', path.stem)}]({quote(name)}) — {_hint(text)}"
        end = len(index.lines) if _fits([*index.lines, line]) else _first_entry(index)
        index.splice(end, end, [line])
    topic.save()
    index.save()
    pointing = (number for number, _, files in parse_index(index.text).entries if name in files)
    return any(_fits(index.lines[:number]) for number in pointing)


def change_topic(
    folder: Path, name: str, old: str, new: str | None, keeping_time: Container[Path] = ()
) -> None:
    """Reword or remove a topic that still reads as `old`."""
    topic, index = TextFile(folder / name), TextFile(folder / INDEX)
    if parse_topic(topic.text).text != old:
        raise changed_meanwhile(topic.path)
    _repoint(index, name, new)
    if new:
        _reword(topic, old, new)
    index.save(keeping_time)  # first, because a line left without its topic would be imported as a new fact
    if new:
        topic.save()
    else:
        topic.delete()


def index_entries(content: str) -> Iterable[FilePassage]:
    """Return the entries of an index, with the lines that each takes up."""
    return [
        FilePassage(line, line + text.count("\n"), text) for line, text, _ in parse_index(content).entries
    ]


def _reword(topic: TextFile, old: str, new: str) -> None:
    """Replace a topic's text, and its description too, which may repeat words that the edit removes."""
    if tidy(old) == tidy(new):
        return
    has_description = "description" in parse_topic(topic.text).fields
    if not (old and passages.replace_lines(topic, old, new)):  # it had a description and no body
        topic.splice(len(topic.lines), len(topic.lines), tidy(new).split("\n"))
    for start, line in enumerate(topic.lines if has_description else ()):
        if field := _DESCRIPTION.match(line):
            stop = start + 1
            while topic.lines[stop].startswith(field[1] + " ") or not topic.lines[stop].strip():
                stop += 1
            topic.splice(start, stop, [f"{field[0]} {_quoted(_hint(new))}"])
            break
    if tidy(parse_topic(topic.text).text) != tidy(new):
        raise InputError("The edited text would be read as front matter. Reword it.")


def _repoint(index: TextFile, name: str, text: str | None) -> bool:
    """Give each link to the file a new hint, or take it out. A hint runs up to the next link."""
    entries = [entry for entry in parse_index(index.text).entries if name in entry[2]]
    for number, written, files in reversed(entries):
        start, stop = number - 1, number + written.count("\n")
        if not text and files == [name]:
            index.splice(start, stop, [])
            continue
        entry = "\n".join(index.lines[start:stop])
        links = links_in(entry)
        for link, following in reversed(list(zip(links, [*links[1:], None], strict=True))):
            if link.file == name:
                kept = f"{entry[link.start : link.end]} — {_hint(text)}" if text else ""
                rest = entry[following.start :] if following else ""
                before = entry[: link.start] if kept or rest else entry[: link.start].rstrip(" ,;·|")
                entry = before + "; ".join(filter(None, (kept, rest)))
        index.splice(start, stop, entry.split("\n"))
    return bool(entries)


def _hint(text: str) -> str:
    """A text's first line, shortened for the index. Brackets are dropped, or they would be read as links."""
    first = tidy(text).partition("\n")[0].lstrip("#-* ")
    return one_line(re.sub(r"[][]", "", first), _HINT)


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _fits(lines: list[str]) -> bool:
    return len(lines) <= LOADED_LINES and sum(len(line.encode()) + 1 for line in lines) <= LOADED_BYTES


def _first_entry(index: TextFile) -> int:
    return next((number - 1 for number, _, _ in parse_index(index.text).entries), 0)
