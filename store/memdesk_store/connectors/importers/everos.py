"""EverOS: its folder of profiles and daily Markdown files."""

import re
from collections.abc import Iterator

from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.parsing.fields import Fields, converted_line, named_run
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, read_text
from memdesk_store.connectors.source_records import Format, Problem, Progress, SourceMemory, SourceRecord
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

_OWNERS = ("users", "agents")
_FILES = ("user.md", "episodes/episode-*.md", ".atomic_facts/*.md", ".foresights/*.md", ".cases/*.md")
_ENTRY = re.compile(r"<!--\s*+(/?)entry:\s*+(\S{1,200}?)\s*+-->")
_FIELD = re.compile(r"^\*\*(\w++)\*\*:(.*)$", re.MULTILINE)
_SECTION = re.compile(r"^### ++(.*)$", re.MULTILINE)
_TEXT_SECTIONS = ("content", "fact", "foresight")
_MAX_FILE = 64 * 2**20


def _recognises(source: File) -> bool:
    if source.is_folder:
        return any(file.name != "user.md" or "user_id:" in file.head for file in _files(source))
    return source.suffix == ".md" and "<!-- entry:" in source.head and "**owner_id**" in source.head


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    files = _files(source)
    if not files:
        raise InputError(f"{source.path} holds no EverOS memory.")
    meter = Meter(sum(file.size for file in files), progress)
    for file in files:
        try:
            yield from _memories(file, read_text(file, _MAX_FILE, meter.advance))
        except (InputError, OSError) as error:
            yield Problem.of(file.path, error)


def _files(source: File) -> list[File]:
    """The memory files under a folder: EverOS's root, an app, a project, its users, or one user."""
    if not source.is_folder:
        return [source]
    root = source.path / ".everos" if (source.path / ".everos").is_dir() else source.path
    owners = [root] if root.parent.name in _OWNERS else list(root.glob("*")) if root.name in _OWNERS else []
    owners += (
        path for above in ("", "*/", "*/*/") for name in _OWNERS for path in root.glob(f"{above}{name}/*")
    )
    return [
        File(path) for owner in sorted(owners) for pattern in _FILES for path in sorted(owner.glob(pattern))
    ]


def _memories(file: File, content: str) -> Iterator[SourceRecord]:
    front, body = outline.front_matter(content)
    owner = next((path for path in file.path.parents[:2] if path.parent.name in _OWNERS), None)
    is_user = owner.parent.name == "users" if owner else front.get("track") != "agent"
    project = owner.parent.parent.name if owner else None
    user = front.get("user_id") or (owner.name if owner else None)

    def convert(fields: Fields) -> Iterator[SourceRecord]:
        subject = (fields.word("owner_id") or user) if is_user else None
        written = fields.time("timestamp")
        yield SourceMemory(
            fields.text("text"),
            ("everos", str(file.path), fields.get("id")),
            file.path,
            fields.line,
            subject=subject,
            project=None if project == "default_project" else project,
            created_at=written,
            run=named_run("everos", fields.word("session_id"), subject=subject, started_at=written),
            details=fields.details(
                "id", "parent_id", title=fields.get("subject"), description=fields.get("summary")
            ),
            kind="fact" if "fact" in fields else None,
            evidence=inputs.remark(fields.get("evidence"), "evidence"),
            loaded_by_source=True,
        )

    if file.name == "user.md":
        if text := body.strip() or front.get("summary"):
            yield from converted_line(file, 1, {"text": text}, convert)
        return
    for line, own_id, entry in _entries(body):
        if entry is None:
            yield Problem(str(file.path), line, f"The entry {own_id} is not closed.")
        else:
            yield from converted_line(file, line, _fields(entry) | {"id": own_id}, convert)


def _entries(body: str) -> Iterator[tuple[int, str, str | None]]:
    marks, line, counted = list(_ENTRY.finditer(body)), 1, 0
    for opening, closing in zip(marks, [*marks[1:], None], strict=False):
        if not opening[1]:
            line, counted = line + body.count("\n", counted, opening.start()), opening.start()
            is_closed = closing and closing.groups() == ("/", opening[2])
            yield line, opening[2], body[opening.end() : closing.start()] if closing and is_closed else None


def _fields(entry: str) -> dict[str, str]:
    head, *parts = _SECTION.split(entry)
    sections = {
        title.strip().lower(): text.strip() for title, text in zip(parts[::2], parts[1::2], strict=True)
    }
    main = next((sections[name] for name in _TEXT_SECTIONS if sections.get(name)), None)
    is_usual = sections.keys() <= {*_TEXT_SECTIONS, "subject", "summary", "evidence"}
    text = main if main and is_usual else entry[len(head) :].strip()
    return {name: value.strip() for name, value in _FIELD.findall(head)} | sections | {"text": text}


FORMAT = Format("everos", "EverOS's folder", _recognises, _read)
