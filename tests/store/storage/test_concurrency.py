import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event, current_thread, main_thread
from types import SimpleNamespace

import pytest

from memdesk import ConflictError, Desk, RefusedError, StorageError
from memdesk_store.storage.host import lock
from tests.support import ALICE, propose, python, recalled, remember

WRITER = """
import sys
from memdesk import Desk
print("ready", flush=True)
sys.stdin.read()
with Desk() as desk, desk.run(sys.argv[1], subject="alice@example.com") as run:
    run.propose("Delivered to every writer", idempotency_key="shared")
    for number in range(10):
        print(run.propose(f"Fact {number} from {sys.argv[1]}").id)
"""


@pytest.mark.slow
def test_eight_processes_create_one_store_and_lose_no_write():
    writers = [python(WRITER, f"writer-{number}") for number in range(8)]
    assert [writer.stdout.readline() for writer in writers] == ["ready\n"] * 8
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda writer: writer.communicate(""), writers))

    assert [errors for _, errors in results] == [""] * 8
    acknowledged = {memory for printed, _ in results for memory in printed.split()}
    with Desk() as desk:
        stored = {memory.id for memory in desk.inbox()}
        assert (len(acknowledged), len(stored), acknowledged < stored) == (80, 81, True)
        assert desk.verify()


def test_twenty_parallel_tool_calls_share_one_run(desk):
    def call(number):
        run.note(f"Finding number{number}")
        return [hit.text for hit in run.recall(f"number{number}")]

    with desk.run("ticket", subject=ALICE) as run, ThreadPoolExecutor(20) as pool:
        assert list(pool.map(call, range(20))) == [[f"Finding number{number}"] for number in range(20)]
    assert desk.verify()


def test_of_two_reviewers_deciding_at_once_one_sees_a_conflict(desk):
    memory = propose(desk, "Likes tea")
    with Desk(actor="other") as other, ThreadPoolExecutor(2) as pool:
        outcomes = [pool.submit(decide, memory.ref) for decide in (desk.approve, other.reject)]
    assert {type(outcome.exception()) for outcome in outcomes} == {type(None), ConflictError}


def test_a_warm_index_follows_another_connection(desk):
    assert recalled(desk, "tea") == desk.search("tea") == []
    with Desk() as other:
        memory = remember(other, "Likes tea")
        assert recalled(desk, "tea") == [found.text for found in desk.search("tea")] == ["Likes tea"]
        other.edit(memory.id, "Likes coffee")
        assert (recalled(desk, "tea"), recalled(desk, "coffee")) == ([], ["Likes coffee"])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_takes_no_key_from_its_parent(desk):
    propose(desk, "Before the fork")
    if (child := os.fork()) == 0:
        try:
            propose(desk, "From the child", "child")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    propose(desk, "From the parent", "parent")
    desk.erase(subject="child")
    assert [memory.text for memory in desk.inbox()] == ["Before the fork", "From the parent"]


@pytest.mark.sqlite  # PostgreSQL queues for its own locks
def test_a_writer_that_asks_again_does_not_overtake_one_that_waits(tmp_path, monkeypatch):
    waiting, overtaking, turns = Event(), Event(), []

    def pause(_seconds):
        """The waiting writer sleeps until the eager one has either queued behind it or overtaken it."""
        if current_thread() is main_thread():
            overtaking.set()
        else:
            waiting.set()
            overtaking.wait(60)

    def write(own_lock, name):
        with own_lock.held():
            turns.append(name)
        overtaking.set()

    monkeypatch.setattr(lock, "time", SimpleNamespace(sleep=pause, monotonic=time.monotonic))
    with (
        closing(lock.WriteLock(tmp_path)) as eager,
        closing(lock.WriteLock(tmp_path)) as patient,
        ThreadPoolExecutor() as pool,
    ):
        with eager.held():
            pool.submit(write, patient, "patient")
            assert waiting.wait(60)
        write(eager, "eager")
    assert turns == ["patient", "eager"]


def test_a_writer_gives_up_on_a_lock_that_is_never_released(store, monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0)
    with Desk() as other, store.locked(), pytest.raises(StorageError, match="Nothing was saved"):
        other.run("ticket")


def test_a_thread_gives_up_behind_another_thread_too(desk, store, monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0.01)
    with ThreadPoolExecutor() as pool, store.locked():
        assert "Nothing was saved" in str(pool.submit(desk.run, "ticket").exception(timeout=60))
    assert (desk.runs(), store.waiting_writers) == ([], 0)


def test_what_a_writer_has_looked_up_is_dropped_when_another_writes(desk):
    with desk.run(subject="alice@example.com") as run, Desk() as other:
        run.propose("Likes tea")
        other.apply_policy('[[rule]]\nname = "none"\naction = "reject"')
        assert run.propose("Likes jazz").state == "rejected"
        desk.apply_policy("")
        assert run.propose("Owns a kayak").state == "pending"
        other.erase(subject="alice@example.com")
        with pytest.raises(RefusedError):
            run.propose("Likes rain")
