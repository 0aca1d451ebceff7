"""EverOS: its folder of profiles and daily Markdown files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import yaml

from memdesk_store.connectors.parsing import outline
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_list,
    as_object,
    as_text,
    converted,
    converted_line,
    named_run,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, read_mended
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Problem,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
    by_shape,
)
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

_OWNERS = ("users", "agents")
_FILES = (
    "user.md",
    "episodes/episode-*.md",
    ".atomic_facts/*.md",
    ".foresights/*.md",
    ".cases/*.md",
    "skills/*/SKILL.md",
)
_PROFILE_LISTS = ("explicit_info", "implicit_traits")
_FRONT_MATTER = re.compile(r"\A\s*+---[ \t]*+\n(.*?)^---[ \t]*+$", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"<!--\s*+(/?)entry:\s*+(\S{1,200}?)\s*+-->")
_FIELD = re.compile(r"^\*\*(\w++)\*\*:(.*)$", re.MULTILINE)
_SECTION = re.compile(r"^### ++(.*)$", re.MULTILINE)
_TEXT_SECTIONS = ("content", "fact", "foresight")
_MAX_FILE = 64 * 2**20
_MAX_FRONT_MATTER = 2**20


def _recognises(source: File) -> bool:
    if source.is_folder:
        marks = {"user.md": "user_id:", "SKILL.md": "agent_skill"}  # other tools use these names too
        return any(marks.get(file.name, "") in file.head for file in _files(source))
    return source.suffix == ".md" and "<!-- entry:" in source.head and "**owner_id**" in source.head


def _read(source: File, progress: Progress) -> Iterator[SourceRecord]:
    files = _files(source)
    if not files:
        raise InputError(f"{source.path} holds no EverOS memory.")
    meter = Meter(sum(file.size for file in files), progress)
    for file in files:
        try:
            content, remarks = read_mended(file, _MAX_FILE, meter.advance)
            yield from remarks
            yield from _memories(file, content)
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
    owner = next((path for path in file.path.parents[:3] if path.parent.name in _OWNERS), None)
    is_user = owner.parent.name == "users" if owner else front.get("track") != "agent"
    project = owner.parent.parent.name if owner else None
    user = front.get("user_id") or (owner.name if owner else None)
    agent = None if is_user else front.get("agent_id") or (owner.name if owner else None)
    nested = _nested(content)
    if owner and any((owner.parent.parent / "knowledge").glob("*")):
        yield Remark("EverOS's knowledge documents were left out. Import that folder as Markdown.")

    def convert(fields: Fields) -> Iterator[SourceMemory]:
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
            kind="fact" if "fact" in fields else "procedure" if file.name == "SKILL.md" else None,
            evidence=inputs.remark(fields.get("evidence"), "evidence"),
            loaded_by_source=True,
            unplaced=agent
            and f"EverOS keeps some memories for its agent {agent}; here any agent would recall them.",
        )

    def convert_item(name: str, fields: Fields) -> Iterator[SourceMemory]:
        """An item of a profile's list has no id, and EverOS may reorder the list."""
        title = as_text(fields.get("category") or fields.get("trait"))
        evidence = as_text(fields.get("evidence") or fields.get("basis"))
        for memory in convert(Fields(text=fields.get("description") or title, evidence=evidence)):
            locator = by_shape(memory.text, "everos", str(file.path), name)
            details = fields.details(title=title, type=name)
            yield replace(memory, locator=locator, has_id=False, details=details, loaded_by_source=False)

    if file.name == "user.md":
        if text := body.strip() or front.get("summary"):
            yield from converted_line(file, 1, {"text": text}, convert)
        for name in _PROFILE_LISTS:
            items = (
                {"description": item} if isinstance(item, str) else item for item in as_list(nested.get(name))
            )
            yield from converted(file, items, partial(convert_item, name))
        return
    if file.name == "SKILL.md":
        skill = {"subject": front.get("name"), "summary": front.get("description")}
        text = body.strip() or front.get("description")
        yield from converted_line(
            file, 1, skill | {"text": text, "timestamp": front.get("created_at")}, convert
        )
        return
    for line, own_id, entry in _entries(body):
        if entry is None:
            yield Problem(str(file.path), line, f"The entry {own_id} is not closed.")
        elif own_id in as_object(nested.get("deprecated_entries")):
            yield Deleted(("everos", str(file.path), own_id), file.path, own_id, "deprecated")
        else:
            yield from converted_line(file, line, _fields(entry) | {"id": own_id}, convert)


def _nested(content: str) -> dict[str, Any]:
    """The front matter with its lists and maps, if it has one that is read here."""
    front = _FRONT_MATTER.match(content)
    if not (front and any(name in front[1] for name in (*_PROFILE_LISTS, "deprecated_entries"))):
        return {}
    if len(front[1]) > _MAX_FRONT_MATTER:
        raise InputError(
            f"The front matter has more than {_MAX_FRONT_MATTER:,} characters, which is the limit."
        )
    try:
        return as_object(yaml.load(front[1], yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        raise InputError("The front matter is not valid YAML, so it is not known what is current.") from None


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
