"""Records as single lines of a list."""

from datetime import UTC, datetime

from rich.text import Text

from memdesk import Memory, RunSummary, Step
from memdesk_console.render import state_label
from memdesk_console.render.runs import run_notes, step_kind, step_time
from memdesk_console.render.words import caution, dim, joined, line, when
from memdesk_store.text.display import counted

_WIDEST = 160
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def age(moment: datetime) -> str:
    seconds = int((datetime.now(UTC) - moment).total_seconds())
    return next((counted(seconds // size, unit) for unit, size in _UNITS if seconds >= size), "<1 minute")


def gist(text: str | None) -> Text:
    return line(text, _WIDEST)


def row(label: Text | str, *rest: Text | str | None, width: int = 10) -> Text:
    """`label` in a column of its own, then the rest."""
    column = Text.assemble(label)
    column.truncate(width, overflow="ellipsis", pad=True)
    return joined(column, *rest)


def waiting(memory: Memory) -> Text:
    written = dim(f"{memory.created_at.astimezone():%Y-%m-%d}")
    return row(written, caution("edit") if memory.replaces else None, _summary(memory))


def memory(memory: Memory) -> Text:
    note = dim(memory.layer) if memory.layer != "long_term" else None
    return row(state_label(memory.state), note, _summary(memory))


def run(run: RunSummary) -> Text:
    subject = dim(line(run.subject).plain) if run.subject else None
    return joined(
        dim(when(run.started_at)), line(run.label or run.id, 24), run_notes(run), line(run.agent), subject
    )


def step(step: Step) -> Text:
    text = gist(step.text) if step.text or step.erased else None
    written = (gist(memory.text) for memory in step.memories if memory.how == "wrote")
    return row(dim(step_time(step)), step_kind(step), text, *written)


def _summary(memory: Memory) -> Text:
    """An imported file's description says more in one line than its first words do."""
    return gist(memory.details.get("description") or memory.text)
