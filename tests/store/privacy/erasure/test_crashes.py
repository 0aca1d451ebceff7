import pytest

from memdesk import Desk, verify_receipt
from memdesk_store.storage.keys import folder, journal
from memdesk_store.storage.store import Store
from tests.support import ALICE, BOB, everything, python, readable_with_any_key, remember

DIE_AT = """
import os, pkgutil, sys
from memdesk import Desk
desk = Desk()
keys = type(desk._call.caller.store.keys)
owner = keys if sys.argv[1] == "keys" else pkgutil.resolve_name(sys.argv[1])
name, call = sys.argv[2], int(sys.argv[3])
original = getattr(owner, name)
def dying(*arguments, **options):
    global call
    call -= 1
    return original(*arguments, **options) if call else os._exit(9)
setattr(owner, name, dying)
desk.erase(subject="alice@example.com", decisions={"all": "redact"})
"""
KEYS = "keys"


@pytest.fixture
def before(tmp_path):
    with Desk() as desk:
        remember(desk, "telltale tea")
        remember(desk, "telltale coffee")
        remember(desk, f"Lives with {ALICE}", BOB)
        desk.backup(tmp_path / "before")
    return tmp_path / "before" / "memdesk.db"


def crash(*where):
    process = python(DIE_AT, *where)
    assert (process.communicate()[1], process.returncode) == ("", 9)


@pytest.mark.slow
def test_killed_before_its_first_commit_an_erasure_has_done_nothing(before):
    crash("memdesk_store.storage.store:Store", "_commit", 1)
    with Desk() as desk:
        assert (len(desk.list()), desk.receipts(), desk.verify().events) == (3, [], len(desk.log()))


@pytest.mark.parametrize(
    "where",
    [
        (KEYS, "keep_checkpoint", 1),
        (KEYS, "add_erasure", 1),
        (KEYS, "destroy", 1),
        pytest.param((KEYS, "halfway", 1), id="halfway-through-destroying"),
        ("memdesk_store.privacy.erasure.checks", "after", 1),
        ("memdesk_store.storage.store:Store", "_commit", 2),
        (KEYS, "add_receipt", 1),
    ],
    ids=lambda where: f"{where[1]}-{where[2]}",
)
@pytest.mark.slow
def test_killed_at_any_later_step_it_finishes_on_the_next_open(before, home, engine, where):
    if where[1] == "halfway":
        where = (KEYS, "_write", 7) if engine == "sqlite" else ("time", "sleep", 1)
    crash(*where)
    with Desk() as desk:
        [receipt] = desk.receipts(subject=ALICE)
        assert verify_receipt(receipt.to_json(), desk.pubkey())["status"] == "complete"
        assert [memory.text for memory in desk.list()] == ["Lives with [redacted]"]
        assert desk.verify()
    assert not any(word in readable_with_any_key(before, home / "keys") for word in ("telltale", ALICE))


@pytest.mark.slow
def test_a_process_that_was_already_open_sees_nothing_of_an_unfinished_erasure(before):
    with Desk() as desk:
        assert len(desk.search("telltale")) == 2
        crash(KEYS, "add_erasure", 1)
        assert (desk.search("telltale"), "telltale" in everything(desk)) == ([], False)
        assert desk.verify()


@pytest.mark.sqlite
def test_keys_are_durable_before_their_data_and_destroyed_before_the_receipt(desk, monkeypatch):
    order = []

    def watch(owner, name, label):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: (original(*a, **k), order.append(label))[0])

    watch(folder, "sync", "sync keys")
    watch(journal, "sync", "sync list")
    watch(folder.KeyFolder, "destroy", "destroyed")
    watch(Store, "_commit", "commit")
    run = desk.run(subject="x")
    for number in range(4):
        run.propose(f"Fact {number}")
    assert order[order.index("sync keys") + 1] == "commit"

    order.clear()
    desk.erase(subject="x")
    assert order[order.index("commit") :] == [
        "commit",
        "sync keys",
        "sync list",
        "sync keys",
        "destroyed",
        "commit",
        "sync list",
    ]
