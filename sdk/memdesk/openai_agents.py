"""Runs and memory tools for the OpenAI Agents SDK. Needs `pip install 'memdesk[openai-agents]'`."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Any

from memdesk._desk import Desk
from memdesk._integrations import field, needing, text_of, tool_text
from memdesk._run import Run
from memdesk_store.connectors import tool_arguments
from memdesk_store.core.errors import MemdeskError
from memdesk_store.core.vocabulary import Kind, Report

with needing("openai-agents"):
    import agents
    from agents import tracing

__all__ = ["MemdeskProcessor"]


@dataclass
class _Traced:
    trace: tracing.Trace
    run: Run | None = None
    open_spans: int = 0
    hooked: bool = False  # the hooks record the model's input and output, so its spans are skipped


class MemdeskProcessor(tracing.TracingProcessor):
    """Records each trace as a run, and has the tools with which an agent uses memory in that run.

    The run's label is the trace's `group_id`, else its id. Its subject and task are the trace's metadata
    `subject` and `task`.
    """

    def __init__(self, desk: Desk, *, agent: str | None = None, project: str | None = None) -> None:
        self._desk, self._agent, self._project = desk, agent, project
        self._traces: dict[str, _Traced] = {}
        self._lock = threading.Lock()
        self.tools: list[agents.Tool] = _tools(lambda: self._run(self._current()))
        self.hooks: agents.RunHooks[Any] = _Hooks(self)
        """For a model whose spans carry no text: pass these to `Runner.run`."""

    # A run lasts while its trace has an open span, since a resumed trace announces neither start nor end.
    def on_span_start(self, span: tracing.Span[Any]) -> None:
        trace = tracing.get_current_trace()
        with self._lock:
            if trace and trace.trace_id == span.trace_id:
                self._traces.setdefault(span.trace_id, _Traced(trace))
            if traced := self._traces.get(span.trace_id):
                traced.open_spans += 1

    def on_span_end(self, span: tracing.Span[Any]) -> None:
        with self._lock:
            if not (traced := self._traces.get(span.trace_id)):
                return
            traced.open_spans -= 1
            if is_last := not traced.open_spans:
                del self._traces[span.trace_id]
        try:
            self._record(traced, span.span_data)
        finally:
            if is_last and traced.run:
                traced.run.end()

    def on_trace_start(self, trace: tracing.Trace) -> None: ...
    def on_trace_end(self, trace: tracing.Trace) -> None: ...
    def force_flush(self) -> None: ...
    def shutdown(self) -> None: ...

    def _record(self, traced: _Traced, data: tracing.SpanData) -> None:
        match data:
            case tracing.ResponseSpanData() if not traced.hooked:
                self._record_exchange(traced, data.input, field(data.response, "output"))
            case tracing.GenerationSpanData() if not traced.hooked:
                self._record_exchange(traced, data.input, data.output)
            case tracing.FunctionSpanData() if data.name not in (tool.name for tool in self.tools):
                self._run(traced).tool_call(data.name, tool_text(data.input, data.output))
            case tracing.HandoffSpanData():
                self._run(traced).tool_call("handoff", tool_text(data.from_agent, data.to_agent))

    def _record_exchange(self, traced: _Traced, given: object, said: object) -> None:
        run = self._run(traced)
        for text in filter(None, _new_messages(given)):
            run.message(text)
        for text in filter(None, _answers(said)):
            run.output(text)

    def _current(self) -> _Traced:
        trace = tracing.get_current_trace()
        if traced := self._traces.get(trace.trace_id if trace else ""):
            return traced
        raise agents.UserError(
            "Memdesk finds its run through the trace. Leave tracing on, and register the processor with "
            "set_trace_processors([processor]), which also stops the upload to OpenAI."
        )

    def _run(self, traced: _Traced) -> Run:
        trace = traced.trace
        metadata = getattr(trace, "metadata", None) or {}
        # With the key, tools that run side by side get one run, and a resumed trace its earlier one.
        traced.run = traced.run or self._desk.run(
            getattr(trace, "group_id", None) or trace.trace_id,
            agent=self._agent,
            project=self._project,
            subject=metadata.get("subject"),
            task=metadata.get("task"),
            idempotency_key=trace.trace_id,
        )
        return traced.run


class _Hooks(agents.RunHooks[Any]):
    def __init__(self, processor: MemdeskProcessor) -> None:
        self._processor = processor

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: Any) -> None:
        traced = self._processor._current()
        traced.hooked = True
        await asyncio.to_thread(self._processor._record_exchange, traced, input_items, None)

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        await asyncio.to_thread(
            self._processor._record_exchange, self._processor._current(), None, response.output
        )


def _new_messages(given: object) -> list[str]:
    """A model is sent the whole conversation each time. What is new is the user's words at its end."""
    if not isinstance(given, list):
        return [text_of(given)]
    latest = takewhile(lambda item: field(item, "role") == "user", reversed(given))
    return [text_of(field(item, "content")) for item in latest][::-1]


def _answers(said: object) -> Iterator[str]:
    for item in said if isinstance(said, list) else ():
        if field(item, "role") == "assistant":
            yield text_of(field(item, "content"))
        elif field(item, "object") == "response":  # how a streamed chat completion is traced
            yield from _answers(field(item, "output"))


def _tools(current: Callable[[], Run]) -> list[agents.Tool]:
    def recall(query: Annotated[str, tool_arguments.QUERY]) -> str:
        """Look up what is remembered from earlier conversations."""
        run = current()
        return run.prompt(run.recall(query)) or "Nothing is remembered about that."

    def propose(
        text: Annotated[str, tool_arguments.PROPOSED_TEXT],
        evidence: Annotated[str | None, tool_arguments.EVIDENCE] = None,
        kind: Annotated[Kind | None, "What sort of memory it is."] = None,
        replaces: Annotated[str | None, tool_arguments.REPLACES] = None,
    ) -> str:
        """Suggest something to remember in later conversations. It is recalled only once it is approved."""
        memory = current().propose(text, evidence=evidence, kind=kind, replaces=replaces or None)
        return (
            f"Memory {memory.id} {'waits for review' if memory.state == 'pending' else f'is {memory.state}'}."
        )

    def note(text: Annotated[str, "What to keep."]) -> str:
        """Keep something for the rest of this conversation."""
        return f"Noted as {current().note(text).id}."

    def report(
        memory: Annotated[str, tool_arguments.MEMORY_ID],
        verdict: Annotated[Report, "What you found."],
        reason: Annotated[str | None, "How you know."] = None,
    ) -> str:
        """Say that a recalled memory turned out wrong, or was confirmed."""
        return f"Reported {current().report(memory, verdict, reason=reason).id} as {verdict}."

    functions: list[Callable[..., str]] = [recall, propose, note, report]
    return [agents.function_tool(function, failure_error_function=_explain) for function in functions]


def _explain(context: agents.RunContextWrapper[Any], error: Exception) -> str:
    """Return Memdesk's errors to the model as the tool's result, and raise errors in the set-up."""
    if isinstance(error, agents.UserError):
        raise error
    return (
        str(error) if isinstance(error, MemdeskError) else agents.default_tool_error_function(context, error)
    )
