"""Storing imported records, so that doing it again changes nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from sqlmodel import col

from memdesk_store import inputs, runs, scopes, subjects
from memdesk_store.canonical import canonical
from memdesk_store.db.tables import MemoryRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.errors import InputError
from memdesk_store.keys.sealing import Content
from memdesk_store.memories import versions
from memdesk_store.memories.propose import SESSION_LIFE
from memdesk_store.sources.records import (
    Exported,
    Problem,
    Record,
    Sighting,
    SourceMemory,
    SourceRun,
    SourceStep,
)
from memdesk_store.sources.suppression import Suppression
from memdesk_store.sources.transplant import Transplant
from memdesk_store.transaction import Reading, Writing
from memdesk_store.views import Actor
from memdesk_store.vocabulary import GATED_LAYERS

MAX_PROBLEMS = 1_000


@dataclass(frozen=True)
class Options:
    format: str
    root: Path
    subject: str | None
    project: str | None
    approve: bool


class Intake:
    """Given a `Reading` instead of a `Writing`, it counts what it would do."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.counts: Counter[str] = Counter()
        self.problems: list[Problem] = []
        self.projects: set[str] = set()
        self._lines_by_id: dict[str, int | None] = {}
        self._new_runs: set[str] = set()
        self._left_out: set[str] = set()
        self._refusing: list[str] = []
        # For records without an id, by locator and subject: the newest event read, and memories by text.
        self._by_text: dict[tuple[str, str | None], tuple[int, dict[bytes, str | None]]] = {}

    def take(self, tx: Reading, records: Iterable[Record]) -> None:
        suppression = Suppression(tx)
        transplant = Transplant(tx, suppression, self.options.approve, self._left_out, self._refusing)
        for record in records:
            match record:
                case Problem():
                    self._fail(record)
                case SourceStep():
                    self._step(tx, suppression, record)
                case SourceMemory():
                    with self._reported(record.path, record.line):
                        self._check(tx, record)
                        self.counts[self._memory(tx, suppression, record)] += 1
                case Exported():
                    with self._reported(record.path, record.number):
                        self.counts[transplant.take(record.line) or "other"] += 1

    @contextmanager
    def _reported(self, path: Path, line: int | None) -> Iterator[None]:
        """A bad record is found before anything of it is written, so the batch can go on without it."""
        try:
            yield
        except InputError as error:
            self._fail(Problem(str(path), line, str(error)))

    def _fail(self, problem: Problem) -> None:
        self.counts["failed"] += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)

    def _check(self, tx: Reading, record: SourceMemory) -> None:
        inputs.text(record.text, "memory")
        if record.layer not in GATED_LAYERS and record.run is None:
            raise InputError(f'A {record.layer} note belongs to a run, but the record has no "run".')
        if record.has_id:
            locator = tx.lookup("source", *record.locator)
            if self._lines_by_id.setdefault(locator, record.line) != record.line:
                raise InputError(f"Line {self._lines_by_id[locator]} has the same id.")

    def _memory(self, tx: Reading, suppression: Suppression, record: SourceMemory) -> str:
        locator, name = tx.lookup("source", *record.locator), record.subject or self.options.subject
        if suppression.covers_subject(name, record.created_at):
            return "suppressed"
        known = self._known(tx, locator, name, None if record.has_id else record.text)
        texts = {} if record.has_id else self._texts(tx, locator, name)
        if known is None and _digest(record.text) in texts:  # a dry run has met it on an earlier line
            return "unchanged"
        last = _imported_versions(tx, known)[-1:] if known else []
        if any(
            (tx.field(v.id, "text"), tx.field(v.id, "details") or {}) == (record.text, record.details)
            for v in last
        ):
            if self.options.approve and isinstance(tx, Writing):
                self._approve(tx, last[0])
            return "unchanged"
        if suppression.covers_place(locator):
            return "suppressed"

        run = self._run(tx, suppression, record.run) if record.run else None
        project = self.options.project or record.project
        self.projects.update([project] if project and not known else [])
        texts[_digest(record.text)] = (
            self._store(tx, record, locator, known, run) if isinstance(tx, Writing) else None
        )
        return "changed" if known else "new"

    def _store(
        self, tx: Writing, record: SourceMemory, locator: str, known: MemoryRow | None, run: RunRow | None
    ) -> str:
        source = self._source(record.path) | {"line": record.line, "loaded": record.loaded_by_source}
        content = {
            "text": record.text,
            "details": record.details or None,
            "source": source,
            "locator": record.locator,
        }
        author = Actor("import", self.options.format)
        draft = versions.Draft(content, author, run.id if run else None, created_at=record.created_at)
        if known:
            version = versions.append(tx, known, draft)
        else:
            name, label = record.subject or self.options.subject, record.run.label if record.run else None
            subject = subjects.ensure(tx, name) if name else None
            project = self.options.project or record.project
            labels = scopes.choose(
                {"user": subject, "project": project, "task": label, "conversation": label}, record.layer
            )
            ends = tx.now + SESSION_LIFE if record.layer == "session" else None
            version = versions.create(
                tx,
                draft,
                layer=record.layer,
                subject=subject,
                labels=labels,
                locator=locator,
                expires_at=ends,
            )
        versions.log(tx, "memory.imported", version)
        if self.options.approve:
            self._approve(tx, version)
        return version.memory

    def _approve(self, tx: Writing, version: VersionRow) -> None:
        memory = tx.get(MemoryRow, version.memory)
        if memory.pending == version.number:
            versions.approve_on_import(tx, memory)

    def _known(self, tx: Reading, locator: str, name: str | None, text: str | None) -> MemoryRow | None:
        """The memory that an earlier import made. `text` picks it out where the record has no id."""
        if text is not None:
            memory_id = self._texts(tx, locator, name).get(_digest(text))
            memory = tx.get(MemoryRow, memory_id) if memory_id else None
            return memory if memory and memory.locator else None
        return next(iter(_about(tx, name, tx.having(MemoryRow, "locator", locator))), None)

    def _texts(self, tx: Reading, locator: str, name: str | None) -> dict[bytes, str | None]:
        """Fingerprints of text are never stored, so they are made afresh and kept up with other importers."""
        seen, texts = self._by_text.get((locator, name), (-1, {}))
        fresh = tx.where(MemoryRow, MemoryRow.locator == locator, MemoryRow.born > seen)
        mine = [memory.id for memory in _about(tx, name, fresh)]
        tx.preload(SealedRow, (f"{memory}@1" for memory in mine))
        texts |= {_digest(tx.field(f"{memory}@1", "text")): memory for memory in mine}
        self._by_text[locator, name] = max((memory.born for memory in fresh), default=seen), texts
        return texts

    def _run(self, tx: Reading, suppression: Suppression, source: SourceRun) -> RunRow | None:
        """The run's row; None if it is suppressed, or if a dry run would have made it."""
        locator, name = tx.lookup("source", *source.locator), source.subject or self.options.subject
        if self._is_suppressed(tx, suppression, source):
            return None
        subject = subjects.find(tx, name) if name else None
        run = next(
            (
                r
                for r in tx.having(RunRow, "locator", locator)
                if r.subject == subject and (subject or not name)
            ),
            None,
        )
        if run is None and locator not in self._new_runs:
            self._new_runs.add(locator)
            self.counts["runs"] += 1
        if not isinstance(tx, Writing):
            return run
        if run is None:
            parent = self._run(tx, suppression, source.parent) if source.parent else None
            project = self.options.project or source.project
            new = runs.NewRun(
                source.label,
                name,
                project,
                model=source.model,
                agent_version=source.agent_version,
                parent=parent.id if parent else None,
            )
            origin = runs.Imported(
                source.locator,
                source.started_at,
                self._source(source.transcript) if source.transcript else None,
            )
            return runs.create(tx, new, Actor("agent", source.agent), imported=origin)
        if source.transcript and not run.has_transcript:
            tx.update(RunRow, run.id, has_transcript=True, started_at=source.started_at or run.started_at)
            tx.log("run.imported", run=run.id, subject=run.subject)
        return run

    def _is_suppressed(self, tx: Reading, suppression: Suppression, source: SourceRun) -> bool:
        name = source.subject or self.options.subject
        return suppression.covers_place(tx.lookup("source", *source.locator)) or suppression.covers_subject(
            name, source.started_at
        )

    def _step(self, tx: Reading, suppression: Suppression, record: SourceStep) -> None:
        if self._is_suppressed(tx, suppression, record.run):
            return
        run = self._run(tx, suppression, record.run)
        if run:
            last = tx.where(StepRow, StepRow.run == run.id, order=[col(StepRow.born).desc()], limit=1)
            if run.closed or any(step.mark is None or step.mark >= record.mark for step in last):
                return
        self.counts["steps"] += 1
        if run and isinstance(tx, Writing):
            met = [contact for sighting in record.sightings if (contact := self._met(tx, sighting))]
            content = {"text": record.text and record.text[: inputs.MAX_STEP], "name": record.name}
            runs.log_step(
                tx, run, runs.add_step(tx, run, record.kind, content, met, at=record.at, mark=record.mark)
            )

    def _met(self, tx: Reading, sighting: Sighting) -> runs.Met | None:
        locator = tx.lookup("source", *sighting.locator)
        memory = self._known(tx, locator, self.options.subject, None if sighting.has_id else sighting.text)
        imported = _imported_versions(tx, memory) if memory else []
        for version in reversed(imported):
            content = tx.unseal(version.id) or {}
            if (
                sighting.text is not None
                and (content | content.get("details", {})).get(sighting.field) == sighting.text
            ):
                return runs.Met(version.id, sighting.how)
        return runs.Met(imported[-1].id, sighting.how, exact=False) if imported else None

    def _source(self, path: Path) -> Content:
        return {"format": self.options.format, "root": str(self.options.root), "path": str(path)}


def _about(tx: Reading, name: str | None, memories: list[MemoryRow]) -> list[MemoryRow]:
    subject = subjects.find(tx, name) if name else None
    return [memory for memory in memories if memory.subject == subject] if subject or not name else []


def _imported_versions(tx: Reading, memory: MemoryRow) -> list[VersionRow]:
    """Oldest first. A reviewer's edits are left out: the source is compared with what it said last time."""
    rows = sorted(tx.having(VersionRow, "memory", memory.id), key=lambda version: version.number)
    return [version for version in rows if tx.actor(version.author).kind == "import"]


def _digest(text: str | None) -> bytes:
    return blake2b(canonical(text), digest_size=16).digest()
