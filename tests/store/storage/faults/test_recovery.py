"""Erasure and restore, stopped at every commit and sync point. `make soak` stops them in every way."""

import shutil
import time
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass

import pytest

from memdesk import Desk, Request, StorageError, verify_receipt
from memdesk_store.memory import credentials
from memdesk_store.service.opening import open_store
from memdesk_store.storage import retry
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys.backends import key_backend_at
from tests.support import ALICE, BOB, everything, readable_with_any_key, remember

pytestmark = pytest.mark.slow

PATIENCE_SECONDS = 60


@dataclass
class Promised:
    """What a store had acknowledged, all of it after its backup."""

    holds: list
    requests: list
    receipt: object
    token: str

    def check(self, desk):
        kept = {
            "hold": desk.holds() == self.holds,
            "do not remember": not desk.runs(desk.run(subject="erin").id).recorded,
            "revocation": credentials.authenticate(desk._call.caller.store, self.token) is None,
            "request": desk.requests() == self.requests,
            "receipt": desk.receipts(subject="carol") == [self.receipt],
        }
        assert all(kept.values()), f"Lost: {[what for what in kept if not kept[what]]}"
        assert "oboe" not in everything(desk)
        desk.verify()


def pytest_generate_tests(metafunc):
    """The long run also has the data in PostgreSQL with the keys in a folder."""
    is_long = metafunc.config.getoption("every_stop")
    metafunc.parametrize("_keys", ["usual", "folder"] if is_long else ["usual"], indirect=True)


@pytest.fixture
def _keys(request, engine, monkeypatch):
    if request.param == "folder":
        if engine == "sqlite":
            pytest.skip("SQLite has its keys in a folder anyway")
        monkeypatch.delenv("MEMDESK_KEYS")


@pytest.fixture
def promised(tmp_path, _keys):
    with Desk() as desk:
        remember(desk, "Is allergic to bergamot")
        remember(desk, f"Lives with {ALICE}", BOB)
        remember(desk, "Plays the oboe", "carol")
        remember(desk, "Keeps bees", "dave")
        token = desk.create_token("leaked", role="reviewer").token
        desk.backup(tmp_path / "backup")
        desk.hold(subject="dave", reason="Open dispute", until="30d")
        desk.do_not_remember("erin")
        desk.revoke_token("leaked")
        desk.open_request(BOB, Request(reference="DSR-7"))
        return Promised(desk.holds(), desk.requests(), desk.erase(subject="carol"), token)


def lose_the_data(request):
    home = Home.locate()
    if home.data_address:
        request.getfixturevalue("postgres").wipe("data")
    shutil.rmtree(home.data, ignore_errors=True)


def erase_alice(desk):
    return desk.erase(subject=ALICE, decisions={"all": "redact"})


def test_an_erasure_is_finished_wherever_it_is_stopped(
    stop_everywhere, promised, home, tmp_path, request, monkeypatch
):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.02)

    def has_started(desk):
        return len(desk.log(action="erasure.started")) == 2

    def is_shown(desk, stop):
        if has_started(desk) and not desk.receipts(subject=ALICE):
            assert "bergamot" not in everything(desk)
            assert any("not finished" in problem for problem in desk.status().attention), "Status is content."
            assert [each.started for each in desk.requests()] == [False, True]
            assert "was started" in str(stop.error)
            assert "will be finished" in str(stop.error)

    def check(desk, stop):
        if not has_started(desk):
            assert stop.error or stop.by == "kill"
            assert len(desk.search("bergamot")) == 1
            erase_alice(desk)
        keys, deadline = desk._call.caller.store.keys, time.monotonic() + PATIENCE_SECONDS
        while len(keys.receipts()) < 2 or desk.status().attention:
            assert time.monotonic() < deadline, "The erasure was never finished, or its receipt never copied."
            time.sleep(0.01)
        [receipt] = desk.receipts(subject=ALICE)
        assert verify_receipt(receipt.to_json(), desk.pubkey())["status"] == "complete"
        assert sorted(memory.text for memory in desk.list()) == ["Keeps bees", "Lives with [redacted]"]
        desk.verify()
        desk.close()
        lose_the_data(request)
        Desk.restore(tmp_path / "backup")
        assert desk.receipts(subject=ALICE) == [receipt]
        assert "bergamot" not in everything(desk)
        promised.check(desk)

    stop_everywhere(erase_alice, check, while_failing=is_shown)
    assert "bergamot" not in readable_with_any_key(tmp_path / "backup" / "memdesk.db", home / "keys")


@pytest.mark.parametrize(("lost", "one_in"), [("nothing", 3), ("data", 7), ("data and keys", 11)])
def test_a_restore_loses_nothing_wherever_it_is_stopped(
    stop_everywhere, promised, home, engine, tmp_path, request, lost, one_in
):
    backups = {"data": tmp_path / "backup"}
    if "keys" in lost:
        backups |= {"keys": tmp_path / "keys", "erasures": tmp_path / "list"}
        with Desk() as desk:
            desk.backup(keys=backups["keys"], erasures=backups["erasures"])
        shutil.rmtree(home / "keys", ignore_errors=True)
        if engine == "postgres":
            request.getfixturevalue("postgres").wipe("keys")
    if "data" in lost:
        lose_the_data(request)
    home.mkdir(exist_ok=True)

    def has_keys():
        with closing(key_backend_at(Home.locate().key_store)) as key_backend:
            return key_backend.exists() or (home / "keys" / "slots").exists()

    def check(_, stop):
        assert stop.by == "kill" or stop.error, "The restore kept its failure to itself."
        if has_keys():  # without any, opening the store would rightly make a new one
            with suppress(StorageError), closing(open_store(Home.locate())) as store:
                assert credentials.authenticate(store, promised.token) is None, "A token came back meanwhile."
        Desk.restore(**backups)
        with Desk() as desk:
            promised.check(desk)

    stop_everywhere(lambda _: Desk.restore(**backups), check, opened=nullcontext, one_in=one_in)
