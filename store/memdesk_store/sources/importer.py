"""Importing: the rules that hold for every format."""

import os
from dataclasses import dataclass
from pathlib import Path

from memdesk_store import inputs
from memdesk_store.db.rows import batches
from memdesk_store.erasure.job import finish_interrupted
from memdesk_store.errors import InputError
from memdesk_store.sources import claude_code, jsonl, own_export
from memdesk_store.sources.intake import Intake, Options
from memdesk_store.sources.records import Format, Problem, Progress
from memdesk_store.store import Caller

FORMATS = {format.name: format for format in (own_export.FORMAT, claude_code.FORMAT, jsonl.FORMAT)}
_RECORDS_AT_ONCE = 200


@dataclass(frozen=True)
class ImportReport:
    format: str
    dry_run: bool
    new: int
    changed: int
    unchanged: int
    suppressed: int  # left out because they were erased, or their subject is not to be remembered
    failed: int
    runs: int
    steps: int
    projects: list[str]  # to which memories were scoped
    problems: list[Problem]  # the first thousand


def import_path(
    caller: Caller,
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    subject: str | None = None,
    project: str | None = None,
    approve: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Each batch is one transaction, so an interrupted import is finished by running it again."""
    root = Path(inputs.text(os.fspath(path), "path")).expanduser().resolve()
    subject, project = inputs.optional_name(subject, "subject"), inputs.optional_name(project, "project")
    if not dry_run:
        finish_interrupted(caller.store)
    try:
        chosen = _format_of(root, format)
        if chosen is own_export.FORMAT and (subject or project):
            raise InputError("A Memdesk export keeps its own subjects and projects, so leave those out.")
        intake = Intake(Options(chosen.name, root, subject, project, approve))
        for batch in batches(chosen.read(root, progress or (lambda _done, _total: None)), _RECORDS_AT_ONCE):
            with caller.reading() if dry_run else caller.deciding() as tx:
                intake.take(tx, batch)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or root}: {error.strerror or error}.") from error
    counts = {
        name: intake.counts[name]
        for name in ("new", "changed", "unchanged", "suppressed", "failed", "runs", "steps")
    }
    return ImportReport(
        chosen.name, dry_run, **counts, projects=sorted(intake.projects), problems=intake.problems
    )


def _format_of(path: Path, name: str | None) -> Format:
    path.stat()
    if name is None:
        found = next((format for format in FORMATS.values() if format.recognises(path)), None)
    else:
        found = FORMATS.get(name)
    if found is None:
        supported = "; ".join(f"{format.name} ({format.description})" for format in FORMATS.values())
        problem = (
            f"{path} is in no format that Memdesk knows" if name is None else f"There is no format {name!r}"
        )
        raise InputError(f"{problem}. Supported: {supported}.")
    return found
