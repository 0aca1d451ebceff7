import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx2
import pytest

from memdesk_store.core.errors import InputError
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host import lock
from memdesk_web import server as web_server
from memdesk_web.server import listen, serve
from memdesk_web.settings import Settings
from tests.server import running
from tests.support import python

SERVE = """
from memdesk_store.storage.host.home import Home
from memdesk_store.service.opening import open_store
from memdesk_store.storage.store import Caller
from memdesk_web.server import serve

serve(Caller.person(open_store(Home.locate())), port=0, on_ready=lambda link: print(link, flush=True))
print("cleaned up")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
@pytest.mark.slow
def test_it_serves_without_logging_and_returns_on_a_signal(stop):
    with python(SERVE) as server:
        try:
            link = server.stdout.readline().strip()
            response = httpx2.get(link, follow_redirects=True, trust_env=False)
        finally:
            server.send_signal(stop)
        assert server.communicate() == ("cleaned up\n", "")
    assert (response.status_code, response.url.path, server.returncode) == (200, "/", 0)


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_a_busy_or_impossible_port_suggests_the_option(caller):
    with listen(0) as taken:
        for port in (taken.getsockname()[1], 70_000, -1):
            with pytest.raises(InputError, match="--port"):
                serve(caller, port=port, on_ready=pytest.fail)


def test_its_connections_send_at_once():
    with (
        listen(0) as listener,
        socket.create_connection(listener.getsockname()),
        listener.accept()[0] as accepted,
    ):
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@contextmanager
def half_a_request(link, path, token, kind="application/json"):
    """Yields the answer as a file, once the server has begun to wait for the rest of the body."""
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        f"Content-Type: {kind}\r\nContent-Length: 100\r\nExpect: 100-continue\r\n\r\n"
    )
    with (
        socket.create_connection(("127.0.0.1", httpx2.URL(link).port), timeout=60) as connection,
        connection.makefile("rb") as answer,
    ):
        connection.sendall(head.encode() + b"{")
        assert (answer.readline(), answer.readline()) == (b"HTTP/1.1 100 Continue\r\n", b"\r\n")
        yield answer


def test_a_body_that_stops_arriving_is_refused_and_its_connection_closed(caller, desk):
    token = desk.create_token("bot", "agent").token
    with running(caller, Settings(body_seconds=0.05)) as (_, link):
        for path, *kind in (
            ["/api/v1/runs"],
            ["/v1/traces"],
            ["/mcp"],
            ["/sign-in", "application/x-www-form-urlencoded"],
        ):
            with half_a_request(link, path, token, *kind) as answer:
                assert answer.read().startswith(b"HTTP/1.1 408"), path


def test_it_stops_though_a_request_is_unfinished(caller, desk):
    token = desk.create_token("bot", "agent").token
    with (
        running(caller, Settings(body_seconds=3_600, stop_seconds=0)) as (server, link),
        half_a_request(link, "/api/v1/runs", token) as answer,
    ):
        server.handle_exit(signal.SIGTERM, None)
        assert answer.read().startswith(b"HTTP/1.1 5")
    assert desk.runs() == []


def test_health_and_reads_are_answered_while_more_writers_wait_than_there_are_threads(
    caller, desk, monkeypatch
):
    monkeypatch.setattr(web_server, "THREADS", 2)
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 3_600)
    headers = {"Authorization": f"Bearer {desk.create_token('root', 'admin').token}"}
    with (
        running(caller) as (_, link),
        httpx2.Client(
            base_url=link.partition("/sign-in")[0], headers=headers, timeout=60, trust_env=False
        ) as http,
        ThreadPoolExecutor(6) as pool,
        closing(open_store(caller.store.home)) as other,
    ):
        with other.locked():
            writes = [pool.submit(http.post, "/api/v1/runs", json={}) for _ in range(6)]
            while caller.store.waiting_writers < 5 and not any(write.done() for write in writes):
                time.sleep(0.01)
            assert [http.get(path).status_code for path in ("/healthz", "/api/v1/inbox")] == [200, 200]
            assert not any(write.done() for write in writes)
        assert {write.result().status_code for write in writes} == {200}
