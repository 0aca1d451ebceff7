"""What a sync did or, in a dry run, would do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.connectors.sync.changes import SourceChange, SyncCause
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.errors import MemdeskError
from memdesk_store.core.ids import Ref

SyncOutcome = Literal["rewritten", "removed", "restored", "requested", "conflict", "failed"]

_REMARKS_SAID = 3


@dataclass(frozen=True)
class WriteBack:
    """What became of one change to a source."""

    memory_id: str | None  # None once it is erased
    cause: SyncCause
    outcome: SyncOutcome  # in a dry run, what it would be
    path: str
    line: int | None
    problem: str | None
    asked_before: bool = False  # it was `requested` by an earlier sync, and this one wrote nothing

    @classmethod
    def of(
        cls,
        change: SourceChange,
        outcome: SyncOutcome,
        problem: str | None = None,
        *,
        asked_before: bool = False,
    ) -> "WriteBack":
        memory = Ref.parse(change.version).id if change.version else None
        return cls(
            memory, change.cause, outcome, str(change.record.path), change.record.line, problem, asked_before
        )


@dataclass(frozen=True)
class SyncReport:
    """What a sync of one source wrote back and imported."""

    path: str
    format: str
    dry_run: bool
    written: list[WriteBack]
    imported: ImportReport | None
    problem: str | None = None  # why the source could not be read, or was left alone
    offered: list[WriteBack] = field(default_factory=list)  # what `remove_merged` and `mend_links` would add
    diffs: dict[str, str] = field(default_factory=dict)  # in a dry run, the unified diff of each file
    plan: str | None = None  # in a dry run, a token for `plans`, to write exactly that or nothing
    remarks: list[str] = field(default_factory=list)  # on folders that have moved, and what was not written

    @property
    def ok(self) -> bool:
        is_stuck = any(one.problem for one in self.written)
        return not (self.problem or is_stuck or (self.imported and self.imported.failed))


def summary(reports: Sequence[SyncReport]) -> str:
    """Return what syncs did in a sentence or two, with the first thing that went wrong."""
    written = [one for report in reports for one in report.written]
    done = Counter(one.outcome for one in written if not (one.problem or one.asked_before))
    imported = sum(each.imported.new + each.imported.changed for each in reports if each.imported)
    said = [
        f"{labels.SYNC_OUTCOME[outcome][0]} {counted(n, 'memory', 'memories')}."
        for outcome, n in done.items()
    ]
    asked = sum(one.asked_before for one in written)
    said += [f"{labels.SYNC_ASKED_BEFORE} {counted(asked, 'memory', 'memories')}."] if asked else []
    said += [f"Imported {counted(imported, 'change')} for review."] if imported else []
    remarks = [remark for report in reports for remark in report.remarks]
    said += remarks[:_REMARKS_SAID]
    said += [f"And {len(remarks) - _REMARKS_SAID:,} more like these."] if remarks[_REMARKS_SAID:] else []
    problems = [f"{report.path}: {report.problem}" for report in reports if report.problem]
    problems += (f"{one.path}: {one.problem}" for one in written if one.problem)
    problems += (str(problem) for each in reports if each.imported for problem in each.imported.problems)
    more = [f"{counted(len(problems) - 1, 'other')} failed too."] if problems[1:] else []
    return " ".join([*said, *problems[:1], *more]) or "There was nothing to do."


def message(error: Exception) -> str:
    """Return what a report says of an error."""
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot use {error.filename or 'the file'}: {error.strerror}."
    return str(error) if isinstance(error, MemdeskError) else f"{type(error).__name__}: {error}"
