"""Threads work one after another, and none waits for long."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from memdesk_store.recall.recall import recall
from memdesk_store.storage.host import turnstile
from memdesk_store.storage.host.turnstile import Turnstile
from memdesk_store.storage.store import DEFAULT_TENANT
from memdesk_store.storage.together import recording_together
from tests.support import ALICE, remember

NEVER = 600


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(turnstile, "LONGEST_TURN", NEVER)
    monkeypatch.setattr(turnstile, "LONGEST_WAIT", NEVER)


def test_turns_do_not_overlap(patient):
    gate, seen = Turnstile(), []

    def work(number):
        with gate.turn():
            seen.append(number)
            Event().wait(0.001)
            seen.append(number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(40)))
    assert (seen[::2], sorted(seen[::2])) == (seen[1::2], list(range(40)))


def test_a_turn_that_fails_is_over(patient):
    gate = Turnstile()
    with pytest.raises(ValueError, match="first"), gate.turn():
        raise ValueError("first")
    with pytest.raises(ValueError, match="second"), gate.turn():
        raise ValueError("second")


def test_a_preparation_that_hangs_holds_up_no_agent(desk, store):
    def turn():
        with desk.run(subject=ALICE) as run:
            run.recall("tea")
            return run.propose("Likes tea").state

    with ThreadPoolExecutor(1) as pool, store.preparing(DEFAULT_TENANT):
        assert pool.submit(turn).result(NEVER) == "pending"


def test_a_recall_within_a_write_does_not_wait_for_that_write(patient, desk):
    memory, run = remember(desk, "Likes tea"), desk.run(subject=ALICE)
    with recording_together(desk._call.caller) as together:
        assert [hit.id for hit in recall(together, run.id, "tea")] == [memory.id]
