"""Following runs, outputs and memories to one another."""

from typing import Annotated

import typer
from rich.console import RenderableType

from memdesk_console import render
from memdesk_console.cli.common import Commands, Json, Limit, MemoryId, Subject, opened
from memdesk_console.cli.output import emit, table
from memdesk_store.provenance.views import RunSummary
from memdesk_store.text.display import local_time

commands = Commands("Trace")


@commands.add("runs ticket-4711")
def runs(
    run: Annotated[str | None, typer.Argument(help="A run's id or label.")] = None,
    subject: Subject = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List runs, newest first, or show one with its steps."""
    with opened() as desk:
        if run is None:
            emit(desk.runs(subject=subject, limit=limit), as_json, _table)
        else:
            emit(desk.runs(run), as_json, render.run_trace)


@commands.add("why ticket-4711")
def why(
    output: Annotated[
        str, typer.Argument(help="An output's id, or a run's id or label for its last output.")
    ],
    as_json: Json = False,
) -> None:
    """Show the memories behind an output, and the runs that wrote them."""
    with opened() as desk:
        emit(desk.why(output), as_json, render.why)


@commands.add("impact m4k9")
def impact(memory: MemoryId, as_json: Json = False) -> None:
    """Show the outputs and memories that a memory reached."""
    with opened() as desk:
        emit(desk.impact(memory), as_json, render.impact)


def _table(found: list[RunSummary]) -> RenderableType:
    def label(run: RunSummary) -> str:
        return (
            "(erased)"
            if run.erased
            else f"{run.label or ''}{'' if run.has_transcript else ' (no transcript)'}"
        )

    rows = ([run.id, local_time(run.started_at), run.agent, run.subject, label(run)] for run in found)
    return table(
        ["Run", "Started", "Agent", "Subject", "Label"],
        rows,
        empty="There are no such runs.",
        squeeze=["Agent", "Subject", "Label"],
    )
