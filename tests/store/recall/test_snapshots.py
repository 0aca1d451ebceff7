"""Indexes that are kept on disk between processes."""

import shutil
from contextlib import closing

import pytest

from memdesk import Desk
from memdesk_store.core.ids import ALPHABET
from memdesk_store.recall import indexes, snapshots
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.text import search_index
from tests.support import ALICE, BOB, recalled, remember

DRINKS = ["Likes oolong", "Likes mocha", "Likes kefir"]


@pytest.fixture(autouse=True)
def small_snapshots(monkeypatch):
    monkeypatch.setattr(snapshots, "LEAST_CHANGES", 2)


@pytest.fixture
def drinks(desk):
    memories = [remember(desk, text) for text in DRINKS]
    assert len(found(desk)) == len(recalled(desk, "likes")) == 3
    return memories


@pytest.fixture
def indexed(monkeypatch):
    """The texts that are put into an index from now on."""
    texts, indexed_text = [], indexes.indexed_text
    monkeypatch.setattr(indexes, "indexed_text", lambda c: texts.append(c.text) or indexed_text(c))
    return texts


def found(desk, query="likes"):
    return sorted(memory.text for memory in desk.search(query))


def opened(files):
    """What a new process gets out of these snapshots, as one string of bytes."""
    with closing(open_store(Home.locate())) as store, store.reading("default") as tx:
        tx.caches.folder, loaded = files, []
        for file in files.iterdir():
            shelf = search_index.SearchIndex()
            shelf.deserialize = lambda data, _position: loaded.append(data)
            snapshots.load(tx, file.name, shelf)
        return b"".join(loaded)


def test_the_next_process_reads_only_what_has_changed_since(desk, drinks, indexed):
    desk.edit(drinks[0].id, "Likes sencha")
    with Desk() as later:
        assert found(later) == sorted(recalled(later, "likes")) == sorted(["Likes sencha", *DRINKS[1:]])
        assert found(later, "oolong") == []
    assert set(indexed) == {"Likes sencha"}


def test_a_loaded_index_ranks_as_a_built_one_does(desk):
    def scores(desk):
        with desk.run(subject=ALICE) as run:
            return [(hit.text, hit.parts) for hit in run.recall("colour of the car")]

    with desk.run(subject=ALICE) as run:
        for text in ("Bought a car", "Its colour is blue", "Prefers a darker colour in shoes"):
            desk.approve(run.propose(text).id)
    built = scores(desk)
    assert any(parts.nearby for _, parts in built)
    with Desk() as later:
        assert scores(later) == built


def test_a_snapshot_shows_no_words_and_is_its_owners_alone(home, drinks):
    files = home / "data" / "indexes"
    assert b"oolong" in opened(files)
    for file in files.iterdir():
        assert b"oolong" not in file.read_bytes()
        assert file.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("target", ["subject", "memory"])
def test_an_erasure_makes_every_copy_of_a_snapshot_unreadable(desk, drinks, home, tmp_path, target):
    copy = shutil.copytree(home / "data" / "indexes", tmp_path / "copy")
    wanted = {"subject": ALICE} if target == "subject" else {"memory": drinks[0].id}
    assert desk.erase(**wanted, dry_run=True).counts["index_snapshots"].found == len(list(copy.iterdir()))

    receipt = desk.erase(**wanted)
    assert receipt.counts["index_snapshots"] == {"found": 3, "erased": 3, "remaining": 0}
    assert b"oolong" not in opened(copy) + opened(home / "data" / "indexes")
    assert list((home / "data" / "indexes").iterdir()) == []
    shutil.copytree(copy, home / "data" / "indexes", dirs_exist_ok=True)
    with Desk() as later:
        assert found(later) == ([] if target == "subject" else sorted(DRINKS[1:]))


def test_a_redaction_takes_the_snapshots_with_the_old_words(desk, drinks, home, tmp_path):
    remember(desk, "Keeps bees", BOB)
    for text in (f"Likes {BOB}", "Likes cider"):
        remember(desk, text)
    assert len(recalled(desk, "likes")) == 5
    copy = shutil.copytree(home / "data" / "indexes", tmp_path / "copy")
    assert b"bob" in opened(copy)
    assert desk.erase(subject=BOB, decisions={"all": "redact"}).counts["index_snapshots"]["erased"] >= 2
    assert b"bob" not in opened(copy)


def test_a_process_that_once_indexed_an_erased_text_saves_no_trace_of_it(desk, drinks, home):
    with Desk() as elsewhere:
        elsewhere.erase(memory=drinks[0].id)
    remember(desk, "Likes cocoa")
    assert len(found(desk)) == len(recalled(desk, "likes")) == 3
    saved = opened(home / "data" / "indexes")
    assert b"cocoa" in saved
    assert b"oolong" not in saved


def test_an_index_that_an_erasure_has_overtaken_is_not_saved(desk, store, drinks, home):
    with store.reading("default") as tx, indexes.current(tx, "shard", list(ALPHABET), ["all"]) as held:
        with Desk() as elsewhere:
            elsewhere.erase(memory=drinks[0].id)
        [shelf] = [shelf for shelf in held["all"] if shelf.documents]
        shelf.unsaved = 3
        snapshots.save_if_worth_it(tx, "late", shelf)
    assert not (home / "data" / "indexes" / "late").exists()


DAMAGE = {
    "empty": lambda data: b"",
    "torn": lambda data: data[:20],
    "short": lambda data: data[:-1],
    "garbled": lambda data: b"\xff" * 64 + data,
    "miscounted": lambda data: data[:8] + bytes([data[8] ^ 8]) + data[9:],
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_snapshot_is_built_again(drinks, home, damage):
    files = home / "data" / "indexes"
    for file in files.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    with Desk() as later:
        assert found(later) == sorted(DRINKS)
    assert b"oolong" in opened(files)


def test_one_scopes_snapshot_does_not_pass_for_anothers(desk, drinks, home):
    files = home / "data" / "indexes"
    [hers] = files.glob("*.approved")
    for text in ("Likes cider", "Likes perry"):
        remember(desk, text, BOB)
    recalled(desk, "likes", BOB)
    [his] = set(files.glob("*.approved")) - {hers}
    his.write_bytes(hers.read_bytes())
    with Desk() as later:
        assert sorted(recalled(later, "likes", BOB)) == ["Likes cider", "Likes perry"]


def test_a_search_works_where_no_snapshot_can_be_written(desk, home):
    for text in DRINKS:
        remember(desk, text)
    (home / "data").mkdir(parents=True, exist_ok=True)
    (home / "data" / "indexes").touch()
    assert found(desk) == sorted(DRINKS)
