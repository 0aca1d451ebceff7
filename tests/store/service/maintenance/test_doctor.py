import sys

import pytest

from memdesk_store.service.maintenance import doctor
from tests.support import ALICE, everything, remember


def failures(desk):
    return {finding.name: finding.detail for finding in desk.doctor() if not finding.ok}


@pytest.fixture
def _no_new_process(monkeypatch):
    """For tests of the other checks: starting two interpreters is most of what `doctor` costs."""
    for check in ("find", "gone"):
        monkeypatch.setattr(doctor._Canary, check, lambda self: "Skipped.")


@pytest.mark.durable
@pytest.mark.slow
def test_a_sound_store_passes_and_its_users_see_no_canary(desk, engine):
    remember(desk, "Likes tea")
    before = everything(desk)
    server = ["durability"] if engine == "postgres" else []
    assert [(finding.name, finding.ok) for finding in desk.doctor()] == [
        (name, True) for name in ("permissions", "keys", *server, "write", "find", "erase", "gone")
    ]
    assert (everything(desk), desk.receipts()) == (before, [])
    desk.verify()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.usefixtures("_no_new_process")
@pytest.mark.sqlite
def test_keys_that_others_can_read_are_named(desk, home):
    (home / "keys" / "slots").chmod(0o644)
    [(name, detail)] = failures(desk).items()
    assert (name, "slots" in detail) == ("permissions", True)


@pytest.mark.usefixtures("_no_new_process")
@pytest.mark.sqlite
def test_destroyed_keys_that_were_put_back_are_noticed(desk, home):
    remember(desk, "Likes tea")
    slots = home / "keys" / "slots"
    old = slots.read_bytes()
    desk.erase(subject=ALICE)
    slots.write_bytes(old + slots.read_bytes()[len(old) :])
    assert "exist again" in failures(desk)["keys"]


@pytest.mark.usefixtures("_no_new_process")
def test_an_erasure_that_destroys_nothing_is_noticed(desk, store, monkeypatch):
    monkeypatch.setattr(type(store.keys), "destroy", lambda self, slots: None)
    assert "failed" in failures(desk)["erase"]


@pytest.mark.postgres
@pytest.mark.usefixtures("_no_new_process")
def test_a_server_that_does_not_sync_is_named(desk):
    [(name, detail)] = failures(desk).items()
    assert (name, "fsync off" in detail) == ("durability", True)


@pytest.mark.sqlite
@pytest.mark.slow
def test_a_canary_left_in_a_file_is_noticed(desk, home, monkeypatch):
    write = doctor._Canary.write

    def write_and_leak(canary):
        (home / "data" / "spool").write_text(canary._word)
        return write(canary)

    monkeypatch.setattr(doctor._Canary, "write", write_and_leak)
    assert "still finds" in failures(desk)["gone"]
