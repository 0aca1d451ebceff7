"""A thread's rollout, of either generation, as a run and its steps."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from memdesk_store.connectors.importers import responses
from memdesk_store.connectors.importers.codex import citations, projects
from memdesk_store.connectors.importers.codex.citations import Catalogue
from memdesk_store.connectors.parsing.fields import as_name, as_object, as_objects, as_text, as_time
from memdesk_store.connectors.parsing.files import Advance, File
from memdesk_store.connectors.parsing.lines import json_lines
from memdesk_store.connectors.source_records import Problem, SourceRun, SourceStep, SourceUse
from memdesk_store.core.vocabulary import StepKind
from memdesk_store.text.own_words import FROM_AN_AGENT

AGENT = "codex"

_NAME = re.compile(r"rollout-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-([^._]+)(?:_([^.]+))?")
_OPENING_LINES = 30
# What Codex itself puts before the model in the role `user`.
_INJECTED = re.compile(
    r"\s*+(?:<(?:[a-z]++_[a-z_]++|skill)[ >]|# AGENTS\.md instructions|Warning: |Another language model )"
)


class _Step(NamedTuple):
    kind: StepKind
    text: str | None = None
    name: str | None = None
    uses: Sequence[SourceUse] = ()
    is_fallback: bool = False  # a prompt among the model's items, which an event usually repeats


def is_rollout(file: File) -> bool:
    return {"type", "payload"} <= file.keys and (
        '"session_meta"' in file.head or bool(_NAME.match(file.name))
    )


def thread(thread_id: str) -> SourceRun:
    """A run of which only the id is known."""
    return SourceRun((AGENT, "thread", thread_id), thread_id, AGENT)


def runs_of(files: Sequence[File]) -> list[SourceRun]:
    runs = [_run(file) for file in files]
    whole = {run.locator: replace(run, parent=None) for run in runs}
    return [replace(run, parent=run.parent and whole.get(run.parent.locator, run.parent)) for run in runs]


def steps(
    file: File, run: SourceRun, catalogue: Catalogue, advance: Advance
) -> Iterator[SourceStep | Problem]:
    """Each step is held back until the next, which may be the same reply again, with its citations."""
    held: SourceStep | None = None
    for step in _prompted_once(_every_step(file, run, catalogue, advance)):
        if isinstance(step, Problem):
            yield step
        elif held and step.kind == "output" and (held.kind, held.text) == ("output", step.text):
            held = replace(held, uses=held.uses or step.uses)
        else:
            if held:
                yield held
            held = step
    if held:
        yield held


def _every_step(
    file: File, run: SourceRun, catalogue: Catalogue, advance: Advance
) -> Iterator[tuple[SourceStep | Problem, bool]]:
    """Yields each step with its `is_fallback`."""
    is_delegated = False
    for item in json_lines(file, advance, growing=True):
        if isinstance(item, Problem):
            yield item, False
            continue
        number, line = item
        at = as_time(line.get("timestamp"))
        is_delegated = is_delegated or _opens_a_subagent(line)
        for mark, step in enumerate(_steps_of(line, catalogue, at), number * responses.STEPS_PER_LINE):
            uses = tuple(dict.fromkeys(step.uses))
            name = FROM_AN_AGENT if is_delegated and step.kind == "message" else step.name
            yield SourceStep(run, mark, step.kind, at, step.text, name, uses), step.is_fallback


def _opens_a_subagent(line: dict[str, Any]) -> bool:
    """A thread that a user has forked has a parent too, but only as `forked_from_id`."""
    meta = as_object(line.get("payload")) if line.get("type") == "session_meta" else {}
    return bool(meta.get("parent_thread_id")) or "subagent" in as_object(meta.get("source"))


def _prompted_once(found: Iterable[tuple[SourceStep | Problem, bool]]) -> Iterator[SourceStep | Problem]:
    """Take a turn's prompt from its event, and from the model's items only if it has no event."""
    waiting: list[SourceStep] = []
    has_events = turn_has_event = False
    for step, is_fallback in found:
        if isinstance(step, Problem):
            yield step
        elif is_fallback:
            waiting += [] if turn_has_event else [step]
        else:
            turn_has_event = step.kind == "message"
            has_events |= turn_has_event
            yield from (step,) if turn_has_event else (*waiting, step)
            waiting = []
    if not has_events:  # otherwise the event is still to be written
        yield from waiting


def _run(file: File) -> SourceRun:
    opening = [
        item[1] for item in islice(json_lines(file, None), _OPENING_LINES) if not isinstance(item, Problem)
    ]
    meta, turn = (
        next((as_object(line.get("payload")) for line in opening if line.get("type") == kind), {})
        for kind in ("session_meta", "turn_context")
    )
    named = _NAME.match(file.name)
    run = thread(as_name(meta.get("id")) or (named[1] if named else file.name))
    parent = as_name(meta.get("parent_thread_id") or meta.get("forked_from_id"))
    return replace(
        run,
        locator=(*run.locator, named[2]) if named and named[2] else run.locator,  # a thread that was reverted
        project=projects.folder(as_name(meta.get("cwd"))),
        model=as_name(turn.get("model")),
        agent_version=as_name(meta.get("cli_version")),
        parent=thread(parent) if parent and parent != run.label else None,
        started_at=next(filter(None, (as_time(line.get("timestamp")) for line in opening)), None),
        transcript=file.path,
    )


def _steps_of(line: dict[str, Any], catalogue: Catalogue, at: datetime | None) -> Iterator[_Step]:
    payload = as_object(line.get("payload"))
    item = as_object(payload.get("item")) if payload.get("type") == "item_completed" else payload
    said = as_text(item.get("message")) or responses.text_of(item.get("content"))
    match line.get("type"), item.get("type"), item.get("role"):
        case "event_msg", "user_message" | "UserMessage", _ if said:
            yield _Step("message", said, "user")
        case ("event_msg", "agent_message" | "AgentMessage", _) | (
            "response_item",
            "message",
            "assistant",
        ) if said:
            reply, written = citations.split(said)
            yield _Step(
                "output", reply, None, catalogue.cited(as_object(item.get("memory_citation")) or written, at)
            )
        case "event_msg", "exec_command_end" | "CommandExecution", _:
            paths = (
                as_text(part.get("path"))
                for part in as_objects(item.get("parsed_cmd"))
                if part.get("type") == "read"
            )
            if read := [use for path in paths for use in catalogue.read(path, at)]:
                yield _Step("recall", None, "Read", read)
        case "response_item", "message", "user" if said and not _INJECTED.match(said):
            yield _Step("message", said, "user", is_fallback=True)
        case "response_item", "message", "developer" if loaded := catalogue.loaded(said):
            yield _Step("recall", None, "Loaded into the prompt", loaded)
        case "response_item", _, _ if call := responses.tool_call(item):
            yield _Step("tool_call", call.summary, call.name)
