"""Writes that wait behind each other go into one commit."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from memdesk import ConflictError, Desk, RefusedError, StorageError
from memdesk_store.memory import credentials, runs
from memdesk_store.memory import propose as proposing
from memdesk_store.storage import commit
from memdesk_store.storage.db import engine
from memdesk_store.storage.store import DEFAULT_TENANT, SYSTEM, Store
from tests.support import ALICE, BOB, propose, recalled, remember


@pytest.fixture
def commits(monkeypatch):
    """The size of the log at each commit."""
    sizes, real = [], Store._commit

    def counted(store, tx, *arguments, **options):
        real(store, tx, *arguments, **options)
        sizes.append(tx.seq)

    monkeypatch.setattr(Store, "_commit", counted)
    return sizes


@pytest.fixture
def queued(store):
    """Starts calls that wait for the lock in this order, then lets them go. Returns their futures."""
    with ThreadPoolExecutor(8) as pool:

        def start(*calls):
            futures = []
            with store.locked():
                for call in calls:
                    futures.append(pool.submit(call))
                    while store.waiting_writers < len(futures):
                        assert not futures[-1].done(), futures[-1].exception()
                        time.sleep(0.001)
            return futures

        yield start


def proposals(run, *texts):
    return [lambda text=text: run.propose(text) for text in texts]


def stored():
    with Desk() as other:
        assert other.verify()
        return {memory.text for memory in other.inbox()}


def test_waiting_writes_share_one_commit_and_see_each_other(desk, queued, commits):
    run = desk.run(subject=ALICE)
    commits.clear()
    made = [each.result() for each in queued(*proposals(run, "Likes tea", "Owns a kayak", "Likes tea"))]
    assert (len(commits), stored()) == (1, {"Likes tea", "Owns a kayak"})
    assert [(flag.kind, flag.other.id) for flag in made[2].flags] == [("duplicate", made[0].id)]


def test_a_write_that_waited_behind_its_tokens_revocation_is_refused(desk, store, queued):
    holder = credentials.authenticate(store, desk.create_token("leaver", "admin").token)
    started, revoked, *refused = queued(
        lambda: runs.start(holder, runs.NewRun()),
        lambda: desk.revoke_token("leaver"),
        lambda: runs.start(holder, runs.NewRun()),
        lambda: credentials.create(holder, "spare", "admin"),
    )
    assert [type(each.exception()) for each in refused] == [RefusedError, RefusedError]
    assert ([run.id for run in desk.runs()], desk.tokens()) == ([started.result()], [revoked.result()])


def test_a_commit_takes_only_so_many(desk, queued, commits, monkeypatch):
    monkeypatch.setattr(commit, "MOST_WRITES", 2)
    run = desk.run(subject=ALICE)
    for each in queued(*(lambda: run.message("Hello") for _ in range(5))):
        each.result()
    assert [size - commits[0] for size in commits[1:]] == [2, 4, 5]


@pytest.mark.parametrize("failing", range(3))
@pytest.mark.parametrize("fault", ["SELECT nothing FROM nowhere", None], ids=["in the database", "in Python"])
def test_one_that_fails_after_writing_takes_no_other_with_it(desk, queued, monkeypatch, failing, fault):
    texts, submit = ["Likes tea", "Owns a kayak", "Plays the oboe"], proposing.submit

    def failing_late(tx, run, version, idempotency):
        submit(tx, run, version, idempotency)
        if tx.cache.records[version.id].text == texts[failing]:
            tx.connection.exec_driver_sql(fault or "SELECT 1")
            raise StorageError("Too late.")

    run = desk.run(subject=ALICE)
    with monkeypatch.context() as patch:
        patch.setattr(proposing, "submit", failing_late)
        errors = [each.exception() for each in queued(*proposals(run, *texts))]
    assert [isinstance(error, StorageError) for error in errors] == [n == failing for n in range(3)]
    assert stored() == set(texts) - {texts[failing]}
    assert run.propose(texts[failing]).flags == []


def test_none_is_acknowledged_before_the_commit(desk, queued, monkeypatch):
    """Not even a repeat or a refusal, which write nothing."""
    run, arrived, go_on, real = desk.run(subject=ALICE), Event(), Event(), Store._commit

    def held_up(*arguments, **options):
        arrived.set()
        go_on.wait(60)
        real(*arguments, **options)

    monkeypatch.setattr(Store, "_commit", held_up)
    texts = "Likes tea", "Likes tea", "Likes jazz"
    futures = queued(*(lambda text=text: run.propose(text, idempotency_key="k") for text in texts))
    arrived.wait(60)
    before = [each.done() for each in futures], desk.inbox()
    go_on.set()
    assert before == ([False] * 3, [])
    assert futures[0].result().id == futures[1].result().id
    assert isinstance(futures[2].exception(), ConflictError)


@pytest.mark.parametrize("step", [(Store, "_commit"), (engine, "end_savepoint"), (engine, "set_savepoint")])
def test_all_are_told_of_a_lost_commit_and_nothing_of_it_is_remembered(desk, queued, monkeypatch, step):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    remember(desk, "Likes green tea")
    run = desk.run(subject=ALICE)
    with monkeypatch.context() as patch:
        patch.setattr(*step, full)
        calls = lambda: run.note("Tea is late"), lambda: run.recall("tea"), *proposals(run, "Likes jazz")
        errors = [each.exception() for each in queued(*calls)]
    assert all(isinstance(error, StorageError) and "No space" in str(error) for error in errors)
    assert ([hit.text for hit in run.recall("tea")], stored()) == (["Likes green tea"], set())
    assert run.propose("Likes jazz").flags == []


def test_a_failure_that_ends_the_transaction_lets_no_later_write_go_on_without_one(desk, store, queued):
    def ending_it():
        with store.writing(DEFAULT_TENANT, SYSTEM, shared=True) as tx:
            tx.connection.exec_driver_sql("ROLLBACK")  # as SQLite does after an error of the disk
            raise StorageError("The disk failed.")

    first, last = proposals(desk.run(subject=ALICE), "Likes tea", "Likes jazz")
    errors = [each.exception() for each in queued(first, ending_it, last)]
    assert all(isinstance(error, StorageError) and "Nothing was saved" in str(error) for error in errors)
    assert stored() == set()


def test_a_recall_is_ranked_again_if_a_write_ahead_of_it_changed_its_scope(desk, queued):
    memory, run = remember(desk, "Likes green tea"), desk.run(subject=ALICE)
    _, recall = queued(lambda: desk.edit(memory.id, "Likes black tea"), lambda: run.recall("tea"))
    assert [hit.text for hit in recall.result()] == ["Likes black tea"]


def test_an_erasure_comes_between_commits_and_keeps_its_place(desk, queued):
    propose(desk, "Likes tea")
    alices, bobs = desk.run(subject=ALICE), desk.run(subject=BOB)
    before, erasure, after = queued(
        *proposals(alices, "Likes jazz"),
        lambda: desk.erase(subject=ALICE),
        *proposals(bobs, "Rides a tandem"),
    )
    assert (erasure.exception(), after.exception()) == (None, None)
    assert (desk.show(before.result().id).state, stored()) == ("erased", {"Rides a tandem"})
    assert recalled(desk, "jazz") == []
