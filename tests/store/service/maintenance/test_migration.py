import pytest
import sqlalchemy as sa

from memdesk import Desk, InputError, StorageError, verify_receipt
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db import copies, postgresql
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys.folder import KeyFolder
from memdesk_store.storage.log.checkpoint import is_fence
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


class Crash(BaseException):
    pass


def crash_after(patch, owner, name, when=lambda *_: True):
    original = getattr(owner, name)

    def dying(*arguments, **options):
        result = original(*arguments, **options)
        if when(*arguments):
            raise Crash
        return result

    patch.setattr(owner, name, dying)


def takes_a_write(home):
    try:
        with Desk(open_store(home)) as desk:
            return bool(remember(desk, "Plays the oboe", BOB))
    except StorageError:
        return False


def has_logged_the_move(connection):
    return connection.scalar(sa.text("SELECT count(*) FROM events WHERE action = 'log.migrated'"))


STEPS = {
    "loading": (postgresql, "load"),
    "copied": (copies, "replace"),
    "fenced": (KeyFolder, "keep_checkpoint", lambda _, note: is_fence(note)),
    "logged": (sa.Connection, "commit", has_logged_the_move),
}


@pytest.mark.parametrize("step", STEPS)
def test_an_interrupted_move_never_leaves_two_stores_that_take_writes_and_can_be_run_again(
    old, home, keys_move, monkeypatch, step
):
    with monkeypatch.context() as patch:
        crash_after(patch, *STEPS[step])
        with pytest.raises(Crash):
            Desk.migrate()
    is_in_force = step in ("loading", "copied")
    assert (takes_a_write(Home.within(home)), takes_a_write(Home.locate())) == (is_in_force, False)

    moved = Desk.migrate()
    with Desk() as new:
        assert (new.verify().events, len(new.log(action="log.migrated"))) == (moved.events, 1)
        assert len(recalled(new, "oboe", BOB)) == is_in_force
    assert (takes_a_write(Home.within(home)), takes_a_write(Home.locate())) == (False, True)


def test_keys_that_were_left_behind_serve_neither_the_new_data_nor_a_second_move(old, postgres, monkeypatch):
    Desk.migrate()
    monkeypatch.delenv("MEMDESK_KEYS")
    with Desk() as mixed, pytest.raises(StorageError, match="has moved"):
        propose(mixed, "Sealed under a key that the other hosts lack")
    postgres.create("second")
    monkeypatch.setenv("MEMDESK_DATABASE_URL", postgres.url("second"))
    with pytest.raises(StorageError, match="has moved"):
        Desk.migrate()


def test_a_move_can_be_given_up_under_a_new_origin(old, home):
    origin = old.checkpoint().splitlines()[0]
    Desk.migrate()
    assert Desk.restore(home=home).origin != origin
    assert takes_a_write(Home.within(home))


def test_another_store_is_never_overwritten(desk, old):
    remember(desk, "Likes tea")
    before = old.checkpoint()
    with pytest.raises(InputError, match="in use by a store"):
        Desk.migrate()
    assert (recalled(desk, "tea"), old.checkpoint()) == (["Likes tea"], before)
