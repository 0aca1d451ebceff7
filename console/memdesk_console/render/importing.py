"""What an import did, or would do."""

from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.core.display import counted

_LEFTOVERS_SHOWN = 10


def summary(report: ImportReport) -> str:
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
    lines += [*report.overtaken, *report.remarks]
    return "\n".join(lines)


def _leftovers(report: ImportReport) -> list[str]:
    lines = [
        f"Left out {counted(report.deleted, 'leftover')}, given up by the source but still in its files:"
    ]
    for leftover in report.leftovers[:_LEFTOVERS_SHOWN]:
        copy = f"; imported earlier as {leftover.memory_id}" if leftover.memory_id else ""
        lines.append(f"  {leftover.path}: {leftover.id} ({leftover.reason}{copy})")
    return lines + ["  `memdesk import --dry-run --json` lists more."] * (report.deleted > _LEFTOVERS_SHOWN)
