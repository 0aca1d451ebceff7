"""A run and its timeline."""

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import (
    Block,
    fields,
    indented,
    lines,
    listed,
    paragraphs,
    quoted,
    quoted_step,
    section,
)
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.words import caution, dim, ident, joined, line, run_name, state_label, when
from memdesk_store.core import labels
from memdesk_store.core.display import counted, to_json
from memdesk_store.core.vocabulary import WITHHELD, UseKind
from memdesk_store.tracing.views import RunSummary, RunTrace, Step, StepMemory

_STEP_LIMIT = 200


def run_trace(trace: RunTrace) -> RenderableType:
    steps = listed(trace.steps, lambda step: step_card(step, brief=True), limit=_STEP_LIMIT)
    return paragraphs(
        run_card(trace),
        section("Timeline", steps),
        section("Wrote", listed(trace.wrote, memory_brief)),
        section("Child runs", listed(trace.children, _child)),
    )


def run_card(run: RunSummary) -> RenderableType:
    def unless_label(name: str | None) -> Block:
        return line(name) if name and name != run.label else None

    heading = joined(Text("Run", "bold"), run_name(run.label, run.id), run_notes(run))
    facts = fields(
        ("Agent", joined(*(line(part) for part in (run.agent, run.agent_version) if part), by=" ")),
        ("Model", run.model and line(run.model)),
        ("Subject", run.subject and line(run.subject)),
        ("Project", run.project and line(run.project)),
        ("Task", unless_label(run.task)),
        ("Conversation", unless_label(run.conversation)),
        ("Parent", run.parent_id and ident(run.parent_id)),
        ("Did", joined(run_counts(run), run_trouble(run), by=", ")),
        ("Started", when(run.started_at)),
        ("Ended", when(run.ended_at) if run.ended_at else None),
    )
    return lines(heading, facts)


def run_notes(run: RunSummary) -> Text:
    """Why a run holds less than one would expect."""
    notes = {
        "erased": run.erased,
        "no_transcript": not run.has_transcript,
        "memory_off": not run.memory,
        "not_recorded": not run.recorded,
    }
    return caution(", ".join(labels.RUN_NOTE[note] for note, applies in notes.items() if applies))


def run_counts(run: RunSummary) -> Text:
    done = (counted(count, noun) for count, noun in ((run.recalls, "recall"), (run.writes, "write")) if count)
    return dim(", ".join(done))


def run_trouble(run: RunSummary) -> Text:
    counts = ((run.flagged_writes, "flagged write"), (run.failures, "failure"))
    return caution(", ".join(counted(count, noun) for count, noun in counts if count))


def said(text: str | None, erased: bool, width: int) -> Text:
    """An output on one line, or why it has no words."""
    return line(text, width) if text is not None or erased else dim(labels.NOT_RECORDED)


def said_in_full(text: str | None, erased: bool, *, brief: bool = False) -> RenderableType:
    return quoted_step(text, brief=brief) if text is not None or erased else dim(labels.NOT_RECORDED)


def step_card(step: Step, *, brief: bool = False) -> RenderableType:
    heading = joined(dim(step_time(step)), ident(step.id), step_kind(step))
    text = quoted_step(step.text, brief=brief) if step.text or step.erased else None
    memories = listed(step.memories, lambda memory: use_card(memory, brief=True))
    if step.kind == "recall" and not memories and not step.erased:
        memories = dim("nothing was returned")
    only = line(f"filters: {to_json(step.filters, indent=None)}", 300) if step.filters else None
    return lines(heading, indented(text), indented(only), indented(memories))


def step_time(step: Step) -> str:
    return f"{step.at.astimezone():%H:%M:%S}"


def step_kind(step: Step) -> Text:
    kind = Text(labels.STEP[step.kind], "bold" if step.kind == "output" else "")
    return joined(kind, dim(line(step.name).plain) if step.name else None, by=" ")


def use_label(how: UseKind) -> Text:
    return caution(labels.USE[how]) if how in WITHHELD else Text(labels.USE[how])


def use_card(memory: StepMemory, *, brief: bool = False) -> RenderableType:
    heading = joined(
        use_label(memory.how),
        ident(memory.ref),
        joined(dim("now"), state_label(memory.state), by=" "),
        dim(f"score {memory.score:.2f}") if memory.score is not None else None,
    )
    return lines(heading, indented(memory.text and line(memory.text, 150)) if brief else quoted(memory.text))


def _child(run: RunSummary) -> Text:
    return joined(run_name(run.label, run.id), line(run.agent), dim(when(run.started_at)), run_notes(run))
