"""Recording what a graph was told, which tools it used and what it answered."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_messages
from langgraph.types import Command

from memdesk._integrations import field, text_of, tool_text
from memdesk.langgraph._invocation import Invocation, Start


@dataclass
class _Runnable:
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
        self._open: dict[UUID | None, _Runnable] = {}

    def invocation(
        self, runnable: UUID | None, thread: object, input_text: str = ""
    ) -> tuple[Invocation, bool]:
        """The invocation that a runnable is part of, and whether it is new. The caller ends a new one."""
        if known := self._open.get(runnable):
            return known.invocation, False
        return Invocation(self._start, thread, self._subject, input_text), True

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **about: Any) -> None:
        metadata, parent = about.get("metadata") or {}, about.get("parent_run_id")
        input_text = "" if parent in self._open else _input_text(inputs)
        invocation, is_root = self.invocation(parent, metadata.get("thread_id"), input_text)
        is_node = about.get("name") == metadata.get("langgraph_node") != "__start__"
        # Of a node's state only the last message is kept, since a node may append to the list in place.
        self._open[run_id] = _Runnable(
            invocation, _last_message(inputs) if is_node else inputs, is_root, is_node
        )

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **about: Any) -> None:
        if not (ended := self._open.pop(run_id, None)):
            return
        invocation = ended.invocation
        try:
            if ended.is_node:
                said = _last_message(outputs)
                if said and said.type.lower().startswith("ai") and said != ended.given:
                    _record_output(invocation, text_of(said.content))
            elif ended.is_root and invocation.last_output is None and _last_message(outputs) is None:
                _record_output(invocation, _as_text(_new_in(outputs, ended.given)))
        finally:
            if ended.is_root:
                invocation.end()

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        if (ended := self._open.pop(run_id, None)) and ended.is_root:
            ended.invocation.end(error)

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **about: Any) -> None:
        if parent := self._open.get(about.get("parent_run_id")):
            self._open[run_id] = _Runnable(
                parent.invocation, input_str, tool=serialized.get("name") or "tool"
            )

    def on_tool_end(self, output: Any, *, run_id: UUID, **about: Any) -> None:
        if ended := self._open.pop(run_id, None):
            result = _last_message(output) if isinstance(output, Command) else output
            result = text_of(result.content) if isinstance(result, BaseMessage) else result
            ended.invocation.conversation().tool_call(ended.tool, tool_text(ended.given, result))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        self.on_tool_end(f"failed with {type(error).__name__}", run_id=run_id)

    def on_retriever_start(self, serialized: Any, query: str, *, run_id: UUID, **about: Any) -> None:
        if parent := self._open.get(about.get("parent_run_id")):
            self._open[run_id] = _Runnable(parent.invocation)

    def on_retriever_end(self, documents: Any, *, run_id: UUID, **about: Any) -> None:
        self._open.pop(run_id, None)

    def on_retriever_error(self, error: BaseException, *, run_id: UUID, **about: Any) -> None:
        self._open.pop(run_id, None)


def _record_output(invocation: Invocation, text: str) -> None:
    if text and text != invocation.last_output:  # a subgraph's answer comes by again as its node's
        invocation.last_output = text
        invocation.conversation().output(text)


def _input_text(inputs: Any) -> str:
    if isinstance(inputs, Command):
        return _as_text(inputs.resume)
    if last := _last_message(inputs):
        return text_of(last.content) if last.type == "human" else ""
    return _as_text(inputs)


def _last_message(state: Any) -> BaseMessage | None:
    """The last message of a state or an update, in any of the spellings that `add_messages` takes."""
    if isinstance(state, list):
        return next(filter(None, map(_last_message, reversed(state))), None)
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


def _as_text(value: Any) -> str:
    """The text of a state without messages: its only string, or else its JSON."""
    if isinstance(value, Mapping) and len(value) == 1:
        [only] = value.values()
        value = only if isinstance(only, str) else value
    if value is None or isinstance(value, str) or (isinstance(value, Mapping) and not value):
        return text_of(value)
    return text_of(json.dumps(value, ensure_ascii=False, skipkeys=True, default=str))
