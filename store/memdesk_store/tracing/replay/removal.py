"""Which memories change an answer: leave each out, then look for groups that stand in for one another.

Answers are compared by their terms. A term counts as lost or gained only if replays with every memory agree
on it, and every replay without the memory disagrees, so a model that rewords itself does not look changed.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from memdesk_store.text import tokenizer

DEFAULT_CALLS, MIN_CALLS, MAX_CALLS = 60, 8, 1_000

_STEADY = 0.8  # the share of replays that must agree on a term
_BASELINES, _REPEATS = 3, 2
_NOISY_BASELINES, _NOISY_REPEATS = 6, 6

Ask = Callable[[list[int]], str]
"""Answers with only these memories, given by position."""


class Removed(NamedTuple):
    removed: list[int]  # several if the answer changes only when all of them are removed
    effect: float  # from 0 to 1: how much of the answer changed
    answer: str


@dataclass(frozen=True)
class RemovalOutcome:
    baseline: str
    noise: float  # how much replays with every memory differ from one another, from 0 to 1
    findings: list[Removed]  # largest effect first
    untested: list[int]
    complete: bool  # False where the calls ran out
    calls: int


class _Trial(NamedTuple):
    removed: frozenset[int]
    changed: set[str]
    answers: list[str]


class _OutOfCallsError(Exception):
    pass


def examine(
    count: int, ask: Ask, calls: int = DEFAULT_CALLS, order: Iterable[int] | None = None
) -> RemovalOutcome:
    """Find which of `count` memories change the answer, calling `ask` at most `calls` times.

    `order` puts the likeliest memories first, in case the calls run out.
    """
    experiment = _Experiment(count, ask, calls)
    untested = list(range(count) if order is None else order)
    likeliest_last, complete = untested[::-1], False
    with suppress(_OutOfCallsError):
        while untested:
            experiment.try_without({untested[0]})
            del untested[0]
        if count > 1:
            experiment.find_groups(likeliest_last)
        complete = True
    return RemovalOutcome(
        experiment.baseline, experiment.noise, experiment.findings(), untested, complete, experiment.calls
    )


def overlap(first: str, second: str) -> float:
    """Return the share of their terms that two answers have in common."""
    a, b = set(tokenizer.terms(first)), set(tokenizer.terms(second))
    return len(a & b) / len(a | b) if a | b else 1.0


class _Experiment:
    def __init__(self, count: int, ask: Ask, budget: int) -> None:
        self._count, self._ask, self._budget = count, ask, budget
        self.calls = 0
        answers = [self._answer(()) for _ in range(_BASELINES)]
        noisy = any(overlap(answers[0], other) < 1 for other in answers)
        answers += [self._answer(()) for _ in range(_NOISY_BASELINES - _BASELINES if noisy else 0)]
        self._repeats = _NOISY_REPEATS if noisy else _REPEATS
        pairs = [overlap(a, b) for n, a in enumerate(answers) for b in answers[:n]]
        self.baseline, self.noise = answers[0], round(1 - sum(pairs) / len(pairs), 4)
        self._controls = [set(tokenizer.terms(answer)) for answer in answers]
        self._usual, self._seen = self._habits()
        self._trials: list[_Trial] = []

    def try_without(self, removed: Iterable[int]) -> None:
        trial = self._confirm(frozenset(removed))
        if trial.changed:
            self._trials.append(trial)
        else:  # these answers show more of the model's habits
            self._controls += [set(tokenizer.terms(answer)) for answer in trial.answers]
            self._usual, self._seen = self._habits()

    def find_groups(self, order: list[int]) -> None:
        """Take every memory away, then put back each that does not bring the answer back."""
        unexplained = self._usual.difference(*(trial.changed for trial in self._trials))
        unexplained = unexplained and self._confirm(frozenset(order), unexplained).changed
        while unexplained:
            removed, lost = set(order), unexplained
            for memory in order:
                if len(removed) > 2 and (
                    still := lost - set(tokenizer.terms(self._answer(removed - {memory})))
                ):
                    removed.remove(memory)
                    lost = still
            trial = self._confirm(frozenset(removed), unexplained)
            if trial.changed:
                self._trials.append(trial)
            unexplained = unexplained - lost - trial.changed

    def findings(self) -> list[Removed]:
        usual, seen = self._usual, self._seen
        found = []
        for trial in self._trials:
            lost, gained = trial.changed & usual, trial.changed - seen
            if lost or gained:
                effect = len(lost) / len(usual) if lost else len(gained) / (len(usual) + len(gained)) / 2
                found.append(Removed(sorted(trial.removed), round(effect, 4), trial.answers[0]))
        return sorted(found, key=lambda finding: -finding.effect)

    def _confirm(self, removed: frozenset[int], among: set[str] | None = None) -> _Trial:
        """The terms that change in every one of several replays. It stops as soon as there are none."""
        answers = [self._answer(removed)]
        changed = self._changed(answers[0]) if among is None else self._changed(answers[0]) & among
        while changed and len(answers) < self._repeats:
            answers.append(self._answer(removed))
            changed &= self._changed(answers[-1])
        return _Trial(removed, changed, answers)

    def _changed(self, answer: str) -> set[str]:
        said = set(tokenizer.terms(answer))
        return (self._usual - said) | (said - self._seen)

    def _habits(self) -> tuple[set[str], set[str]]:
        """The terms that the model nearly always uses, and those that it ever does."""
        counts = Counter(term for control in self._controls for term in control)
        return {term for term, n in counts.items() if n >= _STEADY * len(self._controls)}, set(counts)

    def _answer(self, removed: Iterable[int]) -> str:
        if self.calls == self._budget:
            raise _OutOfCallsError
        self.calls += 1
        return self._ask(sorted(set(range(self._count)).difference(removed)))
