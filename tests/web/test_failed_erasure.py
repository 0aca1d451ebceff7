"""An erasure that fails after its first commit, in a server that lives on."""

import errno
import time
from threading import Event

import httpx
import pytest

from memdesk import Request, StorageError
from memdesk_store.privacy.erasure import interruptions
from memdesk_store.storage import retry
from tests.support import ALICE, remember


@pytest.fixture(autouse=True)
def _alice(desk, monkeypatch):
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.01)
    remember(desk, "Is allergic to bergamot")


def wait_for_the_receipt(desk):
    deadline = time.monotonic() + 60
    while not (receipts := desk.receipts(subject=ALICE)):
        assert time.monotonic() < deadline, "The erasure was never finished."
        time.sleep(0.01)
    return receipts


def test_it_is_shown_until_the_server_has_finished_it(server, client, store, monkeypatch):
    has_room, destroy = Event(), store.keys.destroy

    def on_a_full_disk(slots):
        if not has_room.is_set():
            raise OSError(errno.ENOSPC, "No space left on device")
        destroy(slots)

    def health():
        return httpx.get(f"{server.url}/healthz", trust_env=False).status_code

    monkeypatch.setattr(store.keys, "destroy", on_a_full_disk)
    with server.desk() as remote:
        request = remote.open_request(ALICE, Request(reference="DSR-7"))
        with pytest.raises(
            StorageError, match=f"{request.id}.* was started.*will be finished.*No space left"
        ):
            remote.erase(subject=ALICE)
        [problem] = remote.status().attention
        assert f"{request.id} was started and is not finished" in problem
        assert "No space left" in problem
        assert [(each.reference, each.started) for each in remote.requests()] == [("DSR-7", True)]
        assert health() == 503
        assert client.get("/").text.count("was started and is not finished") == 1

        has_room.set()
        assert [(each.id, each.status) for each in wait_for_the_receipt(remote)] == [(request.id, "complete")]
        assert (remote.status().attention, remote.requests(), health()) == ([], [], 200)


def test_a_health_check_sets_the_server_to_finish_what_a_killed_process_left(server, desk, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(interruptions, "finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.erase(subject=ALICE)
    assert desk.receipts() == []
    httpx.get(f"{server.url}/healthz", trust_env=False)
    assert wait_for_the_receipt(desk)[0].status == "complete"
