"""Faults that both engines must survive. Those of SQLite's own files are in test_opening.py."""

import json
import sys

import pytest

from memdesk import Desk, StorageError, verify_receipt
from tests.support import ALICE, BOB, everything, python, recalled, remember, write_jsonl

pytestmark = pytest.mark.durable
linux = pytest.mark.skipif(sys.platform != "linux", reason="forks its workers, or limits their files")


def in_a_new_process(code, *arguments):
    process = python(f"import json, pathlib, sys\n{code}", *arguments)
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    return json.loads(printed)


@linux
@pytest.mark.slow
def test_kills_during_writes_imports_erasures_and_backups_lose_and_revive_nothing(tmp_path):
    totals = in_a_new_process(
        "from tests.store.storage.faults.kills import Ordeal\n"
        "print(json.dumps(Ordeal(pathlib.Path(sys.argv[1]), seed=1).run(24)))",
        tmp_path,
    )
    assert totals["kills"] >= 24  # and the ordeal has checked the store


@linux
@pytest.mark.slow
def test_of_eight_writers_among_readers_none_loses_a_write():
    """How evenly they take turns depends on the machine's load, so only the soak test asserts that."""
    counts = in_a_new_process("from tests.store.storage.faults.crowd import crowd\nprint(crowd(20))")
    assert (len(counts), max(counts)) == (8, 20)


BACK_UP_WITH_NO_ROOM = """
import resource, signal
from memdesk import Desk, StorageError
desk = Desk()
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
try:
    desk.backup(sys.argv[1])
except StorageError as error:
    print(json.dumps(str(error)))
"""


@linux
@pytest.mark.slow
def test_a_backup_with_no_room_fails_loudly_and_leaves_no_copy(desk, tmp_path):
    remember(desk, "Likes tea")
    assert str(tmp_path) in in_a_new_process(BACK_UP_WITH_NO_ROOM, tmp_path)
    assert (list(tmp_path.glob("*.db")), desk.log(action="backup")) == ([], [])


@pytest.mark.parametrize("days", [-400, 400])
def test_a_clock_that_jumps_changes_no_order_and_undoes_no_erasure(desk, clock, tmp_path, days):
    source = write_jsonl(tmp_path / "old.jsonl", {"text": "Keeps bees", "subject": ALICE})
    desk.import_(source, approve=True)
    tandem = remember(desk, "Rides a tandem", BOB)
    clock.advance(days=days)
    desk.edit(tandem.id, "Rides a unicycle")
    receipt = desk.erase(subject=ALICE)
    clock.advance(days=-2 * days)
    remember(desk, "Plays the oboe", BOB)
    desk.import_(source, approve=True)
    clock.advance(days=days)

    assert [memory.text for memory in desk.list()] == ["Plays the oboe", "Rides a unicycle"]
    assert (recalled(desk, "rides", BOB), "bees" in everything(desk)) == (["Rides a unicycle"], False)
    verify_receipt(receipt.to_json(), desk.pubkey())
    desk.verify()


def test_a_later_erasure_under_an_earlier_clock_does_not_shorten_the_cut_off(desk, clock, tmp_path):
    written = clock().isoformat()
    for _ in range(2):
        remember(desk, "Likes tea")
        desk.erase(subject=ALICE)
        clock.advance(days=-400)
    desk.import_(
        write_jsonl(tmp_path / "old.jsonl", {"text": "Bees", "subject": ALICE, "created_at": written})
    )
    assert desk.list() == []


@pytest.fixture
def key_file(home, engine, monkeypatch):
    """A used store whose keys are in a folder, on either engine."""
    monkeypatch.delenv("MEMDESK_KEYS", raising=False)
    with Desk() as desk:
        remember(desk, "Likes tea")
        remember(desk, "Rides a tandem", BOB)
    return home / "keys" / "slots"


@pytest.mark.parametrize("tail", [b"half a key", bytes(100)], ids=["cut short", "never written"])
def test_a_batch_of_keys_that_a_power_cut_tore_does_no_harm(key_file, tail):
    key_file.write_bytes(key_file.read_bytes() + tail)
    with Desk() as desk:
        remember(desk, "Likes coffee")
        assert desk.erase(subject=BOB).status == "complete"
        assert sorted(recalled(desk, "likes")) == ["Likes coffee", "Likes tea"]
        desk.verify()


@pytest.mark.parametrize("damage", [lambda keys: keys[:-45], lambda keys: keys[:64] + bytes(len(keys) - 64)])
def test_a_torn_key_file_is_an_error_that_a_key_backup_mends(key_file, tmp_path, damage):
    with Desk() as desk:
        desk.backup(keys=tmp_path / "keys")
        desk.erase(subject=BOB)
        desk.backup(keys=tmp_path / "newest")
    key_file.write_bytes(damage(key_file.read_bytes()))
    with pytest.raises(StorageError, match="copy"), Desk() as desk:
        desk.list()
    Desk.restore(keys=tmp_path / "newest")
    Desk.restore(keys=tmp_path / "keys")
    with Desk() as desk:
        assert [memory.text for memory in desk.list()] == ["Likes tea"]
        desk.verify()
