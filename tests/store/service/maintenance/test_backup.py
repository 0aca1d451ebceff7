import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from memdesk import Desk, InputError, RefusedError, StorageError, VerificationError, verify_receipt
from memdesk_store.storage.host import files
from tests.support import ALICE, BOB, everything, readable_with_any_key, recalled, remember


@pytest.fixture(autouse=True)
def _customers(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    remember(desk, "Is allergic to bergamot")
    remember(desk, "Rides a tandem", BOB)


def texts(desk):
    return sorted(memory.text for memory in desk.list())


def test_a_backup_taken_among_writers_verifies_and_has_all_that_was_saved_before(desk, tmp_path):
    saved, writing, stop = [], Event(), Event()

    def write(writer):
        while not stop.is_set():
            saved.append(remember(desk, f"Fact {len(saved)}", f"writer-{writer}").id)
            writing.set()

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, writer) for writer in range(2)]
        try:
            assert writing.wait(60)
            before = set(saved)
            desk.backup("data", keys="keys")
        finally:
            stop.set()
    assert [writer.exception() for writer in writers] == [None, None]

    Desk.restore("data", keys="keys", assume_no_erasures=True, home=tmp_path / "new")
    with Desk(tmp_path / "new") as restored:
        restored.verify()
        assert before <= {memory.id for memory in restored.list()}


def test_keys_are_copied_only_when_asked_and_later_receipts_list_the_copy(desk, tmp_path):
    desk.backup("data")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["memdesk.db"]
    assert b"bergamot" not in (tmp_path / "data" / "memdesk.db").read_bytes()
    assert desk.erase(subject=BOB).key_backups == []
    desk.backup(keys="keys")
    assert len(desk.erase(subject=ALICE).key_backups) == len(desk.log(action="backup.keys")) == 1


@pytest.mark.parametrize(
    ("places", "cause"),
    [
        ({"data": "b", "keys": "b/keys"}, "apart"),
        ({"data": "b", "keys": "other/../b"}, "apart"),
        ({"data": ".."}, "in use"),
        ({"keys": "{home}/data/keys"}, "inside the store"),
        ({"erasures": "{home}/keys/slots"}, "inside the store"),
        ({"data": "b", "erasures": "."}, "is a folder"),
    ],
)
@pytest.mark.sqlite
def test_a_bad_place_is_refused_before_anything_is_copied(desk, home, tmp_path, places, cause):
    with pytest.raises(InputError, match=cause):
        desk.backup(**{name: path.format(home=home) for name, path in places.items()})
    assert (list(tmp_path.iterdir()), desk.log(action="backup")) == ([], [])


