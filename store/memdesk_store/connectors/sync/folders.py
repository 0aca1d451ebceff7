"""Writing back to the tools that keep memories in Markdown files."""

from datetime import UTC, datetime
from pathlib import Path

from memdesk_store.connectors.importers import handbook
from memdesk_store.connectors.sync import memory_folder, passages
from memdesk_store.connectors.sync.changes import SourceChange
from memdesk_store.connectors.sync.passages import FilePassage, Passages
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile

_NOTES = Path("extensions", "ad_hoc", "notes")


def markdown(change: SourceChange) -> None:
    """Rewrite or remove a passage of a Markdown file."""
    _change_passage(change, passages.bullets)


def claude_code(change: SourceChange) -> None:
    """Rewrite or remove a topic file, or a fact that appears only in the index."""
    record = change.record
    if record.has_id:
        _, folder, name = map(str, record.locator)
        memory_folder.change_topic(Path(folder), name, record.text, change.text, change.keeping_time)
    else:
        _change_passage(change, memory_folder.index_entries)


def agents_sdk(change: SourceChange) -> None:
    """Rewrite or remove a fact or a whole file in the OpenAI Agents SDK's memory folder."""
    record = change.record
    if not record.has_id:
        _change_passage(change, _facts)
        return
    file = TextFile(record.path)
    if not (
        file.text.rstrip().endswith(record.text) and passages.replace_lines(file, record.text, change.text)
    ):
        raise changed_meanwhile(record.path)
    if record.path.parent.name == "raw_memories":  # which the SDK also keeps joined in one file
        joined = TextFile(record.path.parent.parent / handbook.RAW)
        whole = TextFile(record.path).text.strip()
        passages.replace_lines(joined, whole, file.text if change.text else None)
        joined.save()
    if change.text:
        file.save()
    else:
        file.delete()


def ask_codex(change: SourceChange, token: str) -> None:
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
            if _quoted(record.text) in (earlier := TextFile(path)).text:
                earlier.delete()
        where = f"line {record.line} of {name}" if record.line else name
        thread = f", from thread {record.run.label}" if record.run else ""
        request = (
            f"Forget the entry of {len(record.text)} characters at {where}{thread}, and all that repeats it."
        )
    else:
        request = f"Forget this entry in {name}, and all that repeats it:\n\n{_quoted(record.text)}"
    if change.text:
        request += f"\n\nRemember this in its place:\n\n{_quoted(change.text)}"
    notes.mkdir(parents=True, exist_ok=True)
    note = TextFile(notes / f"{datetime.now(UTC):%Y-%m-%dT%H-%M-%S}-memdesk-{token}.md")
    note.splice(0, 0, request.split("\n"))
    note.save()


def codex_notes(path: Path) -> Path:
    """Return the folder for requests about one of Codex's files."""
    return _codex_folder(path) / _NOTES


def _change_passage(change: SourceChange, found_by: Passages) -> None:
    file = TextFile(change.record.path)
    passages.replace(file, found_by, change.record.text, change.text)
    file.save(change.keeping_time)


def _facts(content: str) -> list[FilePassage]:
    return [FilePassage(p.line, p.last_line, *handbook.split_tags(p.text)) for p in passages.bullets(content)]


def _codex_folder(path: Path) -> Path:
    if path.suffix == ".sqlite":
        return path.with_name("memories_v2" if path.name.startswith("memories_v2") else "memories")
    depth = {"rollout_summaries": 1, "notes": 3}.get(path.parent.name, 2 if path.name == "SKILL.md" else 0)
    return path.parents[depth]


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in text.split("\n"))
