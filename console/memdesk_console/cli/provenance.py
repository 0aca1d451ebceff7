"""Following runs, outputs and memories to one another."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from rich.console import RenderableType

from memdesk_console import render
from memdesk_console.cli.common import Commands, Json, Limit, MemoryId, Subject, opened, text_or_stdin
from memdesk_console.cli.output import complain, emit, emit_listing, table
from memdesk_console.render import provenance, recalls
from memdesk_store.core import labels
from memdesk_store.core.display import local_time
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.exports.spreadsheet import impact_lines
from memdesk_store.text.models import ModelWarning
from memdesk_store.tracing.replay.removal import DEFAULT_CALLS
from memdesk_store.tracing.views import RunSummary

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
        str | None, typer.Option(metavar="TEXT", help="Part of a label, or of something that was said.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent's runs.")] = None,
    subject: Subject = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first, or show one with its steps."""
    with opened() as desk:
        if run is None:
            emit_listing(
                lambda limit: desk.runs(query=search, agent=agent, subject=subject, limit=limit),
                limit,
                as_json,
                _table,
            )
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
def why_not(run: RunName, memory: MemoryId, as_json: Json = False) -> None:
    """Show why a run did not recall a memory."""
    with opened() as desk:
        emit(desk.why_not(run, memory), as_json, recalls.why_not)


@commands.add("impact m4k9 --format csv")
def impact(
    memory: MemoryId,
    format: Annotated[Literal["csv"] | None, typer.Option(help="One row for each output.")] = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Show the outputs, memories and subjects that a memory reached."""
    if format and as_json:
        raise InputError("Give --format or --json, not both.")
    with opened() as desk:
        found = desk.impact(memory, limit=limit)
    if format:
        sys.stdout.writelines(impact_lines(found.outputs))
    else:
        emit(found, as_json, render.impact)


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

    rows = ([run.id, local_time(run.started_at), run.agent, run.subject, label(run)] for run in found)
    return table(
        ["Run", "Started", "Agent", "Subject", "Label"],
        rows,
        empty="There are no such runs.",
        squeeze=["Agent", "Subject", "Label"],
    )
