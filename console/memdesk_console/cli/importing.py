"""Importing other tools' memories, transcripts and traces."""

from pathlib import Path
from typing import Annotated

import typer

from memdesk_console.cli.common import Commands, Json, Repo, opened
from memdesk_console.cli.output import complain, emit
from memdesk_console.cli.progress import progress_bar

commands = Commands("Data")


@commands.add("import ~/.claude", name="import")
def import_(
    path: Path,
    format: Annotated[
        str | None,
        typer.Option("--format", metavar="FORMAT", help="Such as codex, mem0 or csv. Detected by default."),
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="For records that name no subject.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Scope the memories to a project.")
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="Where namespaces hold the subject, as in memories.{subject}"),
    ] = None,
    repo: Repo = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve them as they arrive.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: Json = False,
) -> None:
    """Import memories, transcripts or traces. They wait for review, and the source is left as it is."""
    from memdesk_console.render.importing import summary

    with opened() as desk, progress_bar("Importing") as progress:
        report = desk.import_(
            path,
            format=format,
            subject=subject,
            project=project,
            namespace=namespace,
            repo=repo,
            approve=approve,
            dry_run=dry_run,
            progress=progress,
        )
        waiting = desk.pulse()
    for problem in report.problems:
        complain(str(problem))
    next_step = (
        f"\nWaiting for review: {waiting.pending:,}{'+' * waiting.capped}. Run `memdesk` or `memdesk serve`."
    )
    emit(report, as_json, lambda report: summary(report) + next_step * bool(waiting.pending and not dry_run))
    if report.failed:
        raise typer.Exit(1)
