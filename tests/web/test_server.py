import signal
import socket
import sys

import httpx2
import pytest

from memdesk_store.core.errors import InputError
from memdesk_web.server import listen, serve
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
