"""What can go wrong between a store and its PostgreSQL server."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from memdesk import Desk, StorageError
from memdesk_store.storage.host import postgres as driver
from memdesk_store.storage.store import Store
from tests.support import ALICE, BOB, everything, propose, recalled, remember

pytestmark = [pytest.mark.postgres, pytest.mark.durable]


def texts(desk):
    return {memory.text for memory in desk.list()}


def before(monkeypatch, owner, name, act, call=1):
    """Do something just ahead of one call of a method."""
    original, calls = getattr(owner, name), iter(range(1, 10**6))

    def watched(*arguments, **options):
        if next(calls) == call:
            act()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, watched)


def test_a_server_that_crashes_mid_write_loses_nothing_acknowledged_and_writers_carry_on(desk, postgres):
    saved, refused, stop = [], [], Event()

    def write(name):
        while not stop.is_set():
            try:
                saved.append(propose(desk, f"Fact {len(saved)}", name).id)
            except StorageError as error:
                refused.append(error)
                stop.wait(0.05)

    def wait_for_more(outcomes):
        enough = len(outcomes) + 4
        while len(outcomes) < enough and not any(writer.done() for writer in writers):
            time.sleep(0.01)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in (ALICE, BOB)]
        try:
            for _ in range(2):
                wait_for_more(saved)
                postgres.crash()
                wait_for_more(refused)
                postgres.start()
            wait_for_more(saved)
        finally:
            stop.set()
    assert [writer.exception() for writer in writers] == [None, None]
    assert refused
    assert set(saved) <= {memory.id for memory in desk.list()}
    desk.verify()


def test_what_was_acknowledged_is_in_the_log_though_the_servers_default_is_not_to_wait(desk, postgres):
    remember(desk, "Likes tea")
    remember(desk, "Rides a tandem", BOB)
    receipt = desk.erase(subject=ALICE)
    remember(desk, "Plays the oboe", BOB)
    postgres.crash()
    postgres.start()
    assert (texts(desk), desk.receipts()) == ({"Rides a tandem", "Plays the oboe"}, [receipt])
    desk.verify()


def test_a_crash_just_after_a_restore_leaves_the_store_writable(desk, postgres, tmp_path):
    remember(desk, "Likes tea")
    desk.backup(tmp_path / "backup")
    Desk.restore(tmp_path / "backup")
    postgres.crash()
    postgres.start()
    remember(desk, "Likes coffee")
    assert texts(desk) == {"Likes tea", "Likes coffee"}


def test_keys_are_committed_before_their_data_and_destroyed_before_the_receipt(desk, postgres, monkeypatch):
    seen, commit = [], Store._commit

    def watched(store, tx, *arguments, **options):
        [counts] = postgres.sql(  # as another connection sees them, so committed
            "keys",
            "SELECT count(*), count(*) - count(wrapped), "
            "(SELECT count(*) FROM key_journals WHERE journal = 'erasures') FROM key_slots",
        )
        assert tx.connection.exec_driver_sql("SELECT max(slot) FROM sealed").scalar() < counts[0]
        assert tx.connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"
        with store.keys.changing() as connection:
            assert connection.execute("SHOW synchronous_commit").fetchone() == ("on",)
        seen.append(counts[1:])
        commit(store, tx, *arguments, **options)

    monkeypatch.setattr(Store, "_commit", watched)
    for number in range(4):
        propose(desk, f"Fact {number}")
    receipt = desk.erase(subject=ALICE)
    assert seen[-2:] == [(0, 0), (receipt.keys_destroyed, 1)]


@pytest.mark.parametrize("database", ["keys", "data"])
def test_a_writer_that_loses_one_connection_saves_nothing(desk, postgres, monkeypatch, database):
    run = desk.run(subject=ALICE)
    before(monkeypatch, Store, "_commit", lambda: postgres.disconnect(database))
    with pytest.raises(StorageError, match=f"/{database}"):
        run.propose("Likes tea")
    run.propose("Likes coffee")
    assert texts(desk) == {"Likes coffee"}
    desk.verify()


def test_a_lock_lost_just_before_a_commit_still_leaves_one_linear_log(desk, store, postgres, monkeypatch):
    waiting = (
        "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = 'data' AND NOT granted"
    )
    run, rivals = desk.run(subject=ALICE), []

    def let_a_rival_in():
        postgres.disconnect("keys")
        rivals.append(pool.submit(propose, other, "Rides a tandem", BOB))
        while not (postgres.sql("data", waiting) or rivals[0].done()):
            time.sleep(0.01)

    with Desk() as other, ThreadPoolExecutor() as pool:
        before(monkeypatch, store.engine.dialect, "do_commit", let_a_rival_in)
        run.propose("Likes tea")
        rivals[0].result()
    assert texts(desk) == {"Likes tea", "Rides a tandem"}
    desk.verify()


def test_an_erasure_that_loses_the_key_database_stays_hidden_and_is_finished_later(
    desk, store, postgres, monkeypatch
):
    remember(desk, "Likes tea")
    store.retry.stop()  # so that it is left to the next process
    before(monkeypatch, store.keys, "destroy", lambda: postgres.disconnect("keys"))
    with pytest.raises(StorageError):
        desk.erase(subject=ALICE)
    assert ("tea" in everything(desk), desk.receipts()) == (False, [])
    with Desk() as reopened:
        assert [receipt.status for receipt in reopened.receipts(subject=ALICE)] == ["complete"]
        reopened.verify()


@pytest.mark.parametrize("database", ["keys", "data"])
def test_a_read_only_database_can_be_read_and_refuses_writes(desk, postgres, database):
    remember(desk, "Likes tea")
    postgres.sql("postgres", f"ALTER DATABASE {database} SET default_transaction_read_only = on")
    try:
        with Desk() as reader:
            assert texts(reader) == {"Likes tea"}
            with pytest.raises(StorageError, match="read-only"):
                remember(reader, "Likes coffee")
    finally:
        postgres.sql("postgres", f"ALTER DATABASE {database} RESET ALL")
    assert recalled(desk, "likes") == ["Likes tea"]
    desk.verify()


@pytest.mark.parametrize("databases", [["keys"], ["data"], ["keys", "data"]], ids="+".join)
def test_writes_work_again_after_a_time_of_being_read_only(desk, store, postgres, databases):
    remember(desk, "Likes tea")
    try:
        for name in databases:
            postgres.sql("postgres", f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        postgres.disconnect(*databases)
        with pytest.raises(StorageError, match="read-only"):
            remember(desk, "Likes coffee")
        assert (texts(desk), store.is_read_only()) == ({"Likes tea"}, True)
    finally:
        postgres.sql("postgres", *(f"ALTER DATABASE {name} RESET ALL" for name in databases))
    remember(desk, "Likes cocoa")
    assert (texts(desk), store.is_read_only()) == ({"Likes tea", "Likes cocoa"}, False)


@pytest.mark.parametrize("database", ["keys", "data"])
def test_a_connection_that_refuses_a_write_is_dropped_though_it_was_not_reported_read_only(
    desk, store, postgres, monkeypatch, database
):
    monkeypatch.setattr(driver, "is_read_only", lambda _connection: False)  # as before PostgreSQL 14
    postgres.sql("postgres", f"ALTER DATABASE {database} SET default_transaction_read_only = on")
    try:
        postgres.disconnect(database)
        with pytest.raises(StorageError, match="read-only"):
            remember(desk, "Likes coffee")
    finally:
        postgres.sql("postgres", f"ALTER DATABASE {database} RESET ALL")
    assert remember(desk, "Likes cocoa").state == "active"


def test_a_session_that_has_lost_its_prepared_statements_is_put_down_to_the_pooler(store):
    with store.reading("default") as tx:
        connection = tx.connection.connection.driver_connection
        connection.execute("SELECT 1", prepare=True)
        connection.pgconn.exec_(b"DEALLOCATE ALL")  # unseen by the driver, as when the session is swapped
        with (
            pytest.raises(StorageError, match="PgBouncer in transaction mode"),
            driver.errors(store.home.database),
        ):
            connection.execute("SELECT 1", prepare=True)
