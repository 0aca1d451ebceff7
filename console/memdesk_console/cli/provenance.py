"""Following runs, outputs and memories to one another."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.console import RenderableType

from memdesk_console import render
from memdesk_console.cli.audit import Time
from memdesk_console.cli.common import Commands, Json, Limit, MemoryId, Subject, opened, text_or_stdin
from memdesk_console.cli.output import complain, emit, emit_listing, table
from memdesk_console.render import provenance, recalls
from memdesk_console.render.runs import run_trouble
from memdesk_store.core import labels
from memdesk_store.core.display import local_time, one_line
from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.privacy.exports.spreadsheet import impact_lines, people_lines
from memdesk_store.text.models import ModelWarning
from memdesk_store.tracing.replay.removal import DEFAULT_CALLS
from memdesk_store.tracing.views import RunSummary, left_out

if TYPE_CHECKING:
    from memdesk_store.tracing.replay.agents import Agent, Replay

commands = Commands("Trace")

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's id or label.")]


def _replay_option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(
        f"--{name}",
        metavar=metavar,
        help=help,
        envvar=f"MEMDESK_REPLAY_{name.upper()}",
        rich_help_panel="Removal test",
    )


@commands.add("runs ticket-4711")
def runs(
    run: Annotated[str | None, typer.Argument(help="A run's id or label.")] = None,
    search: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Part of a label, a subject or a step.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's runs.")] = None,
    subject: Subject = None,
    project: Annotated[str | None, typer.Option(metavar="NAME", help="Only this project's runs.")] = None,
    since: Time = None,
    until: Time = None,
    recalled: Annotated[
        bool | None, typer.Option("--recalled/--no-recalls", help="Whether it made a recall.")
    ] = None,
    wrote: Annotated[
        bool | None, typer.Option("--wrote/--no-writes", help="Whether it wrote a memory.")
    ] = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first, or show one with its steps."""
    from memdesk_store.tracing.run_search import RunFilters

    with opened() as desk:
        if run is None:
            where = RunFilters(query=search, agent=agent, subject=subject, project=project)
            where |= RunFilters(since=since, until=until, recalled=recalled, wrote=wrote)
            emit_listing(lambda limit: desk.runs(limit=limit, **where), limit, as_json, _table)
        else:
            emit(desk.runs(run, limit=limit), as_json, render.run_trace)


@commands.add('why "I booked a window seat"')
def why(
    output: Annotated[
        str,
        typer.Argument(help="An output's id, a run's id or label, or a piece of the text; - reads it in."),
    ],
    test: Annotated[bool, typer.Option("--test", help="Replay the step with memories left out.")] = False,
    function: Annotated[
        str | None, _replay_option("callable", "MODULE:NAME", "Replay through a Python function.")
    ] = None,
    command: Annotated[
        str | None, _replay_option("command", "COMMAND", "Replay through a program that reads JSON.")
    ] = None,
    endpoint: Annotated[
        str | None, _replay_option("endpoint", "URL", "Replay through an OpenAI-compatible API.")
    ] = None,
    model: Annotated[
        str | None, _replay_option("model", "NAME", "The endpoint's model, if not the run's.")
    ] = None,
    calls: Annotated[int, _replay_option("calls", "N", "Make at most this many calls.")] = DEFAULT_CALLS,
    as_json: Json = False,
) -> None:
    """Show the memories behind an output, the evidence for each, and the runs that wrote them."""
    agent = _agent(function, command, endpoint, model) if test else None
    with opened() as desk, plain_warnings() as notes:
        answer = desk.why(text_or_stdin(output), test=agent, calls=calls)
        notes += answer.warnings
    emit(answer, as_json, render.why)


