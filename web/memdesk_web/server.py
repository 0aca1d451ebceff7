"""Running the server."""

import asyncio
import errno
import math
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType

import anyio.to_thread
import uvicorn

from memdesk_store.advice import background
from memdesk_store.core import lazy
from memdesk_store.core.errors import InputError
from memdesk_store.storage.store import Caller
from memdesk_web.access import Authenticator
from memdesk_web.app import create_app
from memdesk_web.notifier import Notifier
from memdesk_web.settings import LOOPBACK, Settings
from memdesk_web.sweeper import Sweeper

THREADS = 40
MOST_WAITING_WRITERS = 1_000


def serve(
    caller: Caller, settings: Settings | None = None, *, port: int, on_ready: Callable[[str], None]
) -> None:
    """Serve until Ctrl+C or SIGTERM, then return. `on_ready` gets the sign-in link. Port 0 is any."""
    settings = settings or Settings()
    with listen(port, settings.host) as listener, ExitStack() as stack:
        if settings.sweeps:
            (sweeper := Sweeper(caller.store)).start()
            stack.callback(sweeper.stop)
            stack.enter_context(background.working(caller.store))
        server = Server(caller, listener, on_ready, settings)
        lazy.load_all()
        (notifier := Notifier(caller.store, server.address)).start()
        stack.callback(notifier.stop)
        server.run([listener])


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Give --port a number up to 65535.")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        code = error.errno or 0
        if code == errno.EADDRNOTAVAIL or code < 0:
            raise InputError(f"{host} is not an address of this machine. Check --host.") from error
        problem = "is in use" if code == errno.EADDRINUSE else f"cannot be used ({os.strerror(code)})"
        raise InputError(f"Port {port} {problem}. Choose another with --port.") from error
    # Without TCP_NODELAY an answer waits 40 ms, and asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(
        self,
        caller: Caller,
        listener: socket.socket,
        on_ready: Callable[[str], None],
        settings: Settings | None = None,
    ) -> None:
        port = listener.getsockname()[1]
        self.access = access = Authenticator(caller, port, settings or Settings())
        config = uvicorn.Config(
            create_app(access),
            access_log=False,  # addresses hold search words and the sign-in secret
            log_config=None,
            log_level="warning",
            lifespan="on",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=math.ceil(access.settings.stop_seconds),
        )
        super().__init__(config)
        self.address = (access.settings.url or f"http://{LOOPBACK}:{port}").rstrip("/")
        self._link = self.address + access.sign_in_path
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await asyncio.to_thread(self._on_ready, self._link)  # it may open a browser and wait for the page

    async def on_tick(self, counter: int) -> bool:
        """Add a thread for each that waits for the write lock, so that no request queues behind those."""
        waiting = min(self.access.owner.store.waiting_writers, MOST_WAITING_WRITERS)
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS + waiting
        return await super().on_tick(counter)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn would raise the signal again afterwards, and SIGTERM would skip the caller's clean-up."""
        self.force_exit = self.should_exit
        self.should_exit = True
