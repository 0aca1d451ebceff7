"""Letta's agent file: a memory for each block, and a run for each agent's messages."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from memdesk_store.connectors.importers import responses
from memdesk_store.connectors.parsing import files
from memdesk_store.connectors.parsing.fields import (
    Fields,
    as_list,
    as_name,
    as_object,
    as_objects,
    as_text,
    as_time,
    converted,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, parse_json, read_mended
from memdesk_store.connectors.source_records import (
    Deleted,
    Format,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
    SourceRun,
    SourceStep,
)
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import StepKind

_TOOL = "letta"
_NO_USER = (
    "An agent file does not say who its human is, so only runs of the same agent recall these memories, and "
    "erasing a subject does not find them. Give --subject to say whom they are about."
)


def _recognises(file: File) -> bool:
    is_marked = "agents.block_ids" in file.keys or {"core_memory", "agent_type"} <= file.keys
    return not file.is_folder and (file.suffix == ".af" or is_marked)


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    text, remarks = read_mended(file, files.MAX_WHOLE, Meter(file.size, progress).advance)
    yield from remarks
    document = parse_json(text)
    document = as_object(
        parse_json(document) if isinstance(document, str) else document
    )  # some hold it quoted
    agents = [document] if "core_memory" in document else as_objects(document.get("agents"))
    if not agents:
        raise InputError(f"{file.path} holds no agent of Letta's.")
    blocks = {str(block.get("id")): block for block in as_objects(document.get("blocks"))}
    names = Counter[str]()
    for agent in agents:
        name = as_name(agent.get("name")) or _TOOL
        names[name] += 1
        run = SourceRun((_TOOL, str(file.path), name, names[name]), name, name, _user(agent))
        attached = [str(block_id) for block_id in as_list(agent.get("block_ids"))]
        own = [*as_list(agent.get("core_memory")), *as_list(agent.get("memory_blocks"))]
        if not run.subject:
            yield Remark(_NO_USER, unless_subject=True)
        if any(block_id not in blocks for block_id in attached) and len(agents) > 1:
            yield Remark("A block that several agents share is imported once, for the first of them.")
        yield from _blocks(file, [*own, *(blocks.pop(each) for each in attached if each in blocks)], run)
        yield from _steps(file, agent, run)
    yield from _blocks(file, list(blocks.values()), None)
    for kind in ("files", "skills"):
        if document.get(kind):
            yield Remark(f"The agent file's {kind} were left out, as they are not its memory.")


def _blocks(file: File, blocks: list[Any], run: SourceRun | None) -> Iterator[SourceRecord]:
    """A block's id is only its place in the file, so it is known by its agent and its label."""
    labels = Counter[str]()

    def convert(block: Fields) -> Iterator[SourceRecord]:
        label = block.id("label")
        labels[label] += 1
        locator = (*(run.locator if run else (_TOOL, str(file.path))), "block", label, labels[label])
        if block.get("is_deleted"):
            yield Deleted(locator, file.path, label)
        elif not (text := as_text(block.get("value")).strip()):
            yield Remark("Empty blocks were left out.")
        else:
            yield SourceMemory(
                text,
                locator,
                file.path,
                subject=run.subject if run else None,
                created_at=block.time("updated_at", "created_at"),
                details=block.details(title=label, purpose=block.get("description"), agent=run and run.agent),
                agent=run.agent if run else None,
                unplaced=None if run else "Some blocks belong to no agent.",
            )

    return converted(file, blocks, convert)


def _user(agent: dict[str, Any]) -> str | None:
    users = [each for each in as_objects(agent.get("identities")) if each.get("identity_type") == "user"]
    return as_name(users[0].get("identifier_key")) if len(users) == 1 else None


def _steps(file: File, agent: dict[str, Any], run: SourceRun) -> Iterator[SourceStep]:
    messages = [(as_time(each.get("created_at")), each) for each in as_objects(agent.get("messages"))]
    run = replace(
        run,
        model=as_name(as_object(agent.get("llm_config")).get("model")),
        started_at=min(filter(None, (at for at, _ in messages)), default=None),
        transcript=file.path,
    )
    for number, (at, message) in enumerate(messages):
        for mark, (kind, text, name) in enumerate(_said(message), number * responses.STEPS_PER_LINE):
            yield SourceStep(run, mark, kind, at, text, name)


def _said(message: dict[str, Any]) -> Iterator[tuple[StepKind, str, str | None]]:
    """An older agent speaks by calling `send_message`, and the text beside a call is its own thought."""
    text, calls = responses.text_of(message.get("content")), as_objects(message.get("tool_calls"))
    if message.get("role") == "user":
        packed = _unpacked(text)
        if packed.get("type") not in ("heartbeat", "login", "system_alert") and text:
            yield "message", as_text(packed.get("message")) or text, "user"
    elif message.get("role") == "assistant":
        if text and not calls:
            yield "output", text, None
        for function in (as_object(call.get("function")) for call in calls):
            reply = as_text(_unpacked(as_text(function.get("arguments"))).get("message"))
            if reply and function.get("name") == "send_message":
                yield "output", reply, None
            elif call := responses.tool_call(function | {"type": "function_call"}):
                yield "tool_call", call.summary, call.name


def _unpacked(text: str) -> dict[str, Any]:
    with suppress(InputError):
        return as_object(parse_json(text))
    return {}


FORMAT = Format(_TOOL, "Letta's agent file, .af", _recognises, _read)
