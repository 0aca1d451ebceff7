"""Writing to a Claude Code memory folder: a topic file together with its line in the index."""

from collections.abc import Mapping
from pathlib import Path

from memdesk_store.connectors.importers.claude_code.memory_files import INDEX, parse_index, parse_topic
from memdesk_store.connectors.sync import documents, index_file
from memdesk_store.connectors.sync.text_file import Edits, TextFile, changed_meanwhile, check_writable
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import Part
from memdesk_store.text.memory_index import lines_by_file, opening, pointing_at, with_hint
from memdesk_store.text.whitespace import tidy


def change_topic(
    edits: Edits, folder: Path, name: str, old: str, new: str | None, parts: Mapping[Part, str]
) -> None:
    """Reword or remove a topic that still reads as `old`.

    Of its description and its line in the index, only those in `parts` change.
    """
    # The index is opened, and so saved, first: a line left without its topic would be imported as a new fact.
    index, topic = edits[folder / INDEX], edits[folder / name]
    if parse_topic(topic.text).text != old:
        raise changed_meanwhile(topic.path)
    if new is None:
        index_file.unlist(index, name, lambda other: ".." not in other and edits.will_exist(folder / other))
        topic.is_removed = True
        return
    if "index" in parts:
        index_file.repoint(index, name, pointing_at(name, parts["index"]))
    if tidy(new) != tidy(old) or "description" in parts:
        documents.reword(topic, old, new, parts.get("description"))


def write_topic(folder: Path, name: str, text: str, *, type: str = "project") -> bool:
    """Make a topic file of Memdesk's own say `text`, and the index point at it.

    A file that exists keeps its other front matter. Returns whether Claude Code will load the index line.
    """
    path = folder / name
    if not name.endswith(".md") or name == INDEX or folder.resolve() not in path.resolve().parents:
        raise InputError(f"{name!r} is not a name for a topic file.")
    topic, index = TextFile(path), TextFile(folder / INDEX)
    if not topic.lines:
        fields = {"name": path.stem, "description": opening(text), "type": type}
        front = [f"{field}: {documents.quoted(value)}" for field, value in fields.items()]
        topic.splice(0, 0, ["---", *front, "---", "", *tidy(text).split("\n")])
    elif tidy(old := parse_topic(topic.text).text) != tidy(text):
        documents.reword(topic, old, text, opening(text))
    line = lines_by_file(parse_index(index.text)).get(name, "")
    index_file.repoint(index, name, [with_hint(name, line, opening(text))])
    for file in (topic, index):
        if file.is_changed:
            check_writable(file.path)
    topic.save()
    index.save()
    return index_file.is_loaded(index, name)


def remove_copy(folder: Path, name: str, text: str) -> None:
    """Remove a topic file of Memdesk's own that still reads as `text`, with its line in the index."""
    edits = Edits()
    with edits.attempt():
        change_topic(edits, folder, name, text, None, {})
    for file in edits.changed():
        file.save()
