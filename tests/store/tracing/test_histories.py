"""Plays random histories, notes the truth at each recall and output, and then asks tracing about the past.

The truth comes from what the store said of the present at the time, and from the rules written out here.
PROMISES_SEED chooses the histories, as for the test of the promises.
"""

import os
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import pytest

from memdesk import ConflictError, InputError, NotFoundError, RefusedError
from tests.support import ALICE, BOB

SEED = int(os.environ.get("PROMISES_SEED", 0))
MOVES, TOPICS = 50, ("tea", "refund")


@dataclass(eq=False)
class Played:
    """A run, with the versions that it was given so far."""

    run: object
    labels: dict
    label: str
    parent: "Played | None"
    given: list = field(default_factory=list)
    recalls: list = field(default_factory=list)

    def is_below(self, other):
        return self.parent is not None and (self.parent is other or self.parent.is_below(other))


@dataclass
class Recalled:
    step: str
    reasons: dict  # by version: what why-not must say of it
    texts: dict


class History:
    def __init__(self, desk, colleague, clock, seed):
        self.desk, self.reviewers, self.clock = desk, (desk, colleague), clock
        self.random, self.numbers = random.Random(seed), count(1000)
        self.memories, self.runs, self.outputs = [], [], []
        self.narrowed = {}  # for each copy: its proposal, and whether that was a replacement

    def play(self):
        for _ in range(3):
            self.propose()
            self.approve(self.memories[-1])
        self.replace(self.memories[0])
        self.narrow(self.memories[0], "agent")
        for _ in range(3):
            self.ask()
        moves = {self.ask: 7, self.answer: 4, self.propose: 1, self.wait: 1}
        changes = {self.replace: 3, self.approve: 2, self.narrow: 3, self.edit: 2, self.reject: 1}
        changes |= {self.rollback: 1, self.expire: 1, self.quarantine: 1, self.undo: 1}
        for move in self.random.choices([*moves, *changes], [*moves.values(), *changes.values()], k=MOVES):
            if move in moves:
                move()
                continue
            waiting = [memory.id for memory in self.desk.inbox()]
            among = waiting if waiting and move in (self.approve, self.narrow, self.reject) else self.memories
            with suppress(ConflictError, InputError, NotFoundError, RefusedError):  # not open to it just now
                move(self.random.choice(among))

    def text(self):
        return f"{self.random.choice(TOPICS)} rule{next(self.numbers)}"

    def decide(self, verb, *arguments, **options):
        reviewer = self.random.choice(self.reviewers)
        return getattr(reviewer, verb)(*arguments, reason=f"reason {next(self.numbers)}", **options)

    def newest(self, memory):
        shown = self.desk.show(memory)
        return f"{memory}@{shown.pending_version or shown.version}"

    def write(self, **options):
        with self.desk.run(subject=self.random.choice((ALICE, BOB)), project="shop") as run:
            return run.propose(self.text(), **options)

    def propose(self):
        self.memories.append(self.write(scope=["project"]).id)

    def replace(self, memory):
        self.write(replaces=memory)

    def approve(self, memory):
        self.decide("approve", self.newest(memory))

    def narrow(self, memory, label=None):
        proposal = self.newest(memory)
        was_live = any(each.decision == "approved" for each in self.desk.show(memory).versions)  # ever
        copy = self.decide(
            "approve", self.newest(memory), scope=[label or self.random.choice(("user", "agent"))]
        )
        if copy.id != memory:
            self.memories.append(copy.id)
            self.narrowed[copy.id] = proposal, was_live

    def edit(self, memory):
        self.decide("edit", self.newest(memory), self.text())

    def reject(self, memory):
        self.decide("reject", self.newest(memory))

    def rollback(self, memory):
        self.decide("rollback", self.newest(memory), to=1)

    def expire(self, memory):
        self.decide("expire", memory, at=self.random.choice((None, "1d", "never")))

    def quarantine(self, memory):
        self.decide("release" if self.desk.show(memory).state == "quarantined" else "quarantine", memory)

    def undo(self, memory):
        self.decide("undo", memory)

    def wait(self):
        self.clock.advance(hours=13)

    def some_run(self):
        if self.runs and self.random.random() < 0.4:
            return self.random.choice(self.runs[-3:])
        parent = self.random.choice([None, None, *self.runs[-2:]])
        labels = {"user": self.random.choice((ALICE, BOB)), "project": "shop"}
        labels = (parent.labels if parent else labels) | {"agent": self.random.choice(("agent", "billing"))}
        label = f"job-{next(self.numbers)}" if parent else f"chat-{self.random.randrange(3)}"
        run = self.desk.run(
            label,
            subject=labels["user"],
            project="shop",
            agent=labels["agent"],
            parent=parent and parent.run.id,
        )
        self.runs.append(Played(run, labels, label, parent))
        return self.runs[-1]

    def ask(self):
        played, query = self.some_run(), self.random.choice(TOPICS)
        now = {memory: self.desk.show(memory) for memory in self.memories}
        found = played.run.recall(query, limit=self.random.choice((1, 2, 20)))
        versions = {version.ref: version for memory in now.values() for version in memory.versions}
        hits = [hit.ref for hit in found]
        reasons = {
            ref: "returned" if ref in hits else self.left_out(now, version, played.labels, query)
            for ref, version in versions.items()
        }
        played.given += [versions[ref] for ref in hits]
        played.recalls.append(Recalled(found.id, reasons, {ref: v.text for ref, v in versions.items()}))

    def left_out(self, now, version, labels, query):
        def is_in_scope(memory):
            return memory.scope.items() <= labels.items()

        memory = now[version.id]
        if not is_in_scope(memory):
            return "out_of_scope"
        state = memory.state if version.version == memory.version else self.desk.show(version.ref).state
        if state != "active":
            return state
        merged = {(each.ref, True) for each in memory.versions if each.decision == "merged"}  # and not undone
        for copy, origin in self.narrowed.items():
            if origin in merged and now[copy].state == "active" and is_in_scope(now[copy]):
                return "overridden"
        return "below_limit" if query in version.text else "no_match"

    def answer(self):
        played = self.some_run()
        earlier = self.runs[: self.runs.index(played)]
        turns = [t for t in earlier if (t.label, t.labels["user"]) == (played.label, played.labels["user"])]
        least_direct_first = {
            "parent_run": [run for run in self.runs if played.is_below(run)],
            "earlier_turn": [run for run in self.runs if any(run is t or run.is_below(t) for t in turns)],
            "child_run": [run for run in self.runs if run.is_below(played)],
            "same_run": [played],
        }
        routes = {v.ref: route for route, runs in least_direct_first.items() for r in runs for v in r.given}
        output = played.run.output(f"Noted as case{next(self.numbers)}.")
        self.outputs.append((output.id, played, {version.ref: version for version in played.given}, routes))


