"""Working out how a change reads in the files of the tools that keep memories in Markdown."""

import re
from datetime import UTC, datetime
from pathlib import Path

from memdesk_store.connectors.importers import handbook, hermes
from memdesk_store.connectors.importers.claude_code.memory_files import INDEX
from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.sync import documents, hermes_file, index_file, memory_folder, passages
from memdesk_store.connectors.sync.changes import SourceChange
from memdesk_store.connectors.sync.passages import Place
from memdesk_store.connectors.sync.text_file import Edits, TextFile, changed_meanwhile
from memdesk_store.core.errors import InputError
from memdesk_store.text.whitespace import tidy

_HEADER_FIELD = re.compile(r"\w+:|\s*$")
_NOTES = Path("extensions", "ad_hoc", "notes")


def edit(edits: Edits, change: SourceChange) -> Place | None:
    """Rewrite or remove a record, by the rules of the importer that read it.

    Returns where it stood, if it is of a kind that `restore` can put back.
    """
    record, stood = change.record, None
    reader = record.locator[0]
    if reader == AGENT and record.has_id:
        _, folder, name = map(str, record.locator)
        stood = memory_folder.change_topic(edits, Path(folder), name, record.text, change.text, change.parts)
        if change.follows:
            index_file.join(edits[Path(folder, INDEX)], name, change.follows)
        elif change.splits:
            index_file.split(edits[Path(folder, INDEX)], name)
    elif reader == AGENT:
        stood = index_file.change_fact(edits[record.path], record.text, change.text)
    elif reader == hermes.TOOL:
        hermes_file.change(edits[record.path], record.text, change.text)
    elif record.has_id:
        _change_document(edits, change)
    elif reader == "markdown":
        stood = passages.replace(edits[record.path], passages.bullets, record.text, change.text)
    else:
        passages.replace(edits[record.path], passages.tagged_facts, record.text, change.text)
    return stood


def restore(edits: Edits, change: SourceChange, place: Place) -> bool:
    """Put back a removed record. Returns False if the source has the memory again, in other words."""
    record = change.record
    if record.has_id:
        _, folder, name = map(str, record.locator)
        return memory_folder.restore_topic(edits, Path(folder), name, record.text, record.details, place)
    file, text, is_index = edits[record.path], tidy(record.text), record.locator[0] == AGENT
    read = index_file.entries if is_index else passages.bullets
    if there := change.wordings & {tidy(passage.text) for passage in read(file.text)}:
        return text in there
    first, *rest = text.split("\n")
    indent = "" if is_index else " " * len(place.marker)  # a fact of an index has its own
    lines = [place.marker + first, *(line and indent + line for line in rest)]
    if not passages.insert(file, read, lines, text, place.line or 1, record.details.get("section", "")):
        raise InputError("It was removed, and the file no longer has its place. Add it by hand.")
    return True


def strayed_to(edits: Edits, change: SourceChange) -> int | None:
    """Return the index line of a topic that was put back, unless that is surely under its old heading."""
    if not (change.back_to and change.record.has_id):
        return None
    _, folder, name = map(str, change.record.locator)
    return index_file.strayed_to(edits[Path(folder, INDEX)], name, change.back_to)


def ask_codex(edits: Edits, change: SourceChange, token: str, decided_at: datetime) -> None:
    """Leave Codex a note that asks for the change, since it rebuilds its files and would undo an edit.

    `token` identifies the request, so that it is made only once.
    """
    record = change.record
    folder = _codex_folder(record.path)
    notes = codex_notes(record.path)
    if any(notes.glob(f"*-memdesk-{token}.md")):
        return
    name = record.path.relative_to(folder).as_posix() if folder in record.path.parents else "your memory"
    if change.cause == "erased":  # quoting the erased text would make one more copy of it
        for path in notes.glob("*-memdesk-*.md"):
            if _quoted(record.text) in TextFile(path).text:
                edits[path].is_removed = True
        where = f"line {record.line} of {name}" if record.line else name
        thread = f", from thread {record.run.label}" if record.run else ""
        request = (
            f"Forget the entry of {len(record.text)} characters at {where}{thread}, and all that repeats it."
        )
    elif change.cause == "merged":
        request = f"Forget this entry in {name}, as another says it too:\n\n{_quoted(record.text)}"
    else:
        request = f"Forget this entry in {name}, and all that repeats it:\n\n{_quoted(record.text)}"
    if change.text:
        request += f"\n\nRemember this in its place:\n\n{_quoted(change.text)}"
    if description := change.parts.get("description"):
        request += f"\n\nDescribe it as:\n\n{_quoted(description)}"
    note = edits[notes / f"{decided_at.astimezone(UTC):%Y-%m-%dT%H-%M-%S}-memdesk-{token}.md"]
    note.splice(0, 0, request.split("\n"))


def codex_notes(path: Path) -> Path:
    """Return the folder for requests about one of Codex's files."""
    return _codex_folder(path) / _NOTES


def _change_document(edits: Edits, change: SourceChange) -> None:
    """A raw memory, a summary or a skill of the OpenAI Agents SDK."""
    record = change.record
    is_joined = record.path.parent.name == "raw_memories"  # the SDK also keeps those together in one file
    joined = edits[record.path.parent.parent / handbook.RAW] if is_joined else None
    file = edits[record.path]
    was = file.text.strip()
    if not was.endswith(record.text):
        raise changed_meanwhile(record.path)
    if change.text:
        top = next((n for n, line in enumerate(file.lines) if not _HEADER_FIELD.match(line)), 0)
        top = min(top, len(was.split("\n")) - len(record.text.split("\n")))
        documents.reword(file, record.text, change.text, change.parts.get("description"), top=top)
    else:
        file.is_removed = True
    if joined:
        passages.replace_lines(joined, was, file.text if change.text else None)


def _codex_folder(path: Path) -> Path:
    if path.suffix == ".sqlite":
        return path.with_name("memories_v2" if path.name.startswith("memories_v2") else "memories")
    depth = {"rollout_summaries": 1, "notes": 3}.get(path.parent.name, 2 if path.name == "SKILL.md" else 0)
    return path.parents[depth]


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.split("\n"))
