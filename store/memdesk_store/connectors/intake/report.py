"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field

from memdesk_store.connectors.source_records import Problem

MAX_LISTED = 1_000
_MAX_REMARKS = 100
_MORE = "There are more remarks, which are not shown."


@dataclass(frozen=True)
class Leftover:
    """A record that its tool has deleted, but that is still in the tool's files."""

    path: str
    id: str | None
    reason: str
    memory_id: str | None = None  # the copy that an earlier import made here


@dataclass(frozen=True)
class ImportReport:
    """What an import did or, in a dry run, would do."""

    format: str
    dry_run: bool
    new: int
    changed: int
    unchanged: int
    suppressed: int  # left out because they were erased, or their subject is not to be remembered
    deleted: int  # left out because their own tool had deleted them
    failed: int
    runs: int
    steps: int
    projects: list[str]  # to which memories were scoped
    problems: list[Problem]  # the first thousand of the failed
    leftovers: list[Leftover]  # the first thousand of the deleted
    remarks: list[str]
    overtaken: list[str] = field(default_factory=list)  # a sentence on each decision that a change would undo


@dataclass
class Tally:
    """The counts and messages that an import gathers for its report."""

    counts: Counter[str] = field(default_factory=Counter)
    projects: set[str] = field(default_factory=set)
    overtaken: list[str] = field(default_factory=list)
    _problems: list[Problem] = field(default_factory=list)
    _leftovers: list[Leftover] = field(default_factory=list)
    _remarks: list[str] = field(default_factory=list)

    def fail(self, problem: Problem) -> None:
        self.counts["failed"] += 1
        if len(self._problems) < MAX_LISTED:
            self._problems.append(problem)

    def add_leftover(self, leftover: Leftover) -> None:
        self.counts["deleted"] += 1
        if len(self._leftovers) < MAX_LISTED:
            self._leftovers.append(leftover)

    def remark(self, message: str) -> None:
        if len(self._remarks) <= _MAX_REMARKS and message not in self._remarks:
            self._remarks.append(message if len(self._remarks) < _MAX_REMARKS else _MORE)

    def report(self, format: str, *, dry_run: bool) -> ImportReport:
        names = ("new", "changed", "unchanged", "suppressed", "deleted", "failed", "runs", "steps")
        return ImportReport(
            format,
            dry_run,
            **{name: self.counts[name] for name in names},
            projects=sorted(self.projects),
            problems=self._problems,
            leftovers=self._leftovers,
            remarks=self._remarks,
            overtaken=self.overtaken[:MAX_LISTED],
        )
