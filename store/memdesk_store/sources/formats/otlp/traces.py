"""Gathering spans into the pieces of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import chain

from memdesk_store import inputs
from memdesk_store.sources.fields import Fields
from memdesk_store.sources.files import File
from memdesk_store.sources.formats.otlp import conventions, wire
from memdesk_store.sources.formats.otlp.conventions import Act, Document
from memdesk_store.sources.lines import Meter
from memdesk_store.sources.records import (
    Locator,
    Piece,
    Problem,
    Progress,
    Record,
    Remark,
    Sighting,
    SourceMemory,
    SourceRun,
    SourceStep,
    by_shape,
)
from memdesk_store.vocabulary import Contact

SPANS_HELD = 20_000  # past this, the oldest trace is handed over, and any more of it is another piece

_ABOUT = {
    "subject": ("user.id", "enduser.id"),
    "conversation": ("gen_ai.conversation.id", "session.id"),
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
    acts: dict[str, list[Act]] = field(default_factory=dict)  # by span
    start: int = 0
    end: int = 0  # once its root has arrived

    def add(self, span: wire.Span) -> None:
        self.acts[span.id] = list(conventions.acts(span))
        self.service = self.service or span.service
        self.start = min(filter(None, (self.start, span.start)), default=0)
        self.end = max(self.end, span.end if span.is_root else 0)
        for name, attributes in _ABOUT.items():
            found = next(
                filter(None, (conventions.word(span.attributes.get(key)) for key in attributes)), None
            )
            if found and (span.is_root or name not in self.about):
                self.about[name] = found

    def in_order(self) -> list[Act]:
        """Of outputs without words one is enough, and only where no other has any."""
        acts = sorted(chain(*self.acts.values()), key=lambda act: (act.at, _ORDER.index(act.kind)))
        outputs = [act for act in acts if act.kind == "output"]
        stand_in = None if any(act.text for act in outputs) else next(reversed(outputs), None)
        return [act for act in acts if act.kind != "output" or act.text or act is stand_in]


def read(file: File, progress: Progress) -> Iterator[Record]:
    traces: dict[str, _Trace] = {}
    held = 0
    for span in wire.spans(file, Meter(file.size, progress).advance):
        if isinstance(span, Problem):
            yield span
            continue
        if span.lost_attributes:
            yield Remark(_LOST)
        trace = traces.setdefault(span.trace, _Trace(span.trace))
        held += span.id not in trace.acts
        trace.add(span)
        if held > SPANS_HELD:
            oldest = traces.pop(next(iter(traces)))
            held -= len(oldest.acts)
            yield _piece(file, oldest)
    yield from (_piece(file, trace) for trace in traces.values())


def _piece(file: File, trace: _Trace) -> Piece:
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
    acts = trace.in_order()
    texts = {(doc.store, doc.id): doc.text for act in acts for doc in act.documents if doc.text}
    memories: dict[tuple[Locator, str], SourceMemory] = {}
    steps = []
    for act in acts:
        sightings = []
        for document in act.documents:
            memory = _memory(file, run, act, document._replace(text=document.text or texts.get(document[:2])))
            memories.setdefault((memory.locator, memory.text), memory)
            how: Contact = "wrote" if act.kind == "write" else "returned"
            sightings.append(Sighting(memory.locator, how, memory.text, has_id=False, score=document.score))
        steps.append(SourceStep(run, act.at, act.kind, _time(act.at), act.text, act.name, sightings))
    return Piece(run, file.path, list(memories.values()), steps, _time(trace.end))


def _memory(file: File, run: SourceRun, act: Act, document: Document) -> SourceMemory:
    """Spans come in any order, so none can say which of a record's texts is the newer: each is a memory."""
    store = document.store or run.agent
    text = (document.text or f"Record {document.id} in {store}, whose text is not in the trace.")[
        : inputs.MAX_MEMORY
    ]
    return SourceMemory(
        ("otlp", store, document.id) if document.id else by_shape(text, "otlp", store),
        text,
        file.path,
        has_id=False,
        layer="long_term" if document.text else "external",
        created_at=_time(act.at),
        run=run if act.kind == "write" else None,
        details=Fields().details(id=document.id, store=document.store),
    )


def _time(nanoseconds: int) -> datetime | None:
    return _EPOCH + timedelta(microseconds=nanoseconds // 1000) if nanoseconds else None
