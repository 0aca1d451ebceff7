"""An agent's operations, for shell scripts and for trying things out."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import RenderableType

from memdesk_console.cli import output as printing
from memdesk_console.cli.common import Commands, Filters, Json, Key, MemoryId, Subject, opened, text_or_stdin
from memdesk_console.cli.memories import outcome
from memdesk_console.cli.provenance import plain_warnings
from memdesk_console.render import recalls
from memdesk_store.core import inputs, labels
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import EvidenceSource, Kind
from memdesk_store.recall.views import Depth, Recall

if TYPE_CHECKING:
    from memdesk import Run

commands = Commands("Act as an agent")

_RUN, _AGENT = "The run", "command-line"
Text = Annotated[str, typer.Argument(help="The text; - reads standard input.")]
Label = Annotated[
    str | None, typer.Option("--run", metavar="LABEL", help="Label a new run.", rich_help_panel=_RUN)
]
Agent = Annotated[str | None, typer.Option(metavar="NAME", help="The new run's agent.", rich_help_panel=_RUN)]
Project = Annotated[
    str | None, typer.Option(metavar="NAME", help="The new run's project.", rich_help_panel=_RUN)
]
ContinuedRun = Annotated[
    str | None,
    typer.Option("--continue", metavar="RUN_ID", help="Add to an earlier run instead.", rich_help_panel=_RUN),
]
Evidence = Annotated[str | None, typer.Option(help="The words that support it.")]
Metadata = Annotated[str | None, typer.Option(metavar="JSON", help="An object to keep with it.")]


@commands.add('propose "Ada prefers window seats." --subject ada@example.com --run ticket-4711')
def propose(
    text: Text,
    evidence: Evidence = None,
    evidence_from: Annotated[
        EvidenceSource | None, typer.Option(help="Where the evidence came from.")
    ] = None,
    kind: Annotated[Kind | None, typer.Option(help="What it is.")] = None,
    confidence: Annotated[float | None, typer.Option(metavar="0..1", help="How sure the agent is.")] = None,
    replaces: Annotated[
        str | None, typer.Option(metavar="ID", help="Propose a new version of this memory.")
    ] = None,
    metadata: Metadata = None,
    subject: Subject = None,
    label: Label = None,
    agent: Agent = None,
    project: Project = None,
    earlier: ContinuedRun = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Propose a long-term memory, which waits for review."""
    given = inputs.typed_object(metadata, "metadata")
    with _run(earlier, label, agent, subject, project, key) as run:
        memory = run.propose(
            text_or_stdin(text),
            evidence=evidence,
            evidence_from=evidence_from,
            kind=kind,
            confidence=confidence,
            replaces=replaces,
            metadata=given,
            idempotency_key=key,
        )
    printing.emit(memory, as_json, outcome)


