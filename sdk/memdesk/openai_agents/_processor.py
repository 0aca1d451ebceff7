"""Following the SDK's spans and hooks."""

import threading
from typing import Any

import agents
from agents import tracing

from memdesk import _backlog
from memdesk._async import AsyncDesk, awaited
from memdesk._desk import Desk
from memdesk._integrations import field, tool_text
from memdesk._run import Run
from memdesk.openai_agents import _items, _tools
from memdesk.openai_agents._items import Heard
from memdesk.openai_agents._recording import Conversation, Traced


class MemdeskProcessor(tracing.TracingProcessor):
    """Records each trace as a run, and has the tools with which an agent uses memory in that run.

    The run's label is the trace's `group_id`, else its id. Its subject and task are the trace's metadata
    `subject` and `task`. Steps are stored in the background; `force_flush` waits for them.
    """

    def __init__(
        self, desk: Desk | AsyncDesk, *, agent: str | None = None, project: str | None = None
    ) -> None:
        self._desk, self._agent, self._project = awaited(desk), agent, project
        self._traces: dict[str, Traced] = {}
        self._conversations: dict[str | None, Conversation] = {}  # by the id of each of their open spans
        self._lock = threading.RLock()
        self.tools: list[agents.Tool] = _tools.offered(self._current)
        self.hooks: agents.RunHooks[Any] = _Hooks(self)
        """For a model whose spans carry no text: pass these to `Runner.run`."""

    # A run lasts while its trace has an open span, since a resumed trace announces neither start nor end.
    def on_span_start(self, span: tracing.Span[Any]) -> None:
        trace = tracing.get_current_trace()
        with self._lock:
            if trace and trace.trace_id == span.trace_id and span.trace_id not in self._traces:
                self._traces[span.trace_id] = Traced(trace, self._start)
            if not (traced := self._traces.get(span.trace_id)):
                return
            traced.open_spans += 1
            if conversation := self._conversations.get(span.parent_id):
                self._conversations[span.span_id] = conversation
            elif not isinstance(span.span_data, tracing.CustomSpanData):  # which may hold many people's
                self._conversations[span.span_id] = Conversation(traced, span.span_id)

    def on_span_end(self, span: tracing.Span[Any]) -> None:
        with self._lock:
            if not (traced := self._traces.get(span.trace_id)):
                return
            conversation = self._conversations.pop(span.span_id, None)
            try:
                if conversation:
                    self._record(conversation, span.span_data)
            finally:
                if conversation and conversation.root not in self._conversations:
                    conversation.flush()
                traced.open_spans -= 1
                if not traced.open_spans:
                    self._traces.pop(span.trace_id).end()

    def on_trace_start(self, trace: tracing.Trace) -> None: ...
    def on_trace_end(self, trace: tracing.Trace) -> None: ...

    def force_flush(self) -> None:
        _backlog.wait()

    def shutdown(self) -> None:
        _backlog.wait()

    def _record(self, conversation: Conversation, data: tracing.SpanData) -> None:
        match data:
            case tracing.ResponseSpanData():
                _exchange(
                    conversation, field(data.response, "model"), data.input, field(data.response, "output")
                )
            case tracing.GenerationSpanData():
                _exchange(conversation, data.model, data.input, data.output)
            case tracing.FunctionSpanData() if data.name not in (tool.name for tool in self.tools):
                conversation.record([Heard("tool_call", tool_text(data.input, data.output), data.name)])
            case tracing.HandoffSpanData():
                conversation.record(
                    [Heard("tool_call", tool_text(data.from_agent, data.to_agent), "handoff")]
                )

    def _current(self) -> Conversation:
        span = tracing.get_current_span()
        if conversation := self._conversations.get(span.span_id if span else None):
            return conversation
        raise agents.UserError(
            "Memdesk finds its run through the trace. Leave tracing on, and register the processor with "
            "set_trace_processors([processor]), which also stops the upload to OpenAI."
        )

    def _start(self, **labels: Any) -> Run:
        return self._desk._opened().run(agent=self._agent, project=self._project, **labels)


class _Hooks(agents.RunHooks[Any]):
    def __init__(self, processor: MemdeskProcessor) -> None:
        self._processor = processor

    async def on_llm_start(self, context: Any, agent: Any, system_prompt: Any, input_items: Any) -> None:
        conversation = self._processor._current()
        conversation.is_hooked = True
        conversation.hold(_items.asked(input_items))  # until the model's span has named it

    async def on_llm_end(self, context: Any, agent: Any, response: agents.ModelResponse) -> None:
        conversation = self._processor._current()
        _name_model(conversation, getattr(agent.model, "model", agent.model))
        conversation.record(_items.answered(response.output))


def _exchange(conversation: Conversation, model: object, given: object, said: object) -> None:
    _name_model(conversation, model)
    if not conversation.is_hooked:
        conversation.record([*_items.asked(given), *_items.answered(said)])


def _name_model(conversation: Conversation, model: object) -> None:
    if isinstance(model, str) and model.strip():
        conversation.model = conversation.model or model
