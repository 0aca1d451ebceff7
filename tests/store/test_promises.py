"""Random sequences of every operation, against a model small enough to read.

PROMISES_SEED chooses the sequences. `make promises` tries new seeds, and `make promises SEEDS=7` replays one.
"""

import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from memdesk import ConflictError, Desk, InputError, NotFoundError, RefusedError, verify_receipt
from memdesk_store.service.maintenance.restore import restore
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from tests.conftest import Clock
from tests.support import everything, readable_with_any_key, write_jsonl

SEED = int(os.environ.get("PROMISES_SEED", 0))
SUBJECTS = st.sampled_from(["ann", "Ann", "ben"])
POLICY = """
[[rule]]
name = "lessons"
action = "approve"
kind = "lesson"
despite = ["conflict", "duplicate", "rejected_before"]
sample = 0
"""
UNDONE = ["approve", "reject", "snooze", "expire", "confirm", "pin", "quarantine", "release"]
PICK = st.integers(0, 20)


@dataclass
class Expected:
    id: str
    subject: str
    run: str | None
    texts: list
    live: str | None = None
    pending: str | None = None
    approved: list = field(default_factory=list)
    parents: set = field(default_factory=set)
    is_note: bool = False
    expires_in: int | None = None  # days
    held: str | None = None
    quarantined: bool = False
    snoozed: bool = False
    is_session: bool = False
    by_rule: str | None = None  # the text that a rule approved

    @property
    def expired(self):
        return self.expires_in is not None and self.expires_in <= 0

    @property
    def usable(self):
        return not (self.expired or self.quarantined)

    @property
    def pending_ref(self):
        return f"{self.id}@{self.texts.index(self.pending) + 1}"

    @property
    def ref(self):
        return f"{self.id}@{len(self.texts)}"