def check_why(history):
    for output, _, given, _ in history.outputs:
        found = history.desk.why(output).memories
        assert {m.ref: (m.text, m.approved_by, m.approved_at, m.approval_reason) for m in found} == {
            ref: (then.text, then.decided_by, then.decided_at, then.reason) for ref, then in given.items()
        }


def check_why_not(history, seen):
    for played in (played for played in history.runs if played.recalls):
        for memory in history.memories:
            versions = [version.ref for version in history.desk.show(memory).versions]
            for asked in (memory, history.random.choice(versions)):
                reasons = history.desk.why_not(played.run.id, asked).reasons
                for recall in played.recalls:
                    found = [reason for reason in reasons if reason.step_id == recall.step]
                    check_reasons(history, recall, memory, asked, found)
                    seen.update(reason.kind for reason in found)


def check_reasons(history, recall, memory, asked, found):
    assert found
    refs = [f"{reason.memory_id}@{reason.version}" for reason in found]
    if asked in recall.reasons:
        assert refs == [asked]
    else:
        given = [ref for ref, kind in recall.reasons.items() if kind == "returned" and ref.startswith(memory)]
        assert set(given) <= set(refs)
    for ref, reason in zip(refs, found, strict=True):
        if reason.kind == "not_yet_written":
            assert f"{memory}@1" not in recall.reasons
        elif reason.memory_id != memory:
            assert history.narrowed[memory][0].startswith(reason.memory_id)
            assert recall.reasons[ref] in (reason.kind, "out_of_scope")
        else:
            assert (reason.kind, reason.text) == (recall.reasons[ref], recall.texts[ref])


def check_compare(history):
    for first, second in zip(history.runs, history.runs[1:], strict=False):
        rows = history.desk.compare(first.run.id, second.run.id).memories
        assert {row.id for row in rows} == {version.id for version in first.given + second.given}
        for row in rows:
            one, other = ({v.version: v.text for v in run.given if v.id == row.id} for run in (first, second))
            assert [{v.version: v.text for v in side.versions} for side in (row.first, row.second)] == [
                one,
                other,
            ]
            assert (row.kind == "same") == (one == other)
            assert [each.new for each in row.rewordings] == sorted(one | other)[1:]


def check_impact(history, seen):
    for ref in sorted({version.ref for played in history.runs for version in played.given}):
        found = history.desk.impact(ref)
        reached = {output: (run, routes[ref]) for output, run, _, routes in history.outputs if ref in routes}
        own = [output for output in found.outputs if ref in (version.ref for version in output.via)]
        assert [output.id for output in own] == list(reached)
        assert all(output.route == reached[output.id][1] for output in own if len(output.via) == 1)
        chain = {memory.id for memory in found.derived}
        assert all(v.ref == ref or v.id in chain for output in found.outputs for v in output.via)
        assert sorted(person.subject for person in found.people) == sorted({o.subject for o in found.outputs})
        seen.update(route for _, route in reached.values())


@pytest.mark.parametrize("number", range(2))
def test_tracing_tells_the_past_as_it_was(desk, colleague, clock, number):
    print(f"To replay this: make promises SEEDS={SEED}")
    history, seen = History(desk, colleague, clock, f"{SEED}/{number}"), Counter()
    history.play()
    check_why(history)
    check_why_not(history, seen)
    check_compare(history)
    check_impact(history, seen)
    if SEED == 0:  # these histories are known to be rich enough for the checks to mean something
        assert {"returned", "superseded", "overridden", "no_match", "same_run"} <= set(seen), seen