@commands.add("why-not ticket-4711 m4k9", name="why-not")
def why_not(
    run: RunName,
    memory: Annotated[str, typer.Argument(help="A memory's id, or words that only one memory has.")],
    as_json: Json = False,
) -> None:
    """Show why a run did not recall a memory."""
    with opened() as desk:
        asked = desk.runs(run, limit=1)
        try:
            answer = desk.why_not(asked.id, memory)
        except (InputError, NotFoundError):
            from memdesk_store.tracing.why_not import candidates

            found = candidates(desk.search, memory, asked.subject)
            if not found:
                raise
            if found[1:]:
                listed = ", ".join(f"{each.id} “{one_line(each.text or '', 40)}”" for each in found[:5])
                raise InputError(f"Several memories match. Give an id, such as {listed}.") from None
            answer = desk.why_not(asked.id, found[0].id)
    emit(answer, as_json, recalls.why_not)


@commands.add("impact m4k9 --format csv")
def impact(
    memory: MemoryId,
    format: Annotated[Literal["csv"] | None, typer.Option(help="One row for each output or person.")] = None,
    people: Annotated[bool, typer.Option("--people", help="List who got it, likeliest first.")] = False,
    through: Annotated[
        int | None, typer.Option(metavar="N", help="From ID@VERSION, cover up to version N.")
    ] = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Show the outputs, memories and subjects that a memory reached."""
    if format and as_json:
        raise InputError("Give --format or --json, not both.")
    with opened() as desk:
        found = desk.impact(memory, limit=limit, people=people or not format, through=through)
    if format and found.capped:
        complain("It was given too often to follow with a limit, so rows may be missing.", "warning")
    if format and (more := left_out(found)):
        complain(more, "warning")
    if format:
        sys.stdout.writelines(people_lines(found.people) if people else impact_lines(found.outputs))
    else:
        emit(found, as_json, provenance.people if people else render.impact)


@commands.add("lineage m4k9 --json")
def lineage(
    memory: MemoryId,
    limit: Annotated[int, typer.Option(metavar="N", help="At most this many nodes.")] = 200,
    as_json: Json = False,
) -> None:
    """Show where a memory came from and where it went, as nodes and edges."""
    with opened() as desk:
        emit(desk.lineage(memory, limit=limit), as_json, provenance.lineage)


@commands.add("compare ticket-4711 ticket-4712")
def compare(first: RunName, second: RunName, as_json: Json = False) -> None:
    """Compare the memories that two runs were given."""
    with opened() as desk:
        emit(desk.compare(first, second), as_json, recalls.comparison)


@contextmanager
def plain_warnings() -> Iterator[list[str]]:
    """Print a result's warnings as our own, and not in Python's format as well."""
    notes: list[str] = []
    with warnings.catch_warnings(action="ignore", category=ModelWarning):
        yield notes
    for note in notes:
        complain(note, "warning")


def _agent(function: str | None, command: str | None, endpoint: str | None, model: str | None) -> "Agent":
    from memdesk_store.tracing.replay import agents

    if sum(map(bool, (function, command, endpoint))) != 1:
        raise InputError("--test needs exactly one way to replay: --callable, --command or --endpoint.")
    if not function:
        return agents.from_command(command) if command else agents.from_endpoint(str(endpoint), model)
    ask = agents.from_import(function)

    def guarded(replay: "Replay") -> str:
        try:
            with redirect_stdout(sys.stderr):  # what it prints is not our result
                return ask(replay)
        except Exception as error:
            raise InputError(f"{function} raised {type(error).__name__}: {error}") from error

    return guarded


def _table(found: list[RunSummary]) -> RenderableType:
    def label(run: RunSummary) -> str:
        if run.erased:
            return f"({labels.RUN_NOTE['erased']})"
        return (run.label or "") + ("" if run.has_transcript else f" ({labels.RUN_NOTE['no_transcript']})")

    def about(run: RunSummary) -> str:
        return "  ".join(filter(None, [run_trouble(run).plain, run.first_message]))

    rows = (
        [
            run.id,
            local_time(run.started_at),
            run.agent,
            run.subject,
            label(run),
            run.recalls,
            run.writes,
            about(run),
        ]
        for run in found
    )
    return table(
        ["Run", "Started", "Agent", "Subject", "Label", "Recalls", "Writes", "First message"],
        rows,
        empty="There are no such runs.",
        squeeze=["Agent", "Subject", "Label", "First message"],
    )
