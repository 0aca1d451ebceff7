"""Several processes on one store in PostgreSQL, and what its dumps hold."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from memdesk import Desk, StorageError, verify_receipt
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.tables import EventRow, MemoryRow, Table
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.records import MemoryContent
from tests.support import ALICE, BOB, everything, propose, python, readable_with_any_key, recalled, remember

pytestmark = pytest.mark.postgres

SERVE = """
import os, sys
from memdesk_console.cli import main
os.environ["MEMDESK_HOME"] = sys.argv[1]
sys.argv = ["memdesk", "serve", "--port", "0"]
main()
"""


@contextmanager
def serving(folder):
    with python(SERVE, folder) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_an_erasure_on_one_server_holds_at_once_on_the_other(desk, tmp_path):
    token = desk.create_token("ravi", "admin").token
    with serving(tmp_path / "one") as first, serving(tmp_path / "two") as second:
        urls = [server.stdout.readline().split()[-1].partition("/sign-in")[0] for server in (first, second)]
        with (
            Desk(urls[0], token=token) as one,
            Desk(urls[1], token=token) as two,
            ThreadPoolExecutor() as pool,
        ):
            writes = [pool.submit(remember, via, f"Likes tea {n}") for n in range(3) for via in (one, two)]
            assert set(recalled(two, "tea")) <= {write.result().text for write in writes}
            assert len(recalled(two, "tea")) == len(two.search("tea")) == 6

            receipt = one.erase(subject=ALICE)
            assert (two.search("tea"), two.list(), recalled(two, "tea")) == ([], [], [])
            assert two.receipts() == [receipt]
            verify_receipt(receipt.to_json(), two.pubkey())
            assert one.verify().checkpoint == two.verify().checkpoint
    assert list(tmp_path.iterdir()) == []


def test_a_dump_from_before_an_erasure_yields_nothing(desk, home, postgres, tmp_path):
    remember(desk, "Is allergic to bergamot", evidence="No Earl Grey")
    remember(desk, "Rides a unicycle", BOB)
    dump = postgres.dump("data")
    assert "bergamot" in readable_with_any_key(home / "data" / "memdesk.db", home / "keys")
    desk.erase(subject=ALICE)
    desk.close()

    postgres.sql("postgres", "CHECKPOINT")
    stored = [dump.read_bytes(), *(path.read_bytes() for path in postgres.files_of("data", "keys"))]
    words = [
        form for word in (b"bergamot", b"unicycle", ALICE.encode()) for form in (word, word.hex().encode())
    ]
    assert [word for word in words if any(word in content for content in stored)] == []

    postgres.load("data", dump)
    recovered = readable_with_any_key(home / "data" / "memdesk.db", home / "keys")
    assert [word for word in ("bergamot", "Earl", ALICE, "unicycle") if word in recovered] == ["unicycle"]
    with Desk() as old:
        assert "older than its keys" in old.warning
        assert ([memory.text for memory in old.list()], ALICE in everything(old)) == (
            ["Rides a unicycle"],
            False,
        )
        with pytest.raises(StorageError, match="memdesk restore"):
            propose(old, "Likes running", BOB)
    assert Desk.restore().erased_again > 0
    with Desk() as restored:
        assert len(restored.receipts(subject=ALICE)) == 1
        restored.verify()


def test_a_reader_keeps_its_snapshot_but_not_the_keys_that_another_process_destroys(desk, store):
    tea = remember(desk, "Likes tea")
    with store.reading("default") as tx, Desk() as other:
        assert tx.read(MemoryContent, tea.ref).text == "Likes tea"
        remember(other, "Rides a unicycle", BOB)
        other.erase(subject=ALICE)
        tx.forget()
        assert [row.state for row in tx.where(MemoryRow)] == ["active"]
        assert not tx.is_readable(tea.ref)


def test_many_records_cost_few_trips_for_their_keys(desk, monkeypatch):
    for number in range(20):
        propose(desk, f"Fact {number}")
    monkeypatch.setattr("memdesk_store.storage.keys.database.LEASE_SECONDS", 3600)
    monkeypatch.setattr("memdesk_store.storage.keys.database._NEIGHBOURS", 1)
    with closing(open_store(Home.locate())) as store:
        trips, fetch = [], store.keys._fetch
        monkeypatch.setattr(store.keys, "_fetch", lambda slots: (trips.append(slots), fetch(slots)))
        assert len(Desk(store).search("fact")) == 20
    assert 0 < len(trips) < 10


def test_a_scan_is_fetched_as_it_is_read_and_cannot_outlive_its_transaction(desk, store):
    remember(desk, "Likes tea")
    cursors = "SELECT count(*) FROM pg_cursors WHERE name <> ''"
    with store.reading("default") as tx:
        abandoned = tx.stream(EventRow)
        next(abandoned)
        assert tx.connection.exec_driver_sql(cursors).scalar() == 1
    with store.reading("default") as tx:
        tx.position()
        abandoned.close()
        assert tx.connection.exec_driver_sql(cursors).scalar() == 0


def test_ids_sort_by_their_bytes_whatever_the_databases_language(store, postgres):
    assert postgres.sql("data", "SELECT 'maa' BETWEEN 'ma' AND 'maz'") == [(False,)]
    for table in Table.metadata.tables.values():
        if table.name == "sealed" or "created_seq" in table.c:
            as_id = f"coalesce((SELECT id FROM {table.name} LIMIT 0), 'maa')"
            assert postgres.sql("data", f"SELECT {as_id} BETWEEN 'ma' AND 'maz'") == [(True,)]


def test_a_folder_given_in_code_is_a_store_of_its_own(desk, tmp_path):
    remember(desk, "Likes tea")
    with Desk(tmp_path) as other:
        assert other.list() == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "keys"]
