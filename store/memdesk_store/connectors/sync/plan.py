"""Working out all that a sync of one source will write, without writing any of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from difflib import unified_diff
from pathlib import Path
from typing import Any

from memdesk_store.connectors.importers import hermes, openclaw
from memdesk_store.connectors.importers.claude_code import reader
from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.importers.registry import FORMATS
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import File, files_under
from memdesk_store.connectors.source_records import Problem, SourceMemory
from memdesk_store.connectors.sync import changes, folders, hermes_file, links, restoring, stores
from memdesk_store.connectors.sync.changes import Erased, Linking, Reworded, SourceChange
from memdesk_store.connectors.sync.passages import Place
from memdesk_store.connectors.sync.reports import SyncOutcome, WriteBack, message
from memdesk_store.connectors.sync.text_file import Edits, check_writable
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import VersionRow
from memdesk_store.storage.store import Caller

STORES = ("langgraph", "mem0")
"""The formats that are changed through a library, and not as files."""

_FEWER_FIELDS = "{} lacks some of its old front matter: Memdesk keeps only the name, description and type."
_STRAYED = "{} is listed again at line {} of the index, which may not be under its old heading."


@dataclass(frozen=True)
class Options:
    """What was asked of a sync."""

    client: Any = None
    remove_merged: bool = False
    mend_links: bool = False


@dataclass
class Step:
    """A change, and how it will turn out or has."""

    change: SourceChange
    outcome: SyncOutcome | None = None  # None if the source turns out to need none
    problem: str | None = None
    files: set[Path] = field(default_factory=set)  # those that must be saved for it
    stood: Place | None = None  # where the record was

    @property
    def is_due(self) -> bool:
        return bool(self.outcome and not self.problem)

    def fail(self, error: Exception) -> None:
        self.outcome = "conflict" if isinstance(error, ConflictError) else "failed"
        self.problem = message(error)


class Plan:
    """The steps of one sync, with the files as they will then be.

    Raises InputError for a source that cannot be read.
    """

    def __init__(self, caller: Caller, root: Root, options: Options) -> None:
        self._caller, self._root, self._options = caller, root, options
        self.steps: list[Step] = []
        self.offered: list[WriteBack] = []
        self.edits = Edits()
        self.has_read_all = True
        self._linking: dict[str, Linking] = {}
        with caller.reading() as tx:
            self.erased = Erased(tx, str(root.path))
            missing = restoring.missing(tx, root)
        self.beyond_reach = [each for each in missing if each.change is None]
        _refuse_another_tools(root)
        for change in filter(None, (each.change for each in missing)):
            self._add(change, is_wanted=True)
        for change in self._changes():
            self._add(change, is_wanted=change.cause != "merged" or options.remove_merged)
        with caller.reading() as tx:
            mendings = list(
                links.mendings(tx, [*self._linking.values()], [s.change for s in self.steps if s.is_due])
            )
        for change in mendings:
            self._add(change, is_wanted=options.mend_links)
        if any(step.is_due and not step.change.back_to for step in self.steps):
            _check_recognised(root)

    def written(self) -> list[WriteBack]:
        return [
            WriteBack.of(
                step.change,
                step.outcome,
                step.problem,
                asked_before=step.outcome == "requested" and not step.files,
            )
            for step in self.steps
            if step.outcome and not self._is_back_already(step.change)
        ]

    def remarks(self) -> list[str]:
        """Return what must be said of removed memories that do not come back as they were."""
        due = [step.change for step in self.steps if step.is_due and step.files]
        thinner = (change.record.path for change in due if change.back_to and change.back_to.had_other_fields)
        lines = ((change.record.path, folders.strayed_to(self.edits, change)) for change in due)
        strayed = (_STRAYED.format(path, line) for path, line in lines if line)
        return [*(each.advice for each in self.beyond_reach), *map(_FEWER_FIELDS.format, thinner), *strayed]

    def diffs(self) -> dict[str, str]:
        """Return all that will be written, as a unified diff of each file or record."""
        if self._root.format in STORES:
            return dict(_record_diff(step.change) for step in self.steps if step.is_due)
        return {str(file.path): file.diff() for file in self.edits.changed()}

    def token(self) -> str:
        """Return a keyed hash that another plan has only if it would write the same."""
        with self._caller.reading() as tx:
            return tx.lookup("sync plan", str(self._root.path), self.diffs())

    def request_token(self, change: SourceChange) -> str:
        """Return a keyed hash that identifies a requested change, and holds none of its text."""
        with self._caller.reading() as tx:
            return tx.lookup("request", change.locator, change.version or change.record.line, change.cause)

    def _is_back_already(self, change: SourceChange) -> bool:
        """Whether an undo asks for what a file says anyway. That is recorded, but is no write to report."""
        return change.is_made and change.cause != "edited" and self._root.format not in ("codex", *STORES)

    def _changes(self) -> list[SourceChange]:
        found = dict[tuple[str, str], SourceChange]()  # one change covers every occurrence of a text
        reworded = Reworded(self._root.format)
        for batch in batches(self._memories()):
            with self._caller.reading() as tx:
                for each in changes.decided(tx, batch, self.erased, reworded):
                    if isinstance(each, SourceChange):
                        found.setdefault((each.locator, each.record.text), each)
                    else:
                        self._linking.setdefault(each.memory, each)
        with self._caller.reading() as tx:
            every = [*found.values(), *self.erased.changes(tx)]
        return sorted(every, key=lambda change: (change.record.path, change.record.line or 0))

    def _memories(self) -> Iterator[SourceMemory]:
        if is_emptied(self._root):
            return
        read = reader.read_memories if self._root.format == AGENT else FORMATS[self._root.format].read
        for record in read(File(self._root.path), lambda _done, _total: None):
            if isinstance(record, SourceMemory):
                yield record
            elif isinstance(record, Problem) and ".jsonl" not in record.path:  # a transcript holds no memory
                self.has_read_all = False

    def _add(self, change: SourceChange, *, is_wanted: bool) -> None:
        done: SyncOutcome = "restored" if change.back_to else "rewritten" if change.text else "removed"
        step = Step(change, "requested" if self._root.format == "codex" else done)
        if not is_wanted:
            self.offered.append(WriteBack.of(change, step.outcome or done))
            return
        self.steps.append(step)
        try:
            if change.doubt:
                raise ConflictError(change.doubt)
            with self.edits.attempt() as step.files:
                self._try(step)
        except Exception as error:  # another tool's library may raise anything, and the rest must go on
            step.fail(error)

    def _try(self, step: Step) -> None:
        change, format, client = step.change, self._root.format, self._options.client
        if format == "codex":
            folders.ask_codex(self.edits, change, self.request_token(change)[:12], self._decided_at(change))
        elif format == "mem0":
            step.outcome = step.outcome if stores.mem0(change, client, dry_run=True) else None
        elif format == "langgraph":
            if client is None:
                check_writable(change.record.path)
            stores.langgraph(change, client, dry_run=True)
        elif change.back_to:
            step.outcome = step.outcome if folders.restore(self.edits, change, change.back_to) else None
        elif not change.is_made:
            step.stood = folders.edit(self.edits, change)

    def _decided_at(self, change: SourceChange) -> datetime:
        """A time that is the same in a dry run and in the sync after it."""
        with self._caller.reading() as tx:
            if change.version is None:
                return max(at for _, at, _ in self.erased.open_at(tx, change.locator))
            return changes.decided_at(tx, tx.get(VersionRow, change.version))


def is_emptied(root: Root) -> bool:
    """Return whether a source is empty, as it is after its last memory was removed. That is no error here."""
    file, format = File(root.path), FORMATS[root.format]
    if not file.is_folder:
        return not file.size
    return not format.recognises(file) and not files_under(file.path, ".md")


def _refuse_another_tools(root: Root) -> None:
    """By Claude Code's rules, one entry of these tools' files would be a whole file, or a divider."""
    others = {"claude-code": [hermes.FORMAT, openclaw.FORMAT], "markdown": [hermes.FORMAT]}
    for other in others.get(root.format, ()):
        if other.recognises(File(root.path)):
            raise InputError(
                f"{root.path} was imported as {root.format}, but is {other.description}. "
                "Nothing was written. Import it again, and decide on the memories that this gives."
            )


def _check_recognised(root: Root) -> None:
    """A format can be forced on an import, but whole files and entries are removed only where it is sure."""
    file = File(root.path)
    if root.format not in ("claude-code", hermes.TOOL) or FORMATS[root.format].recognises(file):
        return
    if root.format != hermes.TOOL or not all(map(hermes_file.is_plain, hermes.files(file))):
        raise InputError(
            f"{root.path} is not laid out as {root.format}'s memory is, so nothing was written. "
            "Import it again without naming a format."
        )


def _record_diff(change: SourceChange) -> tuple[str, str]:
    record = change.record
    own_id = ".".join([*record.namespace, record.details.get("key") or record.details["id"]])
    name = f"{record.path}#{own_id}"
    old, new = record.text.split("\n"), change.text.split("\n") if change.text else []
    return name, "\n".join([*unified_diff(old, new, name, name if new else "/dev/null", lineterm=""), ""])
