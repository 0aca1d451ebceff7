"""A session's transcript as a run and its steps."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from memdesk_store.connectors.importers.claude_code.layout import Layout
from memdesk_store.connectors.importers.claude_code.memory_files import (
    INDEX,
    OUR_TOPIC,
    parse_index,
    parse_topic,
)
from memdesk_store.connectors.parsing.fields import as_name, as_object, as_objects, as_text, as_time
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import json_lines
from memdesk_store.connectors.source_records import (
    Former,
    Locator,
    Problem,
    SourceRun,
    SourceStep,
    SourceUse,
    by_shape,
)
from memdesk_store.core.display import one_line
from memdesk_store.core.vocabulary import StepKind, UseKind
from memdesk_store.text.memory_index import lines_by_file
from memdesk_store.text.own_words import FROM_AN_AGENT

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


def line_by_line(folder: Path, fact: str) -> list[Former]:
    """The memories that a store of format 0001 made of a fact: one of each line, and of each inner bullet."""
    starts = re.split(r"\n(?=\S|\s*+(?:[-*+]|\d++[.)])\s)|\n\n", fact)
    texts = [re.sub(r"^(?:[-*+]|\d++[.)])\s++", "", text.strip()) for text in starts if text.strip()]
    return [Former(fact_locator(folder, text), text) for text in texts] if texts[1:] else []


def session(session_id: str) -> SourceRun:
    """A run of which only the id is known."""
    return SourceRun((AGENT, "session", session_id), session_id, AGENT)


class _Step(NamedTuple):
    kind: StepKind
    text: str | None = None
    name: str | None = None
    uses: tuple[SourceUse, ...] = ()


@dataclass
class Transcript:
    file: File
    layout: Layout
    run: SourceRun = field(init=False)
    _calls: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return self.file.path

    def __post_init__(self) -> None:
        self.run = replace(session(self.file.name.partition(".")[0] or AGENT), transcript=self.path)
        if "subagents" in self.path.parts:
            parent = self.path.parts[len(self.path.parts) - self.path.parts[::-1].index("subagents") - 2]
            self.run = replace(self.run, parent=session(parent), agent=f"{AGENT}/{self._agent_type()}")

    def steps(self, advance: Callable[[int], None]) -> Iterator[SourceStep | Problem]:
        """The transcript's steps. Reading them also fills in `run`, as its details turn up."""
        self._calls.clear()
        for item in json_lines(self.file, advance, growing=True):
            if isinstance(item, Problem):
                yield item
                continue
            number, line = item
            at = as_time(line.get("timestamp"))
            self._learn(line, at)
            for place, step in enumerate(self._steps_of(line), number * _STEPS_PER_LINE):
                yield SourceStep(self.run, place, step.kind, at, step.text, step.name, step.uses)

    def _learn(self, line: dict[str, Any], at: datetime | None) -> None:
        model = as_name(as_object(line.get("message")).get("model"))
        found = {
            "started_at": at,
            "project": as_name(line.get("cwd")),
            "agent_version": as_name(line.get("version")),
            "model": None if model == "<synthetic>" else model,
        }
        news: dict[str, Any] = {
            name: value for name, value in found.items() if value and not getattr(self.run, name)
        }
        if news:
            self.run = replace(self.run, **news)

    def _steps_of(self, line: dict[str, Any]) -> Iterator[_Step]:
        content = as_object(line.get("message")).get("content")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else as_objects(content)
        said = "\n\n".join(
            text for b in blocks if b.get("type") == "text" and (text := as_text(b.get("text")))
        )
        results = [block for block in blocks if block.get("type") == "tool_result"]
        match line.get("type"):
            case "attachment":
                yield from self._loads(as_object(line.get("attachment")))
            case "assistant":
                if said:
                    yield _Step("output", said)
                yield from (step for b in blocks if b.get("type") == "tool_use" and (step := self._call(b)))
            case "user" if results:
                outcome = as_object(line.get("toolUseResult"))
                yield from (step for block in results if (step := self._result(block, outcome)))
            case "user" if said and not line.get("isMeta") and not line.get("isCompactSummary"):
                is_delegated = self.run.parent or line.get("isSidechain")
                yield _Step("message", said, FROM_AN_AGENT if is_delegated else "user")

    def _call(self, block: dict[str, Any]) -> _Step | None:
        """A tool call as one line, without file contents. A call on a memory file awaits its result."""
        name, given = as_name(block.get("name")) or "tool", as_object(block.get("input"))
        if name in ("Read", *_WRITING_TOOLS) and self.layout.folder_of(as_text(given.get("file_path"))):
            self._calls[str(block.get("id"))] = given | {"tool": name}
            return None
        summary = next(filter(None, (as_text(given.get(key)) for key in _TELLING_INPUTS)), "")
        return _Step("tool_call", summary[:_MAX_TOOL_INPUT], name)

    def _result(self, block: dict[str, Any], outcome: dict[str, Any]) -> _Step | None:
        call = self._calls.pop(str(block.get("tool_use_id")), None)
        if call is None:
            return None
        tool, path = call["tool"], call["file_path"]
        if block.get("is_error"):
            return _Step("tool_call", path, f"{tool} (failed)")
        if tool == "Read":
            shown = as_text(as_object(outcome.get("file")).get("content")) or _LINE_NUMBER.sub(
                "", as_text(block.get("content"))
            )
            return _Step("recall", None, tool, self._uses(path, shown, "read"))
        before, after = _before_and_after(call, outcome)
        known = set(self._uses(path, before, "wrote")) if before else set()
        wrote = tuple(s for s in self._uses(path, after, "wrote") if s not in known and s.field == "text")
        return _Step("write", None, tool, wrote) if wrote else _Step("tool_call", path, tool)

    def _loads(self, attachment: dict[str, Any]) -> Iterator[_Step]:
        listed = {"instructions": "files", "relevant_memories": "memories"}.get(
            as_text(attachment.get("type")), ""
        )
        for file in as_objects(attachment.get(listed)):
            if uses := self._uses(as_text(file.get("path")), as_text(file.get("content")), "read"):
                yield _Step("recall", None, "Loaded into the prompt", uses)

    def _uses(self, path: str, content: str, how: UseKind) -> tuple[SourceUse, ...]:
        folder, name = self.layout.folder_of(path) or (None, "")
        if folder is None:
            return ()
        if name != INDEX:
            return (_of_file(folder, name, how, parse_topic(content).text or None),)
        index = parse_index(content)
        pointers = (
            replace(_of_file(folder, f, "loaded", text), field="index")
            for f, text in lines_by_file(index).items()
        )
        facts = (SourceUse(fact_locator(folder, each.text), how, each.text, has_id=False) for each in index)
        return (*pointers, *facts)

    def _agent_type(self) -> str:
        with suppress(OSError, ValueError):
            meta = json.loads(self.path.with_suffix(".meta.json").read_bytes())
            return one_line(as_text(as_object(meta).get("agentType")), 100) or "subagent"
        return "subagent"


def _of_file(folder: Path, name: str, how: UseKind, text: str | None) -> SourceUse:
    ours = OUR_TOPIC.fullmatch(name) if how != "wrote" else None
    return SourceUse(file_locator(folder, name), how, text, memory_id=ours[1] if ours else None)


def _before_and_after(call: dict[str, Any], outcome: dict[str, Any]) -> tuple[str, str]:
    """The file around a write, as far as the transcript shows it."""
    before = after = as_text(outcome.get("originalFile") or outcome.get("originalFileContents"))
    if call["tool"] == "Write":
        return before, as_text(call.get("content"))
    for edit in as_objects(call.get("edits")) or [call]:
        old, new = as_text(edit.get("old_string")), as_text(edit.get("new_string"))
        after = after.replace(old, new, -1 if edit.get("replace_all") and old else 1)
    return before, after