@commands.add('note "Flight 1166 is held." --layer task --run ticket-4711')
def note(
    text: Text,
    layer: Annotated[
        Literal["session", "task"], typer.Option(help="How long it is meant to last.")
    ] = "session",
    evidence: Evidence = None,
    metadata: Metadata = None,
    subject: Subject = None,
    label: Label = None,
    agent: Agent = None,
    project: Project = None,
    earlier: ContinuedRun = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Keep a note for a conversation or a task, without review."""
    given = inputs.typed_object(metadata, "metadata")
    with _run(earlier, label, agent, subject, project, key) as run:
        memory = run.note(
            text_or_stdin(text), layer=layer, evidence=evidence, metadata=given, idempotency_key=key
        )
    printing.emit(memory, as_json, outcome)


@commands.add('recall "seat preference" --subject ada@example.com')
def recall(
    query: str,
    limit: Annotated[int, typer.Option(metavar="N", help="Return at most this many.")] = 5,
    budget: Annotated[
        int | None, typer.Option(metavar="TOKENS", help="Return at most this much text.")
    ] = None,
    filters: Filters = None,
    index: Annotated[bool, typer.Option("--index", help="Return only each memory's opening words.")] = False,
    prompt: Annotated[bool, typer.Option("--prompt", help="Print a block for a model's prompt.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Log nothing, and show why the rest is left out.")
    ] = False,
    subject: Subject = None,
    label: Label = None,
    agent: Agent = None,
    project: Project = None,
    earlier: ContinuedRun = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Recall as an agent would. The recall is logged."""
    if prompt and as_json:
        raise InputError("Give --prompt or --json, not both.")
    wanted = inputs.typed_object(filters, "filter")
    if dry_run:
        if earlier or index:
            raise InputError("--dry-run takes neither --continue nor --index.")
        with opened() as desk, plain_warnings() as notes:
            tried = desk.rehearse(
                query,
                subject=subject,
                agent=agent or _AGENT,
                project=project,
                task=label,
                conversation=label,
                limit=limit,
                budget=budget,
                filters=wanted,
            )
            notes += tried.warnings
        printing.emit(tried, as_json, (lambda tried: tried.prompt) if prompt else recalls.rehearsal)
        return
    with _run(earlier, label, agent, subject, project, key) as run, plain_warnings() as notes:
        found = run.recall(
            query, limit=limit, budget=budget, index=index, filters=wanted, idempotency_key=key
        )
        notes += found.warnings
        block = run.prompt(found, index=index) if prompt else None
    printing.emit(found, as_json, _hits if block is None else lambda _: block)
    if not as_json:
        withheld = "".join(
            f" Withheld {match.ref}: {labels.spaced(match.reason)}." for match in found.withheld
        )
        printing.show(f"Logged in run {found.run_id}.{withheld}", stderr=True)


@commands.add("expand m4k9 --to evidence --continue r8d2")
def expand(
    memory: MemoryId,
    to: Annotated[Depth, typer.Option(help="How deep to go.")] = "text",
    subject: Subject = None,
    label: Label = None,
    agent: Agent = None,
    project: Project = None,
    earlier: ContinuedRun = None,
    as_json: Json = False,
) -> None:
    """Read one memory in depth, as an agent would. It is logged."""
    with _run(earlier, label, agent, subject, project, None) as run:
        found = run.expand(memory, to=to)
    printing.emit(found, as_json, recalls.expansion)


@commands.add('output "I booked a window seat." --continue r8d2 --cites m4k9')
def output(
    text: Text,
    cites: Annotated[list[str] | None, typer.Option(metavar="ID", help="A memory that it relies on.")] = None,
    subject: Subject = None,
    label: Label = None,
    agent: Agent = None,
    project: Project = None,
    earlier: ContinuedRun = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Record what an agent said, so that `why` can explain it."""
    with _run(earlier, label, agent, subject, project, key) as run:
        step = run.output(text_or_stdin(text), cites=cites or (), idempotency_key=key)
    printing.emit(step, as_json, lambda step: f"Recorded output {step.id} in run {step.run_id}.")


@contextmanager
def _run(
    earlier: str | None,
    label: str | None,
    agent: str | None,
    subject: str | None,
    project: str | None,
    key: str | None,
) -> Iterator["Run"]:
    if earlier is not None and (label, agent, subject, project) != (None,) * 4:
        raise InputError(
            "A run that is continued keeps its label, agent, subject and project. Leave those out."
        )
    with opened() as desk:
        if earlier is not None:
            run = desk.continue_run(earlier)
        else:
            name = _AGENT if agent is None else agent
            run = desk.run(
                label, agent=name, subject=subject, project=project, idempotency_key=key and f"{key} run"
            )
        with run:
            yield run


def _hits(found: Recall) -> RenderableType:
    rows = ([hit.ref, "pinned" if hit.pinned else f"{hit.score:.2f}", hit.text] for hit in found)
    empty = "Nothing matches in this run's scope. --subject and --project set the scope."
    return printing.table(["Memory", "Score", "Text"], rows, empty=empty, squeeze=["Text"])
