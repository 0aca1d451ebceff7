"""A process of the first release cannot harm a store that today's code has upgraded."""

import json
from contextlib import nullcontext

import pytest

from memdesk import Desk, verify_receipt
from memdesk_console.demo import story
from memdesk_store.memory import credentials
from tests.release.upgrade import old_process
from tests.release.upgrade.old_process import ADA
from tests.release.upgrade.worker import OldError
from tests.support import everything, recalled, sql

pytestmark = [pytest.mark.slow, pytest.mark.both_engines]

FENCED = "a newer Memdesk has upgraded this store"


def test_a_new_one_refuses_the_store_and_says_why(old, kept):
    old(old_process.open_anew)
    with Desk() as desk:
        checkpoint = desk.checkpoint()
    with pytest.raises(OldError, match=r"StorageError: .* a newer Memdesk\. Upgrade to open"):
        old(old_process.open_anew)
    for command in ("inbox", "verify", "sweep", "restore"):
        code, _, said = old(old_process.command, command)
        assert (code, "a newer Memdesk" in said) == (1, True), said
    with Desk() as desk:
        assert desk.checkpoint() == checkpoint
        desk.verify()


def test_one_that_was_running_can_write_nothing_more(old, request, engine, home):
    if engine == "postgres":
        request.getfixturevalue("postgres").wipe("data")  # of today's empty tables
    checkpoint, receipt, key = old(old_process.begin)
    request.addfinalizer(lambda: old(old_process.close))

    def check_refused():
        before = desk.checkpoint()
        told = old(old_process.try_each_write)
        assert {name: said for name, said in told.items() if FENCED not in (said or "")} == {}
        assert desk.checkpoint() == before
        desk.verify(checkpoint=checkpoint)

    assert list(home.rglob("indexes/*"))
    with Desk() as desk:
        check_refused()
        assert recalled(desk, "tea", ADA) == ["Ada likes tea."]
        check_refused()
        assert [memory.text for memory in desk.inbox()] == ["Ada owns a kettle."]
        assert verify_receipt(receipt, key)["status"] == "complete"
        assert desk.erase(subject=ADA).status == "complete"
        assert "kettle" not in everything(desk)


def test_a_write_in_its_manner_is_refused_by_the_database_itself(kept, home):
    """This needs none of its code: each of its commits ends with this statement."""
    commit = "UPDATE head SET checkpoint = checkpoint, slots = slots WHERE id = 1"
    sql(home, commit)
    Desk().close()
    with pytest.raises(Exception, match=FENCED):
        sql(home, commit)


@pytest.mark.sqlite
def test_it_restores_its_own_backup_elsewhere_without_what_was_erased_since(old, kept, tmp_path, monkeypatch):
    data, keys, erasures = (str(tmp_path / name) for name in ("data", "keys", "erasures"))
    assert old(old_process.command, "backup", data, "--keys", keys)[0] == 0
    with Desk() as desk:
        desk.erase(subject=story.ADA, decisions={"all": "redact"})
        desk.backup(erasures=erasures)
    monkeypatch.setenv("MEMDESK_HOME", str(tmp_path / "earlier"))
    code, _, said = old(old_process.command, "restore", data, "--keys", keys, "--erasures", erasures)
    assert code == 0, said
    _, listed, _ = old(old_process.command, "list", "--json")
    assert (story.BEN in listed, "bakery" in listed) == (True, False)
    assert old(old_process.command, "verify")[0] == 0


@pytest.mark.parametrize("restored_since", [False, True])
def test_its_restore_replaces_no_upgraded_data(old, kept, tmp_path, restored_since):
    data, keys = str(tmp_path / "data"), str(tmp_path / "keys")
    assert old(old_process.command, "backup", data, "--keys", keys)[0] == 0
    Desk().close()
    if restored_since:
        Desk.restore(data, keys=keys)
    code, _, said = old(old_process.command, "restore", data)
    assert (code, "made by a newer Memdesk" in " ".join(said.split())) == (1, True), said


@pytest.fixture
def taken_back(old, kept, tmp_path):
    """Upgrades, gives two orders, and lets the first release put its backups of the data and the
    keys back.
    """
    data, keys = str(tmp_path / "data"), str(tmp_path / "keys")
    _, made, _ = old(old_process.command, "token", "create", "bot", "--role", "agent", "--json")
    assert old(old_process.command, "backup", data, "--keys", keys)[0] == 0
    with Desk() as desk:
        desk.revoke_token("bot")
        request = desk.open_request(story.ADA)
    assert old(old_process.command, "restore", data, "--keys", keys)[0] == 0
    return json.loads(made)["token"], request.id


@pytest.mark.sqlite
def test_after_its_restore_of_the_keys_too_the_next_upgrade_gives_the_orders_again(
    taken_back, stop_everywhere
):
    secret, request = taken_back

    def check(*_):
        with Desk() as desk:
            assert credentials.authenticate(desk._call.caller.store, secret) is None
            assert request in {each.id for each in desk.requests()}
            desk.verify()

    stop_everywhere(lambda _desk: Desk().close(), check, opened=nullcontext)
    check()


@pytest.mark.sqlite
def test_the_data_that_it_replaced_can_be_restored_after_it_has_erased(old, taken_back, home):
    old(old_process.erase, story.ADA)
    Desk().close()
    [replaced] = (home / "data").glob("replaced-*.db")
    Desk.restore(replaced)
    with Desk() as desk:
        assert (desk.warning, "bakery" in everything(desk)) == (None, False)
        desk.verify()
