"""A random history of what agents, reviewers and admins do, and what they know of it.

Ids are random, so nothing is ever chosen by its id or in the order of ids: a seed always gives one history.
"""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import permutations
from random import Random

from memdesk import ConflictError, InputError, NotFoundError, RefusedError, Request
from tests.store.privacy.erasure.model.surface import Watched
from tests.store.privacy.erasure.model.texts import SMALL_TALK, Texts, markers_in

REFUSALS = (ConflictError, InputError, NotFoundError, RefusedError)
MOVES = []


def move(weight):
    def register(method):
        MOVES.extend([method] * weight)
        return method

    return register


class NothingToChooseError(Exception):
    """The history has nothing yet that the move could act on."""


@dataclass(eq=False)
class Person:
    ids: list
    nickname: str  # which others call them by. The store does not know it
    former_ids: list = field(default_factory=list)  # removed aliases, which stay sealed under their key


class History:
    def __init__(self, desk, seed, folder):
        self.random, self.folder, self.driven = Random(seed), folder, set()
        self.desk, self.texts = Watched(desk, self.driven), Texts(self.random)
        self.people, self.runs, self.memories, self.exports = [], [], [], []
        self.labels = {}  # by run id: what it was started with
        self.heard = defaultdict(list)  # by run id: its messages
        self.homes = defaultdict(set)  # by marker: the ids of what a caller gave it for
        self.names = set()  # the markers in people's ids and nicknames
        self.signed = set()  # markers that receipts are meant to repeat
        self.unkept = set()  # markers that were only searched for
        self.project, self.agent = self.texts.word(), self.texts.word()
        self.welcome()

    def play(self, moves):
        for _ in range(moves):
            self.attempt(self.random.choice(MOVES))

    def attempt(self, chosen):
        """A move that the store refuses is part of the history too."""
        with suppress(NothingToChooseError, *REFUSALS):
            chosen(self)

    def move_on(self, erased):
        """After an erasure, nobody repeats the `erased` markers, but the last export is imported again."""
        self.texts.forget(erased)
        self.heard.clear()
        self.labels = {run: each for run, each in self.labels.items() if not markers_in(str(each)) & erased}
        known = {subject.subject for subject in self.desk.subjects()}
        self.people = [person for person in self.people if person.ids[0] in known]
        self.runs = []
        for person in self.people:
            self.start_run(person)
        self.welcome()
        for path in self.exports[-1:]:
            self.desk.import_(path)

    def welcome(self):
        while len(self.people) < 3:
            self.people.append(person := Person([f"{self.texts.word()}@example.com"], self.texts.word()))
            self.add_names(*person.ids, person.nickname)
            self.start_run(person)

    def add_names(self, *names):
        self.texts.names += names
        self.names |= markers_in(str(names))

    def chance(self, share):
        return self.random.random() < share

    def any(self, choices):
        if not choices:
            raise NothingToChooseError
        return self.random.choice(choices)

    def maybe(self, make, share=0.5):
        return make() if self.chance(share) else None

    def given(self, home, *texts):
        for marker in markers_in(str(texts)) - self.names:
            self.homes[marker].add(home)

    def key(self):
        return self.maybe(self.texts.word)

    def reason(self):
        return self.texts.prose("Because of")

    def signed_text(self):
        self.signed |= markers_in(text := self.texts.label(share_named=0.4))
        return text

    def request(self):
        return Request(self.signed_text(), self.signed_text(), authorised_by=self.signed_text())

    def a_subject(self):
        return self.any(self.any(self.people).ids)

    def a_run(self):
        return self.any(self.runs[-5:])

    def a_memory(self, **where):
        return self.any(self.among(self.desk.list(**where)) if where else self.memories)

    def among(self, found):
        """The ids of these memories, oldest first."""
        ids = {memory.id for memory in found}
        return [memory for memory in self.memories if memory in ids]

    def in_reach(self, run):
        """A live memory that the run has just recalled."""
        return self.any(self.among(run.recall("likes", limit=100)))

    def wrote(self, memory, text=None, evidence=None):
        if memory.id not in self.memories:
            self.memories.append(memory.id)
        self.given(memory.ref, text, evidence)
        self.texts.said += [text] if text and len(text) < 150 else []
        return memory

    def evidence(self, run):
        """Often the very words of a message, which several memories may then share."""
        heard = self.heard[run.id]
        if heard and self.chance(0.6):
            return self.any(heard)
        return self.any(SMALL_TALK) if self.chance(0.5) else self.texts.prose("I told you")

    def sources(self):
        return [self.a_memory()] if self.memories and self.chance(0.25) else []

    # What agents do

    @move(8)
    def start_run(self, person=None):
        texts = self.texts
        subject = person.ids[0] if person else self.maybe(self.a_subject, 0.8)
        labels = {"subject": subject, "agent": self.agent, "project": self.maybe(lambda: self.project, 0.3)}
        labels |= {name: self.maybe(texts.label, 0.4) for name in ("task", "conversation")}
        parent = None if person else self.maybe(lambda: self.a_run().id, 0.3)
        if not person and self.chance(0.2):  # another turn of the same conversation
            labels = self.labels[self.a_run().id]
        own = {"label": texts.label(), "model": texts.word(), "agent_version": texts.word()}
        run = self.desk.run(**labels, **own, parent=parent, idempotency_key=self.key())
        self.runs.append(run)
        self.labels[run.id] = labels
        self.given(run.id, own, labels["task"], labels["conversation"])

    @move(1)
    def end_and_continue(self):
        (run := self.a_run()).end()
        self.desk.continue_run(run.id)

    @move(9)
    def message(self):
        run, text = self.a_run(), self.texts.prose("I told you") if self.chance(0.9) else "No"
        self.given(run.message(text, idempotency_key=self.key()).id, text)
        self.heard[run.id].append(text)

    @move(2)
    def tool_call(self):
        name, text = self.texts.label(), self.texts.prose("Looked up")
        self.given(self.a_run().tool_call(name, text, idempotency_key=self.key()).id, name, text)

    @move(4)
    def recall_and_answer(self):
        run, query = self.a_run(), self.texts.prose("Who likes")
        hits = run.recall(query, limit=100, filters={self.texts.word(): None}, idempotency_key=self.key())
        self.given(run.id, self.texts.own(query))
        shown = self.among(hits)[-2:]
        run.prompt(shown)
        run.summary()
        for memory in shown[:1]:
            run.expand(memory, to="trace")
        text = self.texts.prose("The answer is")
        self.given(run.output(text, cites=shown[:1], idempotency_key=self.key()).id, text)

    def metadata(self):
        return {self.texts.word(): [self.texts.word()]}

    @move(12)
    def propose(self):
        run, text, random = self.a_run(), self.texts.prose(), self.random
        options = random.choice(
            [
                {},
                {"key": self.texts.label()},
                {"subject": None},
                {"subject": None, "scope": ["conversation"] if self.chance(0.3) else []},
                {"subject": self.a_subject()},
            ]
        )
        evidence, owner = self.evidence(run), self.maybe(self.texts.label)
        options |= {"derived_from": self.sources(), "idempotency_key": self.key()}
        options |= {"kind": self.maybe(lambda: "lesson"), "metadata": self.metadata()}
        memory = self.wrote(run.propose(text, evidence=evidence, owner=owner, **options), text, evidence)
        if self.chance(0.6):
            self.desk.approve(memory.ref, reason=self.maybe(self.reason))

    @move(3)
    def propose_again(self):
        run, text = self.a_run(), self.texts.prose()
        evidence = self.evidence(run)
        self.wrote(run.propose(text, evidence=evidence, replaces=self.in_reach(run)), text, evidence)

    @move(4)
    def note(self):
        run, text, layer = self.a_run(), self.texts.prose(), self.any(["session", "task"])
        evidence, key = self.evidence(run), self.any([None, "topic", self.texts.label()])
        options = {"layer": layer, "derived_from": self.sources(), "idempotency_key": self.key()}
        self.wrote(
            run.note(text, evidence=evidence, key=key, metadata=self.metadata(), **options), text, evidence
        )

    @move(2)
    def observe(self):
        text, texts = self.texts.prose(), self.texts
        where = {"system": texts.word(), "reference": texts.label(), "subject": self.a_subject()}
        self.wrote(
            self.a_run().observe(text, **where, metadata=self.metadata(), idempotency_key=self.key()), text
        )

    @move(4)
    def report(self):
        run, reason, verdict = self.a_run(), self.reason(), self.any(["wrong", "wrong", "confirmed"])
        run.report(self.in_reach(run), verdict, reason=reason, idempotency_key=self.key())
        self.given(run.id, self.texts.own(reason))

    @move(1)
    def checkpoint(self):
        run, text = self.a_run(), self.texts.prose("Got as far as")
        self.wrote(run.checkpoint({"done": [text]}, idempotency_key=self.key()), text)
        run.resume()

    # What reviewers do

    def why(self):
        return {"reason": self.reason(), "idempotency_key": self.maybe(self.texts.word, 0.8)}

    @move(4)
    def approve(self):
        scope = self.maybe(lambda: [self.any(["user", "conversation", "agent"])])
        supersedes = [self.a_memory(state="active")] if self.chance(0.2) else []
        pending = self.any(self.among(self.desk.inbox()))
        self.wrote(self.desk.approve(pending, scope=scope, supersedes=supersedes, **self.why()))

    @move(2)
    def turn_down(self):
        self.desk.snooze(memory := self.a_memory(state="pending"), **self.why())
        if self.chance(0.7):
            self.desk.reject(memory, **self.why())

    @move(1)
    def decide(self):
        refs = [memory.ref for memory in self.desk.inbox(limit=2)]
        self.desk.decide(self.any(["approve", "reject"]), refs, include_flagged=True, reason=self.reason())

    @move(3)
    def edit(self):
        memory, text = self.a_memory(), self.texts.prose()
        self.wrote(self.desk.edit(memory, text, approve=True, chain=self.chance(0.3), **self.why()), text)

    @move(2)
    def rollback(self):
        edited = (memory for memory in self.desk.list(state="active") if memory.version > 1)
        self.desk.rollback(self.any(self.among(edited)), **self.why())

    @move(2)
    def tend(self):
        memory = self.a_memory(state="active")
        for action in (self.desk.confirm, self.desk.pin, self.desk.expire)[: self.random.randint(1, 3)]:
            action(memory, **self.why())

    @move(2)
    def promote(self):
        self.wrote(self.desk.promote(self.a_memory(layer=self.any(["session", "task"])), **self.why()))

    @move(2)
    def merge(self):
        found = self.desk.list(layer="long_term")
        places = {
            each.id: (each.subject, each.scope) for each in found if each.state in ("active", "pending")
        }
        in_use = [memory for memory in self.memories if memory in places]
        pair = self.any([(a, b) for a, b in permutations(in_use, 2) if places[a] == places[b]])
        text = self.maybe(self.texts.prose, 0.7)
        self.wrote(self.desk.merge(pair, text=text, reason=self.reason()), text)

    @move(1)
    def quarantine(self):
        target = {"run": self.a_run().id} if self.chance(0.5) else {"memory": self.a_memory()}
        self.desk.quarantine(**target, chain=self.chance(0.5), reason=self.reason())
        if self.chance(0.7):
            self.desk.release(**target, reason=self.reason())

    @move(1)
    def undo(self):
        self.desk.undo(reason=self.reason())

    @move(1)
    def upkeep(self):
        self.desk.scan()
        self.desk.sweep()

    # What admins do

    @move(1)
    def hold_subject(self):
        self.desk.hold(subject=self.a_subject(), reason=self.signed_text())

    @move(2)
    def hold_record(self):
        target = {"run": self.a_run().id} if self.chance(0.5) else {"memory": self.a_memory()}
        self.desk.hold(**target, reason=self.signed_text())

    @move(3)
    def release_hold(self):
        self.desk.release_hold(self.any(self.desk.holds()).id, reason=self.reason())

    @move(2)
    def open_request(self):
        self.desk.open_request(self.a_subject(), self.request())

    @move(1)
    def withdraw_request(self):
        self.desk.withdraw_request(self.any(self.desk.requests()).id, reason=self.reason())

    @move(2)
    def alias(self):
        person, alias = self.any(self.people), f"crm-{self.texts.word()}"
        self.desk.alias(person.ids[0], alias)
        person.ids.append(alias)
        self.add_names(alias)

    @move(1)
    def unalias(self):
        person = self.any([person for person in self.people if len(person.ids) > 1])
        self.desk.unalias(person.ids[0], alias := person.ids[-1])
        person.former_ids.append(person.ids.pop())
        self.exports.clear()  # one from before a merge would make the id a subject of its own again
        for labels in self.labels.values():
            labels["subject"] = person.ids[0] if labels["subject"] == alias else labels["subject"]

    @move(1)
    def merge_subjects(self):
        keep, other = self.random.sample(self.people, 2)
        preview = self.desk.merge_subjects(keep.ids[0], other.ids[0], dry_run=True)
        self.desk.merge_subjects(keep.ids[0], other.ids[0], confirm=preview.confirm)
        keep.ids += other.ids
        keep.former_ids += other.former_ids
        self.people.remove(other)
        self.welcome()

    @move(1)
    def do_not_remember(self):
        self.desk.do_not_remember(subject := self.a_subject())
        self.desk.do_not_remember(subject, on=False)

    @move(1)
    def policy(self):
        rule = f'# {self.texts.label()}\n[[rule]]\nname = "facts"\naction = "approve"\n'
        self.desk.apply_policy(rule + 'sample = 0\ndespite = "any"\n', reason=self.reason())
        self.attempt(History.propose)
        self.desk.revoke_rule("facts", reason=self.reason())

    @move(1)
    def token(self):
        bounds = {"agents": [self.agent], "projects": [self.project], "subjects": [self.a_subject()]}
        self.desk.revoke_token(self.desk.create_token(self.texts.word(), "agent", **bounds).id)

    @move(1)
    def channel(self):
        """Nothing is sent to it, since no server runs."""
        self.desk.add_channel(self.texts.word(), f"json://127.0.0.1/{self.texts.word()}")
        self.desk.remove_channel(self.desk.channels()[0].id)

    @move(2)
    def export(self):
        self.exports.append(path := self.folder / f"export-{len(self.exports)}.jsonl")
        self.desk.export(path)

    @move(1)
    def import_(self):
        text, word, subject = self.texts.prose(), self.texts.word, self.a_subject()
        path, space = self.folder / f"{word()}.db", word()
        with closing(sqlite3.connect(path)) as store, store:
            store.execute("CREATE TABLE store (prefix, key, value, created_at, updated_at, expires_at)")
            item = space, word(), json.dumps({"text": text})
            store.execute("INSERT INTO store (prefix, key, value) VALUES (?, ?, ?)", item)
        labels = {"subject": subject, "project": self.project, "namespace": space + ".{subject}"}
        self.desk.import_(path, format="langgraph", **labels, approve=True)
        self.wrote(self.any([memory for memory in self.desk.list(limit=1) if memory.text == text]), text)

    @move(1)
    def import_again(self):
        self.desk.import_(self.any(self.exports))
