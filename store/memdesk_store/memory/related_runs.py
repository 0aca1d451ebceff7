"""How what one run was given can reach another: its parent, its children and the later turns of its chat.

Turns are runs with the same label and the same subject. Nothing records what one run tells another, so these
are ways by which a memory may have been passed on, not proof that it was.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from sqlmodel import col

from memdesk_store.core.vocabulary import ROUTES, Route
from memdesk_store.memory import run_history
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import MemoryUseRow, RunRow, StepRow
from memdesk_store.storage.transaction import ReadTransaction


class Arrival(NamedTuple):
    """The first step at which a version came within a run's reach by one route."""

    version: str
    route: Route
    step: StepRow

    def precedes(self, later: StepRow) -> bool:
        """Return whether it came before a step of the run that it reached."""
        if self.route == "same_run":
            return run_history.step_order(self.step) < run_history.step_order(later)
        return run_history.age(self.step) < run_history.age(later)


class Reach:
    """The runs that some versions came within reach of.

    `shown` has their uses by the id of the run. At most `most` further runs are followed by each route.
    """

    def __init__(
        self, tx: ReadTransaction, shown: Mapping[str, Sequence[MemoryUseRow]], most: int | None = None
    ) -> None:
        self.capped = False
        self._tx, self._most = tx, most
        self._arrivals: dict[str, dict[tuple[str, Route], Arrival]] = defaultdict(dict)
        tx.preload(RunRow, shown)
        for run, uses in shown.items():
            given = filter(run_history.is_given, uses)
            self._add(
                run, "same_run", [Arrival(u.version, "same_run", tx.get(StepRow, u.step)) for u in given]
            )
        holders = list(self._arrivals)
        for run in holders:
            for above in ancestors(tx, tx.get(RunRow, run)):
                self._add(above.id, "child_run", self._by(run, "same_run"))
        self._to_later_turns([tx.get(RunRow, run) for run in self._arrivals])
        self._to_children(holders)

    @property
    def runs(self) -> list[str]:
        """The ids of the runs that were reached, by any route."""
        return list(self._arrivals)

    def before(self, step: StepRow) -> dict[str, Arrival]:
        """Return the versions that were within a step's reach, each with its most direct route."""
        earlier = (each for each in self._arrivals.get(step.run, {}).values() if each.precedes(step))
        least_direct_first = sorted(earlier, key=lambda each: -ROUTES.index(each.route))
        return {each.version: each for each in least_direct_first}

    def _to_later_turns(self, carriers: list[RunRow]) -> None:
        chats = defaultdict(list)
        for turn in sorted(self._turns_of(carriers), key=_turn_order):
            chats[turn.label, turn.subject].append(turn.id)
        for turns in chats.values():
            for earlier, later in pairwise(turns):
                self._add(later, "earlier_turn", self._by(earlier, "same_run", "child_run", "earlier_turn"))

    def _turns_of(self, carriers: list[RunRow]) -> list[RunRow]:
        labelled = {run.id: run for run in carriers if run.label}
        chats = {(run.label, run.subject) for run in labelled.values()}
        others: dict[str, RunRow] = {}
        for batch in batches(list(labelled.values())):
            subject = col(RunRow.subject)
            same = [
                col(RunRow.label).in_({run.label for run in batch}),
                # Written so that the index on the label serves it, and not the one on the subject.
                subject.concat("").in_({run.subject for run in batch if run.subject}) | subject.is_(None),
                col(RunRow.started_at) >= min(run.started_at for run in batch),
            ]
            limit = self._most and len(labelled) + self._most + 1
            found = self._tx.where(RunRow, *same, order=[RunRow.started_at], limit=limit)
            self.capped |= len(found) == limit
            others |= {run.id: run for run in found if (run.label, run.subject) in chats}
        return list((others | labelled).values())

    def _to_children(self, level: list[str]) -> None:
        while level:
            children = []
            for batch in batches(level):
                limit = self._most and self._most + 1
                children += (found := self._tx.where(RunRow, col(RunRow.parent).in_(batch), limit=limit))
                self.capped |= len(found) == limit
            for child in children:
                self._add(child.id, "parent_run", self._by(str(child.parent), "same_run", "parent_run"))
            level = [child.id for child in children]

    def _by(self, run: str, *routes: Route) -> list[Arrival]:
        return [each for each in self._arrivals.get(run, {}).values() if each.route in routes]

    def _add(self, run: str, route: Route, arrivals: Iterable[Arrival]) -> None:
        for version, _, step in arrivals:
            known = self._arrivals[run].get((version, route))
            if known is None or not known.precedes(step):
                self._arrivals[run][version, route] = Arrival(version, route, step)


def sources(tx: ReadTransaction, run: RunRow, most: int) -> dict[str, Route]:
    """Return the ids of the runs whose memories are within this one's reach. `Reach` is the other way."""
    same = [RunRow.label == run.label, RunRow.subject == run.subject, RunRow.started_at <= run.started_at]
    newest = [col(RunRow.started_at).desc(), col(RunRow.created_seq).desc()]
    turns = tx.where(RunRow, *same, order=newest, limit=most + 1) if run.label else []
    level: dict[str, Route] = {t.id: "earlier_turn" for t in turns if _turn_order(t) < _turn_order(run)}
    found: dict[str, Route] = {above.id: "parent_run" for above in ancestors(tx, run)}
    found |= level
    level[run.id] = "child_run"
    while children := tx.where(RunRow, col(RunRow.parent).in_(list(level)), order=newest, limit=most):
        level = {child.id: level[str(child.parent)] for child in children if child.id != run.id}
        found |= level
    return found


def ancestors(tx: ReadTransaction, run: RunRow) -> Iterator[RunRow]:
    """Yield a run's parent, then that one's, and so on."""
    while run.parent:
        run = tx.get(RunRow, run.parent)
        yield run


def _turn_order(run: RunRow) -> tuple[datetime, int]:
    return run.started_at, run.created_seq
