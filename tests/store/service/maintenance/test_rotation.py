import secrets

import pytest

from memdesk import Desk, InputError, StorageError
from memdesk_store.storage.keys.master import MasterKeys
from memdesk_store.storage.store import Store
from tests.console.cli.harness import as_json, refusal
from tests.support import ALICE, BOB, recalled, remember

pytestmark = pytest.mark.postgres

OLD, NEW = secrets.token_hex(32), secrets.token_hex(32)


@pytest.fixture(autouse=True)
def master(home, tmp_path, monkeypatch):
    file = tmp_path / "master"
    file.write_text(f"\ufeff{OLD}\r\n", encoding="utf-8")
    monkeypatch.delenv("MEMDESK_MASTER_KEY")
    monkeypatch.setenv("MEMDESK_MASTER_KEY_FILE", str(file))
    return file


def test_a_destroyed_key_lingers_on_disk_until_rotation_makes_it_useless(desk, postgres, master):
    remember(desk, "Likes tea")
    remember(desk, "Rides a tandem", BOB)
    wrapped = dict(postgres.sql("keys", "SELECT number, wrapped FROM key_slots"))
    receipt = desk.erase(subject=ALICE)
    [(slot,), *_] = postgres.sql("keys", "SELECT number FROM key_slots WHERE wrapped IS NULL")
    postgres.sql("keys", "CHECKPOINT")
    on_disk = b"".join(path.read_bytes() for path in postgres.files_of("keys"))
    assert wrapped[slot] in on_disk
    assert MasterKeys().unwrap(slot, wrapped[slot]) not in on_disk
    assert receipt.guarantee["kind"] == "after_rotation"
    assert receipt.guarantee["master_key"] in receipt.not_covered[0]

    master.write_text(f"{OLD}\n{NEW}\n")
    rotated = as_json("rotate-key")
    master.write_text(NEW)
    assert desk.log(action="keys.rotated")[0].detail == rotated
    assert rotated["retired"] == receipt.guarantee["master_key"]
    with pytest.raises(StorageError, match="does not hold"):
        MasterKeys().unwrap(slot, wrapped[slot])

    remember(desk, "Rides a unicycle", BOB)  # a process that was open all along
    with Desk() as reopened:
        assert len(recalled(reopened, "rides", BOB)) == 2
        reopened.verify()
        assert reopened.erase(subject=BOB).guarantee["master_key"] == rotated["master_key"]


def test_the_file_is_found_again_after_the_process_changes_its_folder(master, monkeypatch):
    monkeypatch.chdir(master.parent)
    monkeypatch.setenv("MEMDESK_MASTER_KEY_FILE", master.name)
    with Desk() as desk:
        monkeypatch.chdir("..")
        master.write_text(f"{OLD} {NEW}")
        assert desk.rotate_key().master_key == desk.log(action="keys.rotated")[0].detail["master_key"]


def test_a_master_key_is_never_used_twice(desk, master):
    assert "used already" in refusal("rotate-key")
    master.write_text(f"{OLD} {NEW}")
    desk.rotate_key()
    master.write_text(f"{NEW} {OLD}")
    assert "used already" in refusal("rotate-key")


def test_a_rotation_that_missed_its_event_is_logged_by_the_next_try(desk, master, monkeypatch):
    master.write_text(f"{OLD} {NEW}")
    with monkeypatch.context() as patch:
        patch.setattr(Store, "_commit", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.rotate_key()
    master.write_text(NEW)
    assert [vars(desk.rotate_key())] == [event.detail for event in desk.log(action="keys.rotated")]


def test_a_rotation_after_a_restore_from_before_the_last_one_does_rotate(desk, master, tmp_path):
    remember(desk, "Likes tea")
    desk.backup(tmp_path / "before")
    master.write_text(f"{OLD} {NEW}")
    first = desk.rotate_key()
    Desk.restore(tmp_path / "before")
    newest = secrets.token_hex(32)
    master.write_text(f"{NEW} {newest}")
    second = desk.rotate_key()
    master.write_text(newest)
    with Desk() as reopened:
        assert recalled(reopened, "tea") == ["Likes tea"]
        assert [event.detail for event in reopened.log(action="keys.rotated")] == [vars(second), vars(first)]


def test_keys_in_a_folder_are_overwritten_and_have_no_master_key(monkeypatch):
    monkeypatch.delenv("MEMDESK_KEYS")
    with Desk() as desk:
        remember(desk, "Likes tea")
        assert desk.erase(subject=ALICE).guarantee == {"kind": "overwritten", "master_key": None}
        with pytest.raises(InputError, match="in a folder"):
            desk.rotate_key()
