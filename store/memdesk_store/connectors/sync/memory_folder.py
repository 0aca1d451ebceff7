"""Writing to a Claude Code memory folder: a topic file together with its line in the index."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from memdesk_store.connectors.importers.claude_code.memory_files import INDEX, parse_index, parse_topic
from memdesk_store.connectors.sync import documents, index_file
from memdesk_store.connectors.sync.passages import Place
from memdesk_store.connectors.sync.text_file import Edits, TextFile, changed_meanwhile, check_writable
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import Part
from memdesk_store.text.memory_index import lines_by_file, opening, pointing_at, with_hint
from memdesk_store.text.whitespace import tidy

_KEPT_FIELDS = {
    "name": "title",
    "description": "description",
    "type": "type",
}  # with the details that keep them


def change_topic(
    edits: Edits, folder: Path, name: str, old: str, new: str | None, parts: Mapping[Part, str]
) -> Place | None:
    """Reword or remove a topic that still reads as `old`. If it is removed, returns how it stood.

    Of its description and its line in the index, only those in `parts` change.
    """
    # The index is opened, and so saved, first: a line left without its topic would be imported as a new fact.
    index, topic = edits[folder / INDEX], edits[folder / name]
    if (was := parse_topic(topic.text)).text != old:
        raise changed_meanwhile(topic.path)
    if new is None:
        stood = index_file.unlist(
            index, name, lambda other: ".." not in other and edits.will_exist(folder / other)
        )
        topic.is_removed = True
        has_more = not was.fields.keys() <= _KEPT_FIELDS.keys()
        return replace(
            stood, is_spaced="\n---\n\n" in topic.text.partition(old)[0], had_other_fields=has_more
        )
    if "index" in parts:
        index_file.repoint(index, name, pointing_at(name, parts["index"]))
    if tidy(new) != tidy(old) or "description" in parts:
        documents.reword(topic, old, new, parts.get("description"))
    return None


def restore_topic(
    edits: Edits, folder: Path, name: str, text: str, details: Mapping[str, str], place: Place
) -> bool:
    """Write a removed topic again, with its line in the index. Returns False if the file has another text."""
    # The topic is opened, and so saved, first: a line without it would be imported as a new fact.
    topic, index = edits[folder / name], edits[folder / INDEX]
    if not topic.exists:
        front = [
            documents.field(field, details[kept]) for field, kept in _KEPT_FIELDS.items() if details.get(kept)
        ]
        head = ["---", *front, "---", *[""] * place.is_spaced] if front else []
        topic.splice(0, 0, [*head, *text.split("\n")])
    if tidy(parse_topic(topic.text).text) == tidy(text):
        index_file.relist(index, name, pointing_at(name, details.get("index", "")), place)
        return True
    if not topic.exists:
        raise InputError("Its text would be read as front matter. Reword it.")
    return False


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
