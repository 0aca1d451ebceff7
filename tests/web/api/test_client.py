"""The Desk's conduct when the way to its server is bad."""

import io
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from memdesk import Desk, InputError, RefusedError, StorageError, _remote, verify_log
from tests.support import ALICE, propose, remember, unanswered_url, write_jsonl


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(_remote, "_PAUSES", (0, 0))


@contextmanager
def unreliable(target, faults):
    """A proxy that passes every request on, and then spoils the answer for as long as `faults` has one."""
    arrived, done = [], threading.Event()

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answer = httpx2.post(
                target + self.path, content=body, headers=dict(self.headers), trust_env=False
            )
            arrived.append(self.path)
            fault = faults.pop(0) if faults else None
            if fault == "hang":
                done.wait()
            elif fault != "drop":
                self.send_response(fault or answer.status_code)
                self.end_headers()
                self.wfile.write(b"<html>" if fault else answer.content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", arrived
        finally:
            done.set()
            proxy.shutdown()


def test_a_write_whose_answer_is_lost_is_sent_again_and_stored_once(server, desk):
    faults = []
    with unreliable(server.url, faults) as (url, arrived):
        run = Desk(url, token=server.token("agent")).run(subject=ALICE)
        faults += ["drop", 502]
        memory = run.propose("Likes tea")
    assert len(arrived) == 4
    assert [waiting.id for waiting in desk.inbox()] == [memory.id]


def test_a_server_that_is_gone_after_a_lost_answer_may_have_done_the_work(server, monkeypatch):
    desk = Desk(server.url, token=server.token("agent"))
    failures = [httpx2.ConnectError("Refused"), httpx2.ConnectError("Refused"), httpx2.ReadError("Reset")]

    def fail(*_, **__):
        raise failures.pop()

    run = desk.run(subject=ALICE)
    monkeypatch.setattr(httpx2.Client, "send", fail)
    with pytest.raises(StorageError, match=r"Refused\. It may have done"):
        run.propose("Likes tea")


def test_a_write_without_a_key_is_never_sent_twice(server, desk):
    first, second = remember(desk, "Likes tea"), remember(desk, "Likes jazz")
    with unreliable(server.url, ["drop"]) as (url, _), pytest.raises(StorageError, match="may have done"):
        Desk(url, token=server.token("admin", "reviewer")).undo()
    assert [desk.show(memory.id).state for memory in (first, second)] == ["active", "pending"]


@pytest.mark.parametrize(("fault", "message"), [("hang", "no answer in time"), (200, "did not answer as")])
def test_a_server_that_hangs_or_is_not_ours_is_a_clear_error(server, fault, message):
    with unreliable(server.url, [fault] * 3) as (url, _), pytest.raises(StorageError, match=message):
        Desk(url, token=server.token(), timeout=0.2 if fault == "hang" else 30).search("tea")


def test_a_server_that_is_down_is_a_clear_error():
    with unanswered_url() as url, pytest.raises(StorageError, match=f"Cannot reach {url}"):
        Desk(url, token="any").inbox()


def test_the_environment_names_the_server(server, monkeypatch):
    monkeypatch.setenv("MEMDESK_URL", server.url)
    with pytest.raises(InputError, match="MEMDESK_TOKEN"):
        Desk()
    monkeypatch.setenv("MEMDESK_TOKEN", server.token("reviewer", "Ravi"))
    assert (Desk().is_remote, Desk().whoami().name) == (True, "Ravi")


def test_long_lists_and_streams_arrive_whole(server, desk, monkeypatch):
    monkeypatch.setattr(_remote, "LARGEST_PAGE", 2)
    for number in range(5):
        propose(desk, f"Owns bicycle\u2028{number}", f"rider-{number}")
    remote = server.desk()
    assert (remote.inbox(), remote.groups(), remote.log(limit=5)) == (
        desk.inbox(),
        desk.groups(),
        desk.log(limit=5),
    )
    assert verify_log(remote.log_leaves(), remote.pubkey()) == desk.pulse().events
    assert (remote.subjects(), remote.subject("rider-1")) == (desk.subjects(), desk.subject("rider-1"))
    assert remote.proof(3) == desk.proof(3)
    remote.export(exported := io.StringIO())
    assert exported.getvalue().count("Owns bicycle") == 5


def test_a_file_is_uploaded_but_no_path_is_taken_to_the_server(server, tmp_path):
    remote, file = (
        server.desk(),
        write_jsonl(tmp_path / "notes.jsonl", {"text": "Likes tea", "subject": ALICE}),
    )
    assert (remote.import_(file).new, remote.import_(file).unchanged) == (1, 1)
    with pytest.raises(InputError, match="'scan'"):
        remote.erase(subject=ALICE, scan=[tmp_path])
    for attempt in (remote.import_, remote.backup):
        with pytest.raises(RefusedError, match="server's machine"):
            attempt(tmp_path)