class Promises(RuleBasedStateMachine):
    def new_home(self):
        return Home.within(self.folder / "home")

    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder, self.clock = Path(self.scratch.name), Clock()
        self.home = self.new_home()
        self.desk = Desk(open_store(self.home, self.clock))
        self.desk.apply_policy(POLICY)
        self.memories, self.erased, self.sources, self.backups, self.words = {}, set(), [], [], 0

    def teardown(self):
        assert self.desk.verify()
        for backup in self.backups:
            recovered = readable_with_any_key(backup, self.home.keys)
            assert [text for text in self.erased if text in recovered] == []
        self.desk.close()
        self.scratch.cleanup()

    def text(self):
        self.words += 1
        return f"fact w{self.words}x"

    def pick(self, number, wanted=lambda memory: True):
        fitting = [memory for memory in self.memories.values() if wanted(memory)]
        return fitting[number % len(fitting)] if fitting else None

    def logged(self, action, change):
        """Promise 2: a change is exactly one event."""
        before = self.desk.pulse().events
        result = change()
        [event] = self.desk.log(limit=self.desk.pulse().events - before)
        assert (event.action, event.memory_id, event.run_id) == (action, result.id, result.run_id)
        return result

    def run(self, subject):
        return self.desk.run("ticket", subject=subject, task="task")

    @initialize(subject=SUBJECTS)
    def start(self, subject):
        self.propose(subject, None)
        self.decide(0, approve=True)
        self.propose(subject, 0)

    @rule(subject=SUBJECTS, parent=st.none() | PICK)
    def propose(self, subject, parent):
        source, text = None if parent is None else self.pick(parent), self.text()
        with self.run(subject) as run:
            made = self.logged(
                "memory.proposed", lambda: run.propose(text, derived_from=[source.id] if source else [])
            )
        self.memories[made.id] = Expected(
            made.id, subject, run.id, [text], pending=text, parents={source.id} if source else set()
        )

    @rule(subject=SUBJECTS, layer=st.sampled_from(["task", "session"]))
    def note(self, subject, layer):
        text = self.text()
        with self.run(subject) as run:
            made = self.logged("memory.noted", lambda: run.note(text, layer=layer))
        note = self.memories[made.id] = Expected(
            made.id, subject, run.id, [text], live=text, approved=[text], is_note=True
        )
        if layer == "session":
            note.is_session, note.expires_in = True, 1

    @rule(subject=SUBJECTS)
    def a_rule_approves(self, subject):
        text = self.text()
        with self.run(subject) as run:
            made = run.propose(text, kind="lesson")
        self.memories[made.id] = Expected(
            made.id, subject, run.id, [text], live=text, approved=[text], by_rule=text
        )

    @rule()
    def revoke(self):
        self.desk.revoke_rule("lessons")
        for memory in self.memories.values():
            if memory.by_rule and memory.approved == [memory.by_rule]:
                memory.live, memory.pending, memory.approved = None, memory.pending or memory.live, []
                memory.snoozed &= memory.pending != memory.by_rule
                memory.by_rule = None

    @rule(subject=SUBJECTS)
    def import_(self, subject):
        text = self.text()
        record = {"text": text, "subject": subject, "id": "1", "created_at": self.clock().isoformat()}
        self.sources.append(write_jsonl(self.folder / f"{self.words}.jsonl", record))
        assert self.desk.import_(self.sources[-1]).new == 1
        made = self.desk.list(limit=1)[0]
        self.memories[made.id] = Expected(made.id, subject, None, [text], pending=text)

    @rule()
    def import_everything_again(self):
        for source in self.sources:
            report = self.desk.import_(source)
            assert (report.new, report.changed) == (0, 0)

    @rule(number=PICK)
    def promote(self, number):
        if note := self.pick(number, lambda memory: memory.is_note and not memory.quarantined):
            made = self.logged("memory.promoted", lambda: self.desk.promote(note.id))
            self.memories[made.id] = Expected(
                made.id, note.subject, note.run, [note.live], pending=note.live, parents={note.id}
            )

    @rule(number=PICK)
    def agent_edits(self, number):
        if memory := self.pick(number, lambda memory: not memory.is_note and memory.usable):
            stale, text = memory.ref, self.text()
            with self.run(memory.subject) as run:
                self.logged("memory.proposed", lambda: run.propose(text, replaces=memory.id))
            memory.texts.append(text)
            memory.pending, memory.snoozed = text, False
            with pytest.raises(ConflictError):
                self.desk.approve(stale)

    @rule(number=PICK, approve=st.booleans())
    def decide(self, number, approve):
        if memory := self.pick(number, lambda memory: memory.pending and memory.usable):
            decide = self.desk.approve if approve else self.desk.reject
            self.logged(
                "memory.approved" if approve else "memory.rejected", lambda: decide(memory.pending_ref)
            )
            if approve:
                memory.live = memory.pending
                memory.approved.append(memory.live)
            memory.pending = None

    @rule(number=PICK, back=st.booleans())
    def edit_or_roll_back(self, number, back):
        if memory := self.pick(number, lambda memory: memory.live and not memory.pending and memory.usable):
            if back and len(memory.approved) > 1:
                text = memory.approved[-2]
                self.logged("memory.rolled_back", lambda: self.desk.rollback(memory.id))
            else:
                text = self.text()
                self.logged("memory.edited", lambda: self.desk.edit(memory.id, text))
            memory.live = text
            memory.texts.append(text)
            memory.approved.append(text)

    @rule(number=PICK, days=st.sampled_from([0, 1]))
    def expire(self, number, days):
        if memory := self.pick(number, lambda memory: memory.live):
            action = "memory.expiry_set" if days else "memory.expired"
            self.logged(action, lambda: self.desk.expire(memory.id, at=f"{days}d"))
            memory.expires_in = days

    @rule(number=PICK)
    def quarantine_or_release(self, number):
        if memory := self.pick(number, lambda memory: memory.live or memory.pending):
            (self.desk.release if memory.quarantined else self.desk.quarantine)(memory.id)
            memory.quarantined = not memory.quarantined

    @rule(number=PICK)
    def snooze(self, number):
        if memory := self.pick(number, lambda memory: memory.pending):
            self.logged("memory.snoozed", lambda: self.desk.snooze(memory.pending_ref))
            memory.snoozed = True

    @rule()
    def approve_the_inbox(self):
        self.desk.decide("approve", [memory.ref for memory in self.desk.inbox()], include_flagged=True)
        for memory in self.memories.values():
            if memory.pending and memory.usable and not memory.snoozed:
                memory.live, memory.pending = memory.pending, None
                memory.approved.append(memory.live)

    @rule(number=PICK)
    def merge(self, number):
        if kept := self.pick(number, lambda m: m.live and m.usable and not (m.pending or m.is_note)):
            with self.run(kept.subject) as run:
                twin = run.propose(text := self.text())
            self.desk.merge([kept.id, twin.ref])
            self.memories[twin.id] = Expected(twin.id, kept.subject, run.id, [text])

    @rule(acts=st.lists(st.tuples(st.sampled_from(UNDONE), PICK), min_size=1, max_size=3))
    def act_and_undo(self, acts):
        """The model stays as it is, so the invariant and the next answer check the undoing."""
        done = 0
        for act, number in acts:
            if memory := self.pick(number):
                with suppress(ConflictError, InputError):
                    getattr(self.desk, act)(memory.pending_ref if memory.pending else memory.id)
                    done += 1
        for _ in range(done):
            self.desk.undo()

    @rule()
    def scan_and_sweep(self):
        self.desk.scan()
        self.desk.sweep()
        self.forget({m.id for m in self.memories.values() if m.is_session and m.expired})

    def with_derived(self, ids):
        while more := {m.id for m in self.memories.values() if m.parents & ids} - ids:
            ids = ids | more
        return ids

    def forget(self, reached):
        held = self.with_derived({memory.id for memory in self.memories.values() if memory.held})
        gone = [self.memories.pop(found) for found in reached - held]
        for survivor in self.memories.values():  # provenance runs on through what was erased
            survivor.parents |= {p for m in gone if m.id in survivor.parents for p in m.parents}
        self.erased |= {text for m in gone for text in m.texts}
        self.erased -= {text for m in self.memories.values() for text in m.texts}
        return gone

    @rule()
    def a_day_passes(self):
        self.clock.advance(days=1)
        for memory in self.memories.values():
            memory.snoozed = False
            memory.expires_in = None if memory.expires_in is None else memory.expires_in - 1

    @rule(number=PICK)
    def hold_or_release(self, number):
        if memory := self.pick(number):
            if memory.held:
                self.desk.release_hold(memory.held)
            memory.held = None if memory.held else self.desk.hold(memory=memory.id, reason="Dispute").id

    @rule(subject=SUBJECTS)
    def answer(self, subject):
        """Promises 1 and 5: only what was approved is recalled, and `why` names exactly that."""
        with self.run(subject) as run:
            hits = run.recall("fact", limit=100)
            output = run.output("Noted.")
        expected = {
            (m.id, m.live) for m in self.memories.values() if m.subject == subject and m.live and m.usable
        }
        assert (
            {(hit.id, hit.text) for hit in hits}
            == {(m.id, m.text) for m in self.desk.why(output.id).memories}
            == expected
        )

    @rule(number=PICK, whole_subject=st.booleans())
    def erase(self, number, whole_subject):
        if (memory := self.pick(number)) is None:
            with pytest.raises(NotFoundError):
                self.desk.erase(subject="nobody")
            return
        self.backups.append(
            Path(self.desk.backup(self.folder / f"backup{len(self.backups)}").data, "memdesk.db")
        )
        late = self.run(memory.subject)
        target = {"subject": memory.subject} if whole_subject else {"memory": memory.id}
        receipt = self.desk.erase(**target, decisions={"all": "keep: Not a copy"})

        reached = {
            m.id
            for m in self.memories.values()
            if m is memory or (whole_subject and m.subject == memory.subject)
        }
        reached = self.with_derived(reached)
        gone = self.forget(reached)
        assert verify_receipt(receipt.to_json(), self.desk.pubkey())["counts"]["memories"]["erased"] == len(
            gone
        )
        assert receipt.status == ("complete" if len(gone) == len(reached) else "partial")
        if whole_subject:
            with pytest.raises(RefusedError):
                late.propose("Late")

    @precondition(lambda self: self.words > 2)
    @rule(how=st.sampled_from(["restart", "restore", "export"]))
    def carry_on_from_disk(self, how):
        if how == "export":
            self.desk.export(self.folder / "all.jsonl")
            assert self.desk.import_(self.folder / "all.jsonl").new == 0
        backup = how == "restore" and self.desk.backup(tempfile.mkdtemp(dir=self.folder)).data
        self.desk.close()
        if backup:
            restore(self.home, backup)
        self.desk = Desk(open_store(self.home, self.clock))

    @invariant()
    def what_was_saved_is_found_and_what_was_erased_is_not(self):
        """Promises 3 and 4."""
        listed = self.desk.list()
        assert {m.id for m in listed} == {m.id for m in self.desk.search("fact")} == self.memories.keys()
        assert {(m.id, m.text) for m in self.desk.inbox()} == {
            (m.id, m.pending) for m in self.memories.values() if m.pending and m.usable and not m.snoozed
        }
        if self.erased:
            shown = everything(self.desk)
            assert [text for text in self.erased if text in shown] == []


def play(machine, histories):
    print(f"To replay this: make promises SEEDS={SEED}")
    run_state_machine_as_test(
        seed(SEED)(machine), settings=settings(max_examples=histories, stateful_step_count=25)
    )


@pytest.mark.sqlite
def test_the_promises_hold():
    play(Promises, histories=15)


@pytest.mark.postgres
def test_the_promises_hold_on_postgres(postgres):
    class OnPostgres(Promises):
        def new_home(self):
            postgres.reset()
            return Home.locate()

    play(OnPostgres, histories=5)
