"""Importing a file or folder: an importer reads it into records, and `intake` stores them in batches."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from memdesk_store.connectors.folders import checking, following
from memdesk_store.connectors.importers import (
    agentcore,
    langgraph,
    otlp,
    own_export,
)
from memdesk_store.connectors.importers.registry import format_of
from memdesk_store.connectors.intake import analyse, namesakes, roots, take
from memdesk_store.connectors.intake.job import Job
from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.connectors.parsing import namespaces
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Progress, SourceMemory, SourceRecord
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.memory import similarity
from memdesk_store.privacy.erasure.interruptions import finish_interrupted
from memdesk_store.privacy.erasure.mention_index import Indexer
from memdesk_store.storage.store import Caller

_RECORDS_AT_ONCE = 200
_CHARACTERS_AT_ONCE = 500_000  # as the analysis of a text is some fifty times its size


def import_path(
    caller: Caller,
    path: str | os.PathLike[str] | File,
    *,
    format: str | None = None,
    subject: str | None = None,
    project: str | None = None,
    namespace: str | None = None,
    repo: str | os.PathLike[str] | None = None,
    approve: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Import a file or folder, and return the report. The format is detected unless it is named.

    Each batch is one transaction, so an interrupted import is finished by running it again. A bad record is
    reported and skipped. Only an admin may import a Memdesk export. `repo` is the repository to check the
    memories against, now and in later imports and scans.
    """
    file = path if isinstance(path, File) else File(resolved(path))
    subject, project = inputs.optional_name(subject, "subject"), inputs.optional_name(project, "project")
    pattern = None if namespace is None else namespaces.pattern(namespace)
    repository = None if repo is None else checking.named(repo)
    if not dry_run:
        finish_interrupted(caller.store)
    try:
        chosen = format_of(file, format)
        if chosen is own_export.FORMAT and not dry_run:
            caller.require()  # it brings aliases, holds and other people's endorsements
        if chosen is own_export.FORMAT and (subject or project):
            raise InputError("A Memdesk export keeps its own subjects and projects, so leave those out.")
        if pattern and chosen not in (langgraph.FORMAT, agentcore.FORMAT):
            raise InputError(f"The format {chosen.name} has no namespaces, so leave that out.")
        upload = namesakes.Upload(file)
        if file.data is not None and chosen not in (own_export.FORMAT, otlp.FORMAT):
            upload = namesakes.identify(caller, file, chosen)
        elif chosen not in (own_export.FORMAT, otlp.FORMAT) and chosen.name not in roots.WRITABLE:
            upload = namesakes.identify_on_disk(caller, file, chosen)  # sync must tell its files apart
        file, rebinds = upload.file, chosen is not otlp.FORMAT  # a trace names its subject in its own way
        job = Job(chosen.name, file, subject, project, namespace, approve, rebinds, upload.namesakes)
        moved = following.follow(caller, job.root, file, dry_run=dry_run)
        records = chosen.read(file, progress or (lambda _done, _total: None))
        indexer = Indexer.from_now(caller.store, caller.tenant)
        with closing(job.scratch):
            for batch in _batches(namesakes.as_of_original(records, upload)):
                if dry_run:
                    with caller.reading() as tx:
                        take(job, tx, batch)
                else:
                    _store(caller, job, batch, indexer)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename or file.path}: {error.strerror or error}.") from error
    checked = [] if dry_run or file.data is not None else checking.after_import(caller, job.root, repository)
    for remark in (*upload.remarks, *moved, *checked):
        job.tally.remark(remark)
    return job.tally.report(chosen.name, dry_run=dry_run)


def resolved(path: str | os.PathLike[str]) -> Path:
    """Return a path as absolute, with `~` and links resolved. Raises InputError if that fails."""
    given = inputs.text(os.fspath(path), "path")
    try:
        return Path(given).expanduser().resolve()
    except (ValueError, RuntimeError) as error:  # a NUL, an unknown ~user or a loop of links
        raise InputError(f"Cannot read {given}: {error}") from None


def _batches(records: Iterable[SourceRecord]) -> Iterator[list[SourceRecord]]:
    batch, characters = [], 0
    for record in records:
        batch.append(record)
        characters += len(record.text) if isinstance(record, SourceMemory) else 0
        if len(batch) == _RECORDS_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _store(caller: Caller, job: Job, batch: list[SourceRecord], indexer: Indexer) -> None:
    """Read the new texts before taking the lock. What their words alone say holds whatever is written."""
    caller.require("reviewer")
    with caller.reading() as reading:
        analyses = analyse(job, reading, batch)
    with caller.deciding() as tx:
        tx.analyses |= analyses
        tx.cache.hashes.lookups |= reading.cache.hashes.lookups
        take(job, tx, batch)
        similarity.keep_up(tx)
    indexer.follow(tx)
