"""Recording what a graph was told, which tools it used and what it answered."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.types import Command

from memdesk._recording import field, text_of, tool_text
from memdesk.langgraph._invocation import Invocation, Start


@dataclass
class _Open:
    """A graph, node, tool or other runnable that has begun."""

    invocation: Invocation
    given: Any = None
    is_root: bool = False
    is_node: bool = False
    tool: str = ""


class Recorder(BaseCallbackHandler):
    def __init__(self, store: object, start: Start, subject: str | None) -> None:
        self.store = store
        self._start, self._subject = start, subject
        self._open: dict[UUID | None, _Open] = {}

    def invocation(self, runnable: UUID | None, thread: object, heard: str = "") -> tuple[Invocation, bool]:
        """The one that a runnable is part of, or else a new one, which the caller must end."""
        if known := self._open.get(runnable):
            return known.invocation, False
        return Invocation(self._start, thread, self._subject, heard), True

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **about: Any) -> None:
        metadata, parent = about.get("metadata") or {}, about.get("parent_run_id")
        heard = "" if parent in self._open else _heard(inputs)
        invocation, is_root = self.invocation(parent, metadata.get("thread_id"), heard)
        is_node = about.get("name") == metadata.get("langgraph_node") != "__start__"
        # Of a node's state only the last message is kept, since a node may append to the list in place.
        self._open[run_id] = _Open(invocation, _last(inputs) if is_node else inputs, is_root, is_node)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **about: Any) -> None:
        if not (ended := self._open.pop(run_id, None)):
            return
        invocation = ended.invocation
        try:
            if ended.is_node:
                said = _last(outputs)
                if said and said.type.lower().startswith("ai") and said != ended.given:
                    _say(invocation, text_of(said.content))
            elif ended.is_root and invocation.last_output is None and _last(outputs) is None:
                _say(invocation, _written(_new_in(outputs, ended.given)))
        finally:
            if ended.is_root:
                invocation.end()

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        if (ended := self._open.pop(run_id, None)) and ended.is_root:
            ended.invocation.end(error)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **about: Any) -> None:
        if parent := self._open.get(about.get("parent_run_id")):
            self._open[run_id] = _Open(parent.invocation, input_str, tool=serialized.get("name") or "tool")

    def on_tool_end(self, output: Any, *, run_id: UUID, **about: Any) -> None:
        if ended := self._open.pop(run_id, None):
            result = _last(output) if isinstance(output, Command) else output
            result = text_of(result.content) if isinstance(result, BaseMessage) else result
            ended.invocation.conversation().tool_call(ended.tool, tool_text(ended.given, result))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        self.on_tool_end(f"failed with {type(error).__name__}", run_id=run_id)

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **about: Any) -> None:
        if parent := self._open.get(about.get("parent_run_id")):
            self._open[run_id] = _Open(parent.invocation)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **about: Any) -> None:
        self._open.pop(run_id, None)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        self._open.pop(run_id, None)


def _say(invocation: Invocation, text: str) -> None:
    if text and text != invocation.last_output:  # a subgraph's answer comes by again as its node's
        invocation.last_output = text
        invocation.conversation().output(text)


def _heard(inputs: Any) -> str:
    if isinstance(inputs, Command):
        return _written(inputs.resume)
    if last := _last(inputs):
        return text_of(last.content) if last.type == "human" else ""
    return _written(inputs)


def _last(state: Any) -> BaseMessage | None:
    """The last message of a state or an update, in any of the spellings that `add_messages` takes."""
    if isinstance(state, list):
        return next(filter(None, map(_last, reversed(state))), None)
    messages = field(state.update if isinstance(state, Command) else state, "messages")
    try:
        found = convert_to_messages(messages[-1:] if isinstance(messages, list) else [messages])  # type: ignore[list-item]
    except (ValueError, TypeError, NotImplementedError):
        return None
    return found[0] if found else None


def _new_in(result: Any, given: Any) -> Any:
    if not (isinstance(result, Mapping) and isinstance(given, Mapping)):
        return result
    return {name: value for name, value in result.items() if name not in given or given[name] is not value}


def _written(value: Any) -> str:
    """A state without messages: its one text, or else its JSON."""
    if isinstance(value, Mapping) and len(value) == 1:
        [only] = value.values()
        value = only if isinstance(only, str) else value
    if value is None or isinstance(value, str) or (isinstance(value, Mapping) and not value):
        return text_of(value)
    return text_of(json.dumps(value, ensure_ascii=False, skipkeys=True, default=str))
