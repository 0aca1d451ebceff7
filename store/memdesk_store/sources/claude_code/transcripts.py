"""A session's transcript as a run and its steps."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from memdesk_store import inputs
from memdesk_store.errors import InputError
from memdesk_store.sources.claude_code.layout import Layout
from memdesk_store.sources.claude_code.memory_files import INDEX, parse_index, parse_topic
from memdesk_store.sources.lines import json_lines
from memdesk_store.sources.records import Locator, Problem, Sighting, SourceRun, SourceStep, by_shape
from memdesk_store.text.display import one_line
from memdesk_store.vocabulary import Contact, StepKind

AGENT = "claude-code"

_WRITING_TOOLS = ("Write", "Edit", "MultiEdit")
_TELLING_INPUTS = ("command", "file_path", "pattern", "url", "query", "description")
_MAX_TOOL_INPUT = 2_000
_STEPS_PER_LINE = 2**16
_LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)


def file_locator(folder: Path, name: str) -> Locator:
    return (AGENT, str(folder), name)


def fact_locator(folder: Path, text: str) -> Locator:
    return by_shape(text, AGENT, str(folder), INDEX)


def session(session_id: str) -> SourceRun:
    """A run of which only the id is known."""
    return SourceRun((AGENT, "session", session_id), session_id, AGENT)


class _Step(NamedTuple):
    kind: StepKind
    text: str | None = None
    name: str | None = None
    sightings: tuple[Sighting, ...] = ()


@dataclass
class Transcript:
    path: Path
    layout: Layout
    run: SourceRun = field(init=False)
    _calls: dict[str, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.run = replace(session(self.path.stem), transcript=self.path)
        if "subagents" in self.path.parts:
            parent = self.path.parts[len(self.path.parts) - self.path.parts[::-1].index("subagents") - 2]
            self.run = replace(self.run, parent=session(parent), agent=f"{AGENT}/{self._agent_type()}")

    def steps(self, advance: Callable[[int], None]) -> Iterator[SourceStep | Problem]:
        """Reading also fills in `run`, as its details turn up."""
        self._calls.clear()
        try:
            for item in json_lines(self.path, advance, growing=True):
                if isinstance(item, Problem):
                    yield item
                    continue
                number, line = item
                at = _time(line.get("timestamp"))
                self._learn(line, at)
                for place, step in enumerate(self._steps_of(line), number * _STEPS_PER_LINE):
                    yield SourceStep(self.run, place, step.kind, at, step.text, step.name, step.sightings)
        except OSError as error:
            yield Problem(str(self.path), None, f"Cannot read the file: {error.strerror}.")

    def _learn(self, line: dict[str, Any], at: datetime | None) -> None:
        model = _name(_object(line.get("message")).get("model"))
        found = {
            "started_at": at,
            "project": _name(line.get("cwd")),
            "agent_version": _name(line.get("version")),
            "model": None if model == "<synthetic>" else model,
        }
        news: dict[str, Any] = {
            name: value for name, value in found.items() if value and not getattr(self.run, name)
        }
        if news:
            self.run = replace(self.run, **news)

    def _steps_of(self, line: dict[str, Any]) -> Iterator[_Step]:
        content = _object(line.get("message")).get("content")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else _objects(content)
        said = "\n\n".join(text for b in blocks if b.get("type") == "text" and (text := _text(b.get("text"))))
        results = [block for block in blocks if block.get("type") == "tool_result"]
        match line.get("type"):
            case "attachment":
                yield from self._loads(_object(line.get("attachment")))
            case "assistant":
                if said:
                    yield _Step("output", said)
                yield from (step for b in blocks if b.get("type") == "tool_use" and (step := self._call(b)))
            case "user" if results:
                outcome = _object(line.get("toolUseResult"))
                yield from (step for block in results if (step := self._result(block, outcome)))
            case "user" if said and not line.get("isMeta") and not line.get("isCompactSummary"):
                yield _Step("message", said, "user")

    def _call(self, block: dict[str, Any]) -> _Step | None:
        """A call on a memory file waits for its result. Of any other we keep a line, never file contents."""
        name, given = _name(block.get("name")) or "tool", _object(block.get("input"))
        if name in ("Read", *_WRITING_TOOLS) and self.layout.folder_of(_text(given.get("file_path"))):
            self._calls[str(block.get("id"))] = given | {"tool": name}
            return None
        summary = next(filter(None, (_text(given.get(key)) for key in _TELLING_INPUTS)), "")
        return _Step("tool_call", summary[:_MAX_TOOL_INPUT], name)

    def _result(self, block: dict[str, Any], outcome: dict[str, Any]) -> _Step | None:
        call = self._calls.pop(str(block.get("tool_use_id")), None)
        if call is None:
            return None
        tool, path = call["tool"], call["file_path"]
        if block.get("is_error"):
            return _Step("tool_call", path, f"{tool} (failed)")
        if tool == "Read":
            shown = _text(_object(outcome.get("file")).get("content")) or _LINE_NUMBER.sub(
                "", _text(block.get("content"))
            )
            return _Step("recall", None, tool, self._sightings(path, shown, "read"))
        before, after = _before_and_after(call, outcome)
        known = set(self._sightings(path, before, "wrote")) if before else set()
        wrote = tuple(
            s for s in self._sightings(path, after, "wrote") if s not in known and s.field == "text"
        )
        return _Step("write", None, tool, wrote) if wrote else _Step("tool_call", path, tool)

    def _loads(self, attachment: dict[str, Any]) -> Iterator[_Step]:
        listed = {"instructions": "files", "relevant_memories": "memories"}.get(
            _text(attachment.get("type")), ""
        )
        for file in _objects(attachment.get(listed)):
            if sightings := self._sightings(_text(file.get("path")), _text(file.get("content")), "read"):
                yield _Step("recall", None, "Loaded into the prompt", sightings)

    def _sightings(self, path: str, content: str, how: Contact) -> tuple[Sighting, ...]:
        folder, name = self.layout.folder_of(path) or (None, "")
        if folder is None:
            return ()
        if name != INDEX:
            return (Sighting(file_locator(folder, name), how, parse_topic(content).text or None),)
        index = parse_index(content)
        pointers = (
            Sighting(file_locator(folder, f), "loaded", text, "index")
            for f, text in index.lines_by_file.items()
        )
        facts = (
            Sighting(fact_locator(folder, text), how, text, has_id=False) for _, text, _ in index.entries
        )
        return (*pointers, *facts)

    def _agent_type(self) -> str:
        with suppress(OSError, ValueError):
            meta = json.loads(self.path.with_suffix(".meta.json").read_bytes())
            return one_line(_text(_object(meta).get("agentType")), 100) or "subagent"
        return "subagent"


def _before_and_after(call: dict[str, Any], outcome: dict[str, Any]) -> tuple[str, str]:
    """The file around a write, as far as the transcript shows it."""
    before = after = _text(outcome.get("originalFile") or outcome.get("originalFileContents"))
    if call["tool"] == "Write":
        return before, _text(call.get("content"))
    for edit in _objects(call.get("edits")) or [call]:
        old, new = _text(edit.get("old_string")), _text(edit.get("new_string"))
        after = after.replace(old, new, -1 if edit.get("replace_all") and old else 1)
    return before, after


# The format is Claude Code's own business, so any value may be missing or of another type.


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(value: object) -> str:
    return value if isinstance(value, str) and value.strip() else ""


def _name(value: object) -> str | None:
    return _text(value).strip()[: inputs.MAX_NAME] or None


def _time(value: object) -> datetime | None:
    with suppress(InputError):
        return inputs.parse_time(str(value)) if value else None
    return None