@pytest.mark.sqlite
def test_every_folder_that_a_backup_makes_is_synced_into_its_parent(desk, tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(files, "sync_folder", synced.append)
    desk.backup("backups/march/monday")
    assert set(synced) == {
        tmp_path / folder for folder in ("", "backups", "backups/march", "backups/march/monday")
    }


def test_a_restore_erases_again_and_keeps_the_receipt(desk):
    desk.backup("data")
    receipt = desk.erase(subject=ALICE)
    assert Desk.restore("data").erased_again > 0
    assert ALICE not in everything(desk)
    assert (texts(desk), recalled(desk, "bergamot")) == (["Rides a tandem"], [])
    [kept] = desk.receipts(subject=ALICE)
    assert kept == receipt
    verify_receipt(kept.to_json(), desk.pubkey())
    desk.verify()


def test_a_restore_starts_a_new_origin_that_names_the_old_checkpoint(desk):
    early = desk.checkpoint()
    desk.backup("data")
    remember(desk, "Plays the oboe", BOB)
    last = desk.checkpoint()
    restored = Desk.restore("data")
    assert desk.checkpoint().splitlines()[0] == restored.origin != last.splitlines()[0]
    assert desk.log(action="log.restored")[0].detail["previous"] == last
    desk.verify(checkpoint=early)
    with pytest.raises(VerificationError, match="restored from a backup"):
        desk.verify(checkpoint=last)


def test_the_replaced_data_is_set_aside_and_can_be_put_back(desk):
    desk.backup("data")
    remember(desk, "Plays the oboe", BOB)
    aside = Desk.restore("data").set_aside
    assert "Plays the oboe" not in texts(desk)
    Desk.restore(aside)
    assert "Plays the oboe" in texts(desk)
    desk.verify()


def test_holds_and_do_not_remember_that_are_newer_than_the_backup_stay_in_force(desk, store):
    other = Desk(store, tenant="other")
    tea = remember(other, "Likes tea")
    earlier = desk.hold(memory=desk.search("tandem")[0].id, reason="Audit")
    desk.backup("data")
    later = desk.hold(subject=BOB, reason="Open dispute", until="30d")
    theirs = other.hold(memory=tea.id, reason="Subpoena")
    desk.hold(memory=remember(desk, "Plays the oboe", BOB).id, reason="Not in the backup")
    for subject in (ALICE, "stranger"):
        desk.do_not_remember(subject)
    desk.erase(subject=ALICE)

    Desk.restore("data")
    assert (desk.holds(), other.holds()) == ([earlier, later], [theirs])
    for subject in (ALICE, "stranger"):
        assert not desk.runs(desk.run(subject=subject).id).recorded
    desk.verify()


def test_a_record_redacted_after_the_backup_comes_back_erased(desk):
    mention = remember(desk, f"Shares a flat with {ALICE}", BOB)
    desk.backup("data")
    desk.erase(subject=ALICE, decisions={"all": "redact"})
    Desk.restore("data")
    assert desk.show(mention.id).state == "erased"
    desk.verify()


def test_old_keys_merged_into_live_ones_bring_nothing_back(desk, home, tmp_path):
    desk.backup("data", keys="keys")
    desk.erase(subject=ALICE)
    old_data = tmp_path / "data" / "memdesk.db"
    assert "bergamot" in readable_with_any_key(old_data, tmp_path / "keys")
    Desk.restore("data", keys="keys")
    assert texts(desk) == ["Rides a tandem"]
    assert "bergamot" not in readable_with_any_key(old_data, home / "keys")


def test_with_the_keys_lost_a_restore_needs_the_list_of_erasures(desk, tmp_path):
    new = tmp_path / "new"
    desk.backup("data", keys="keys")
    desk.erase(subject=ALICE)
    desk.backup(erasures="lists/erasures.json")
    with pytest.raises(StorageError, match="--keys"):
        Desk.restore("data", home=new)
    with pytest.raises(RefusedError, match="--erasures"):
        Desk.restore("data", keys="keys", home=new)
    assert not new.exists()

    Desk.restore("data", keys="keys", erasures="lists/erasures.json", home=new)
    with Desk(new) as restored:
        remember(restored, "Plays the oboe", BOB)
        assert texts(restored) == ["Plays the oboe", "Rides a tandem"]
        restored.verify()
    assert "bergamot" not in readable_with_any_key(tmp_path / "data" / "memdesk.db", new / "keys")


def test_overriding_the_list_does_bring_the_erased_back(desk, tmp_path):
    desk.backup("data", keys="keys")
    desk.erase(subject=ALICE)
    Desk.restore("data", keys="keys", assume_no_erasures=True, home=tmp_path / "new")
    with Desk(tmp_path / "new") as restored:
        assert "Is allergic to bergamot" in texts(restored)


@pytest.mark.parametrize(
    "found", [{"keys": "newer"}, {"keys": "keys", "erasures": "list"}], ids=["keys", "list"]
)
def test_what_turns_up_after_a_restore_destroys_none_of_the_keys_made_since(
    desk, engine, tmp_path, request, found
):
    desk.backup("data", keys="keys")
    for number in range(5):
        remember(desk, f"Lost fact {number}", "carol")
    desk.erase(subject="carol")
    desk.backup(keys="newer", erasures="list")
    desk.close()
    new = tmp_path / "new" if engine == "sqlite" else None
    if not new:
        request.getfixturevalue("postgres").reset()
    Desk.restore("data", keys="keys", assume_no_erasures=True, home=new)
    with Desk(new) as restored:
        for number in range(3):
            remember(restored, f"New fact {number}", "dave")
        before = texts(restored)
        with pytest.raises(InputError, match="after an earlier restore"):
            Desk.restore(**found, home=new)
        assert texts(restored) == before


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("{")], ids=["lost", "torn"])
@pytest.mark.sqlite
def test_the_stores_identity_is_mended_from_its_own_key_backup_and_no_other(desk, home, tmp_path, damage):
    with Desk(tmp_path / "other") as other:
        remember(other, "Likes tea")
        other.erase(subject=ALICE)
        other.backup(keys="theirs")
    desk.backup(keys="keys")
    desk.close()
    damage(home / "keys" / "identity.json")
    with pytest.raises(InputError, match="not those of the store"):
        Desk.restore(keys="theirs")
    Desk.restore(keys="keys")
    with Desk() as restored:
        assert texts(restored) == ["Is allergic to bergamot", "Rides a tandem"]


@pytest.mark.parametrize("damaged", [False, True])
@pytest.mark.sqlite
def test_lost_or_damaged_data_is_restored_beside_the_live_keys(desk, home, damaged):
    desk.backup("data")
    desk.close()
    shutil.rmtree(home / "data")
    if damaged:
        (home / "data").mkdir()
        (home / "data" / "memdesk.db").write_bytes(b"damaged" * 1000)
    assert bool(Desk.restore("data").set_aside) == damaged
    with Desk() as restored:
        assert recalled(restored, "tandem", BOB) == ["Rides a tandem"]


def test_another_stores_backup_or_a_damaged_one_changes_nothing(desk, tmp_path):
    with Desk(tmp_path / "other") as other:
        other.backup("their-data", keys="their-keys", erasures="their-list")
    desk.backup("data", keys="keys")
    (tmp_path / "cut.db").write_bytes((tmp_path / "data" / "memdesk.db").read_bytes()[:20_000])
    before = desk.checkpoint()
    for given in (
        {"data": "their-data"},
        {"data": "cut.db"},
        {"keys": "their-keys"},
        {"keys": "keys", "erasures": "their-list"},
        {"keys": "keys", "erasures": "no-such-list"},
    ):
        with pytest.raises((InputError, StorageError)):
            Desk.restore(**given)
    assert desk.verify().checkpoint == before


def test_data_that_is_newer_than_the_keys_is_refused(desk, tmp_path):
    desk.backup(keys="keys")
    for number in range(5):
        remember(desk, f"Fact {number}", BOB)
    desk.backup("data")
    with pytest.raises(InputError, match="newer than the keys"):
        Desk.restore("data", keys="keys", assume_no_erasures=True, home=tmp_path / "new")
