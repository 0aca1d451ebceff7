"""Carrying decisions back to the tools that memories came from."""

import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memdesk_console.cli.common import Commands, Json, opened
from memdesk_console.cli.output import complain, emit, show
from memdesk_console.render.syncing import unified, write_back
from memdesk_store.core import labels
from memdesk_store.core.display import counted, to_json
from memdesk_store.core.errors import InputError

if TYPE_CHECKING:
    from memdesk_store.connectors.sync.reports import SyncReport

commands = Commands("Data")

_OPTIONS = {"merged": "--remove-merged", "relinked": "--mend-links"}


@commands.add("sync --dry-run")
def sync(
    paths: Annotated[list[Path] | None, typer.Argument(help="By default, the sources of imports.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only print the diff that would be written.")
    ] = False,
    remove_merged: Annotated[
        bool, typer.Option("--remove-merged", help="Also remove what was merged into another memory.")
    ] = False,
    mend_links: Annotated[
        bool, typer.Option("--mend-links", help="Also mend the links to removed files.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Go on until Ctrl+C.")] = False,
    mem0_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="JSON for mem0's Memory.from_config.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write edits, rejections, expiry and erasure back to their sources, and import what changed there."""
    with opened() as desk:
        run = partial(
            desk.sync,
            *paths or (),
            dry_run=dry_run,
            remove_merged=remove_merged,
            mend_links=mend_links,
            client=mem0_config,
        )
        if watch:
            with suppress(KeyboardInterrupt):
                run(watch=_Watcher(as_json).print_news)
            return
        reports = run()
    if not reports:
        raise InputError("Nothing that can be synced has been imported. Name a path, or import one first.")
    for problem in (problem for report in reports for problem in _problems(report)):
        complain(problem)
    emit(reports, as_json, lambda _: "\n".join(map(_summary, reports)))
    for diff in (diff for report in reports for diff in report.diffs.values() if not as_json):
        if sys.stdout.isatty():
            show(unified(diff))
        else:  # byte for byte, so that it can be read as a patch
            typer.echo(diff.encode(errors="backslashreplace"), nl=False)
    if not all(report.ok for report in reports):
        raise typer.Exit(1)


class _Watcher:
    """Prints a source's report only when something was done, or its problems have changed."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._unresolved: dict[str, list[str]] = {}

    def print_news(self, reports: list["SyncReport"]) -> None:
        for report in reports:
            unresolved = _problems(report) + [
                f"{one.memory_id} {one.cause} {one.path}:{one.line}"
                for one in report.written
                if one.outcome == "requested"
            ]
            is_done = report.remarks or any(
                one.outcome in ("rewritten", "removed", "restored") for one in report.written
            )
            if not (is_done or _imported_count(report) or unresolved != self._unresolved.get(report.path)):
                continue
            self._unresolved[report.path] = unresolved
            for problem in _problems(report):
                complain(problem)
            if self._as_json:
                print(to_json(report, indent=None), flush=True)
            else:
                show(_summary(report))


def _summary(report: "SyncReport") -> str:
    lines = [write_back(one, dry_run=report.dry_run) for one in report.written if not one.problem]
    if imported := _imported_count(report):
        lines.append(
            f"{'Would import' if report.dry_run else 'Imported'} {counted(imported, 'change')} for review."
        )
    lines += report.remarks
    if report.imported and report.imported.suppressed and not (report.dry_run or report.written):
        lines += (remark for remark in report.imported.remarks if remark not in report.remarks)
    if any(one.outcome == "requested" and not one.asked_before for one in report.written):
        lines.append("Codex acts on a request later, and may not. Until then it goes on using the memory.")
    for cause, count in Counter(one.cause for one in report.offered).items():
        lines.append(f"{labels.SYNC_OFFER[cause]}: {count:,}. Add {_OPTIONS[cause]}.")
    state = "" if lines else " nothing to do." if report.ok else " not in step."
    return "\n  ".join([f"{report.path} ({report.format}):{state}", *lines])


def _problems(report: "SyncReport") -> list[str]:
    stuck = [write_back(one, dry_run=report.dry_run) for one in report.written if one.problem]
    unread = [str(problem) for problem in report.imported.problems] if report.imported else []
    return [*filter(None, [report.problem]), *stuck, *unread]


def _imported_count(report: "SyncReport") -> int:
    return report.imported.new + report.imported.changed if report.imported else 0
