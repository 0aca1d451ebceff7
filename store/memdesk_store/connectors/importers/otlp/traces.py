"""Gathering spans into the pieces of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import chain

from memdesk_store.connectors.importers.otlp import conventions, wire
from memdesk_store.connectors.importers.otlp.conventions import RetrievedDocument, SpanStep
from memdesk_store.connectors.importers.otlp.limits import Limits
from memdesk_store.connectors.parsing.fields import Fields
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter
from memdesk_store.connectors.source_records import (
    Locator,
    PartialRun,
    Problem,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
    SourceRun,
    SourceStep,
    SourceUse,
    by_shape,
)
from memdesk_store.core import inputs
from memdesk_store.core.vocabulary import UseKind

SPANS_HELD = 20_000  # past this the oldest trace is imported, and its later spans are added to that run

_ABOUT = {
    "subject": ("user.id", "enduser.id", "traceloop.association.properties.user_id"),
    "conversation": ("gen_ai.conversation.id", "session.id", "traceloop.association.properties.session_id"),
    "model": ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name"),
    "agent": ("gen_ai.agent.name", "agent.name"),
}
_LOST = "Some spans lost attributes at their sender. Raise its OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT."
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ORDER = ("message", "recall", "tool_call", "write", "output")  # within one tick of the sender's clock


@dataclass
class _Trace:
    id: str
    service: str | None = None
    about: dict[str, str] = field(default_factory=dict)
    steps: dict[str, list[SpanStep]] = field(default_factory=dict)  # by span
    start: int = 0
    end: int = 0  # set once the root span has arrived
    lost_attributes: bool = False

    def add(self, span: wire.TraceSpan) -> None:
        self.steps[span.id] = list(conventions.steps(span))
        self.service = self.service or span.service
        self.lost_attributes |= span.lost_attributes
        self.start = min(filter(None, (self.start, span.start)), default=0)
        self.end = max(self.end, span.end if span.is_root else 0)
        for name, attributes in _ABOUT.items():
            found = next(
                filter(None, (conventions.word(span.attributes.get(key)) for key in attributes)), None
            )
            if found and (span.is_root or name not in self.about):
                self.about[name] = found

    def in_order(self) -> list[SpanStep]:
        """The steps by time. An output without text is kept only if it is the last and none has text."""
        steps = sorted(chain(*self.steps.values()), key=lambda step: (step.at, _ORDER.index(step.kind)))
        outputs = [step for step in steps if step.kind == "output"]
        stand_in = None if any(step.text for step in outputs) else next(reversed(outputs), None)
        return [step for step in steps if step.kind != "output" or step.text or step is stand_in]


def read(file: File, progress: Progress, *, is_file: bool = True) -> Iterator[SourceRecord]:
    """Without `is_file`, the limits are those of one request to the server."""
    traces: dict[str, _Trace] = {}
    held = 0
    for span in wire.spans(file, Meter(file.size, progress).advance, Limits(is_file)):
        if isinstance(span, Problem):
            yield span
            continue
        if span.lost_attributes:
            yield Remark(_LOST)
        trace = traces.setdefault(span.trace, _Trace(span.trace))
        held += span.id not in trace.steps
        trace.add(span)
        if held > SPANS_HELD:
            oldest = traces.pop(next(iter(traces)))
            held -= len(oldest.steps)
            yield _piece(file, oldest)
    yield from (_piece(file, trace) for trace in traces.values())


def _piece(file: File, trace: _Trace) -> PartialRun:
    about = trace.about
    run = SourceRun(
        ("otlp", trace.id),
        trace.id,
        trace.service or about.get("agent", "unknown"),  # every piece names its service, but not its agent
        about.get("subject"),
        model=about.get("model"),
        conversation=about.get("conversation"),
        started_at=_time(trace.start),
        transcript=file.path,
    )
    in_order = trace.in_order()
    texts = {(doc.store, doc.id): doc.text for step in in_order for doc in step.documents if doc.text}
    memories: dict[tuple[Locator, str], SourceMemory] = {}
    steps = []
    for step in in_order:
        uses = []
        for document in step.documents:
            memory = _memory(
                file, run, step, document._replace(text=document.text or texts.get(document[:2]))
            )
            memories.setdefault((memory.locator, memory.text), memory)
            how: UseKind = "wrote" if step.kind == "write" else "returned"
            uses.append(SourceUse(memory.locator, how, memory.text, has_id=False, score=document.score))
        steps.append(SourceStep(run, step.at, step.kind, _time(step.at), step.text, step.name, uses))
    # Its user may be among what was lost. While a run is open, no other recalls its memories about nobody.
    stays_open = trace.lost_attributes and memories and not run.subject
    return PartialRun(
        run, file.path, list(memories.values()), steps, None if stays_open else _time(trace.end)
    )


def _memory(file: File, run: SourceRun, step: SpanStep, document: RetrievedDocument) -> SourceMemory:
    """Spans come in any order, so none can say which of a record's texts is the newer: each is a memory."""
    store = document.store or run.agent
    text = (document.text or f"Record {document.id} in {store}, whose text is not in the trace.")[
        : inputs.MAX_MEMORY
    ]
    return SourceMemory(
        text,
        ("otlp", store, document.id) if document.id else by_shape(text, "otlp", store),
        file.path,
        has_id=False,
        layer="long_term" if document.text else "external",
        created_at=_time(step.at),
        run=run if step.kind == "write" else None,
        details=Fields().details(id=document.id, store=document.store),
    )


def _time(nanoseconds: int) -> datetime | None:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000) if nanoseconds else None
