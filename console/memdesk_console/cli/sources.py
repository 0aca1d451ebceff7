"""Bringing in what other tools wrote."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memdesk_console.cli.common import Commands, Json, opened
from memdesk_console.cli.output import complain, emit, progress_bar
from memdesk_store.text.display import counted

if TYPE_CHECKING:
    from memdesk_store.sources.report import ImportReport

commands = Commands("Data")

_LEFTOVERS_SHOWN = 10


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
    approve: Annotated[bool, typer.Option("--approve", help="Approve them as they arrive.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    as_json: Json = False,
) -> None:
    """Import memories, transcripts or traces. They wait for review, and the source is left as it is."""
    with opened() as desk, progress_bar("Importing") as progress:
        report = desk.import_(
            path,
            format=format,
            subject=subject,
            project=project,
            namespace=namespace,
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
    if report.deleted:
        lines += _leftovers(report)
    if report.failed:
        lines.append(
            f"Could not read {counted(report.failed, 'record')}. Mend the source and import it again."
        )
    if report.projects:
        lines.append(f"Only runs of the same project recall them: {', '.join(report.projects)}")
    lines += report.remarks
    if waiting and not report.dry_run:
        lines.append(f"Waiting for review: {waiting:,}. Run `memdesk` or `memdesk serve`.")
    return "\n".join(lines)


def _leftovers(report: "ImportReport") -> list[str]:
    lines = [
        f"Left out {counted(report.deleted, 'leftover')}, given up by the source but still in its files:"
    ]
    for leftover in report.leftovers[:_LEFTOVERS_SHOWN]:
        copy = f"; imported earlier as {leftover.memory_id}" if leftover.memory_id else ""
        lines.append(f"  {leftover.path}: {leftover.id} ({leftover.reason}{copy})")
    return lines + ["  More with --json."] * (report.deleted > _LEFTOVERS_SHOWN)
