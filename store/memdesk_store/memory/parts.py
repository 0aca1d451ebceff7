"""The parts of an imported memory besides its text: title, section, description and line in the index.

They are kept in `details`. An import's version lacks a part where its file does. Another version that lacks
one leaves it as it was, and has an empty one where a reviewer removed it.
"""

from dataclasses import replace
from pathlib import PurePath

from memdesk_store.core import inputs
from memdesk_store.core.display import to_json
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import version_id
from memdesk_store.core.views import Change, Memory
from memdesk_store.core.vocabulary import PARTS, TAGS, Aspect, Part
from memdesk_store.storage.db.tables import VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import headings, memory_index
from memdesk_store.text.diff import word_diff
from memdesk_store.text.whitespace import tidy

_INDEX = "MEMORY.md"


def recalled(content: MemoryContent, *, brief: bool = False) -> str:
    """Return a version's text as an agent is given it: under the headings that it had in its file."""
    return headings.under((content.details or {}).get("section", ""), content.text, brief=brief)


def only(content: MemoryContent) -> dict[str, str] | None:
    """Return the details that an edit keeps. The others may repeat the old text."""
    return {
        name: value for name, value in (content.details or {}).items() if name in (*PARTS, *TAGS, "type")
    } or None


def stated(tx: ReadTransaction, version: VersionRow) -> dict[Part, str]:
    """Return the parts that a version settles."""
    if (content := tx.read(MemoryContent, version.id)) is None:
        return {}
    details, is_imported = content.details or {}, tx.actor(version.author).kind == "import"
    return {name: details.get(name, "") for name in PARTS if is_imported or name in details}


def standing(tx: ReadTransaction, version: VersionRow) -> dict[Part, str]:
    """Return the parts as of a version, with those that it leaves as they were."""
    found = stated(tx, version)
    for number in range(version.number - 1, 0, -1):
        if len(found) == len(PARTS):
            break
        earlier = tx.get(VersionRow, version_id(version.memory, number))
        if earlier.decision not in ("rejected", "undone"):
            found = stated(tx, earlier) | found
    return found


def diffs(tx: ReadTransaction, old: VersionRow, new: VersionRow) -> dict[Aspect, list[Change]]:
    """Return a word diff of each part that `new` changes, its metadata and tags included."""
    before, after = tx.read(MemoryContent, old.id), tx.read(MemoryContent, new.id)
    if not (before and after):
        return {}
    now = stated(tx, new)
    was = standing(tx, old) if now else {}
    pairs: dict[Aspect, tuple[str, str]] = {name: (was.get(name, ""), now[name]) for name in now}
    found = {name: word_diff(*pair) for name, pair in pairs.items() if pair[0] != pair[1]}
    old_lines, new_lines = _filed_under(before), _filed_under(after)
    if old_lines != new_lines:
        found["metadata"] = _line_diff(old_lines, new_lines)
    return found


def _filed_under(content: MemoryContent) -> dict[tuple[bool, str], str]:
    """A line for each key, and then each tag. Values stay JSON, so that a change from 4 to "4" shows."""
    return {
        (is_tag, key): f"{key}: {to_json(value, indent=None)}"
        for is_tag, pairs in ((False, content.metadata or {}), (True, content.tags))
        for key, value in pairs.items()
    }


def _line_diff(old: dict[tuple[bool, str], str], new: dict[tuple[bool, str], str]) -> list[Change]:
    """Compare each key's line with its own, so that no change runs on into the next line."""
    changes: list[Change] = []
    for key in sorted(old.keys() | new.keys()):
        changes += [Change("same", "\n"), *word_diff(old.get(key, ""), new.get(key, ""))]
    return changes[1:]


def edited(
    tx: ReadTransaction, base: VersionRow, content: MemoryContent, description: str | None, hint: str | None
) -> MemoryContent:
    """Return content with a reviewer's description and hint, where those are given. Empty ones remove.

    A hint is the words after the link in the index, or the whole line if it links to the memory's file.
    """
    if description is None and hint is None:
        return content
    first = tx.read(MemoryContent, version_id(base.memory, 1))
    origin = content if content.source or first is None else first
    was, details = standing(tx, base), dict(content.details or {})
    topic = topic_file(origin)
    if description is not None and _given(description, "description") != tidy(was.get("description", "")):
        if not (topic or was.get("description")):
            raise InputError("Only a memory that was imported with front matter has a description.")
        details["description"] = tidy(description)
    if hint is not None and _given(hint, "hint") != tidy(was.get("index", "")):
        if topic is None:
            raise InputError("Only a topic file of Claude Code's has a hint in an index.")
        details["index"] = _index_line(topic, was.get("index", ""), tidy(hint))
    return replace(content, details=details or None)


def editable(memory: Memory) -> dict[Part, str]:
    """Return the parts that a reviewer can edit, as they read now."""
    is_topic = memory.source and memory.source.format == "claude-code" and memory.source.line is None
    names: tuple[Part, ...] = ("description", "index")
    return {name: memory.details.get(name, "") for name in names if is_topic or name in memory.details}


def topic_file(content: MemoryContent) -> str | None:
    """Return the name within its folder of the Claude Code topic file that a version came from."""
    tool, *place = content.locator or [None]
    return str(place[1]) if tool == "claude-code" and len(place) == 2 else None


def fitted(content: MemoryContent, text: str) -> str:
    """Return an edited text as its file must hold it: a bullet of an index goes on in indented lines."""
    tool, *place = content.locator or [None]
    is_wrapped_prose = any(line[:1].strip() for line in content.text.split("\n")[1:])
    if tool != "claude-code" or place[1:2] != [_INDEX] or is_wrapped_prose:
        return text
    return _indented(text)


def _given(value: str, name: str) -> str:
    return tidy(inputs.text(value, name, may_be_blank=True))


def _index_line(topic: str, was: str, hint: str) -> str:
    if any(link.file == topic for link in memory_index.links_in(hint)):
        line = hint if was.count("\n") else _indented(hint)
    else:
        line = memory_index.with_hint(topic, was, _indented(hint)) if hint or was else ""
    if "\n".join(memory_index.pointing_at(topic, line)) not in (line, *memory_index.pointing_at(topic, was)):
        name = PurePath(topic).name
        raise InputError(f"That would not read as one line of the index that points at {name}. Reword it.")
    return line


def _indented(text: str) -> str:
    first, *rest = text.split("\n")
    return "\n".join([first, *(f"  {line}" if line[:1].strip() else line for line in rest)])
