import pytest

from memdesk import Desk, InputError, StorageError, verify_receipt
from memdesk_store.db import postgresql
from memdesk_store.home import Home
from memdesk_store.opening import open_store
from memdesk_store.store import Store
from tests.console.cli.harness import as_json
from tests.support import ALICE, BOB, HOSTILE, everything, propose, recalled, remember, write_jsonl

pytestmark = pytest.mark.postgres


@pytest.fixture(params=["keys move too", "keys stay"])
def keys_move(request, home, monkeypatch):
    if request.param == "keys stay":
        monkeypatch.delenv("MEMDESK_KEYS")
    return request.param == "keys move too"


@pytest.fixture
def old(home, tmp_path):
    with Desk(open_store(Home.within(home))) as desk:
        desk.import_(write_jsonl(tmp_path / "in.jsonl", {"text": "Keeps bees", "subject": ALICE}))
        remember(desk, f"Rides a tandem {HOSTILE}", BOB, expires_at="30d", confidence=0.1 + 0.2)
        with desk.run("parent", subject=BOB) as run:
            run.recall("tandem")
            desk.run("child", parent=run.id).output("Done")
        desk.erase(subject=ALICE)
        yield desk


def test_a_store_moves_with_its_log_receipts_and_erasures(old, keys_move, postgres, tmp_path):
    postgres.wipe("data")
    [receipt], checkpoint, key, memories = old.receipts(), old.checkpoint(), old.pubkey(), old.list()
    with pytest.raises(StorageError, match="memdesk migrate"):
        Desk()
    moved = as_json("migrate")

    with Desk() as new:
        assert (new.list(), new.receipts(), new.pubkey()) == (memories, [receipt], key)
        assert new.verify(checkpoint=checkpoint).events == moved["events"]
        verify_receipt(new.receipts()[0].to_json(), key)
        new.import_(tmp_path / "in.jsonl")
        assert ("bees" in everything(new), len(recalled(new, "tandem", BOB))) == (False, 1)
        assert len(new.erase(subject=BOB).key_backups) == bool(moved["old_keys"]) == keys_move
    with pytest.raises(StorageError, match="older than its keys"):
        propose(old, "A second history")
    with pytest.raises(InputError, match="in use by a store"):
        Desk.migrate()


@pytest.mark.parametrize("step", ["loading", "closing"])
def test_an_interrupted_move_leaves_the_old_store_in_force_and_can_be_run_again(
    old, keys_move, monkeypatch, step
):
    commit = Store._commit
    with monkeypatch.context() as patch:
        if step == "loading":
            patch.setattr(postgresql, "load", lambda *_: 1 / 0)
        else:
            patch.setattr(
                Store, "_commit", lambda s, *a, **k: 1 / 0 if s.home.data_address else commit(s, *a, **k)
            )
        with pytest.raises(ZeroDivisionError):
            Desk.migrate()
    for number in range(4):
        remember(old, f"Plays oboe number {number}", BOB)
    Desk.migrate()
    with Desk() as new:
        assert len(recalled(new, "oboe", BOB)) == 4
        new.verify()


def test_another_store_is_never_overwritten(desk, old):
    remember(desk, "Likes tea")
    before = old.checkpoint()
    with pytest.raises(InputError, match="in use by a store"):
        Desk.migrate()
    assert (recalled(desk, "tea"), old.checkpoint()) == (["Likes tea"], before)
