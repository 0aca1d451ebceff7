"""Bringing in what other tools wrote."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memdesk_console.cli.common import Commands, Json, opened
from memdesk_console.cli.output import complain, emit, progress_bar
from memdesk_store.text.display import counted

if TYPE_CHECKING:
    from memdesk_store.sources.importer import ImportReport

commands = Commands("Data")


@commands.add("import ~/.claude", name="import")
def import_(
    path: Path,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="FORMAT", help="claude-code, jsonl or memdesk. Detected by default."
        ),
    ] = None,
    subject: Annotated[
        str | None, typer.Option(metavar="ID", help="For records that name no subject.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Scope the memories to a project.")
    ] = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve them as they arrive.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: Json = False,
) -> None:
    """Import memories and transcripts. They wait for review, and the source is left as it is."""
    with opened() as desk, progress_bar("Importing") as progress:
        report = desk.import_(
            path,
            format=format,
            subject=subject,
            project=project,
            approve=approve,
            dry_run=dry_run,
            progress=progress,
        )
        waiting = desk.status().pending
    for problem in report.problems:
        complain(str(problem))
    emit(report, as_json, lambda report: _summary(report, waiting))
    if report.failed:
        raise typer.Exit(1)


def _summary(report: "ImportReport", waiting: int) -> str:
    counts = [counted(report.new, "new memory", "new memories")]
    counts += [f"{count:,} {name}" for name in ("changed", "unchanged") if (count := getattr(report, name))]
    if report.runs or report.steps:
        counts += [counted(report.runs, "run"), counted(report.steps, "step")]
    lines = [f"{'Would import' if report.dry_run else 'Imported'} from {report.format}: {', '.join(counts)}."]
    if report.suppressed:
        lines.append(
            f"Left out {report.suppressed:,}: erased earlier, or about a subject who is not to be remembered."
        )
    if report.failed:
        lines.append(
            f"Could not read {counted(report.failed, 'record')}. Mend the source and import it again."
        )
    if report.projects:
        lines.append(f"Only runs of the same project recall them: {', '.join(report.projects)}")
    if waiting and not report.dry_run:
        lines.append(f"Waiting for review: {waiting:,}. Run `memdesk` or `memdesk serve`.")
    return "\n".join(lines)
