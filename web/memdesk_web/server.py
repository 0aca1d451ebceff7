"""Serving the site on this machine only."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn

from memdesk_store.errors import InputError
from memdesk_store.store import Caller
from memdesk_web.access import Access
from memdesk_web.app import create_app

LOOPBACK = "127.0.0.1"


def serve(caller: Caller, *, port: int, on_ready: Callable[[str], None]) -> None:
    """Serve until Ctrl+C or SIGTERM, then return. `on_ready` gets the sign-in link. Port 0 is any."""
    with listen(port) as listener:
        Server(caller, listener, on_ready).run([listener])


def listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Give --port a number up to 65535.")
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        code = error.errno or 0
        problem = "is in use" if code == errno.EADDRINUSE else f"cannot be used ({os.strerror(code)})"
        raise InputError(f"Port {port} {problem}. Choose another with --port.") from error


class Server(uvicorn.Server):
    def __init__(self, caller: Caller, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
        port = listener.getsockname()[1]
        access = Access(port)
        config = uvicorn.Config(
            create_app(caller, access),
            access_log=False,  # addresses hold search words and the sign-in secret
            log_config=None,
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        super().__init__(config)
        self._link = f"http://{LOOPBACK}:{port}{access.sign_in_path}"
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        await asyncio.to_thread(self._on_ready, self._link)  # it may open a browser and wait for the page

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn would raise the signal again afterwards, and SIGTERM would skip the caller's clean-up."""
        self.force_exit = self.should_exit
        self.should_exit = True
