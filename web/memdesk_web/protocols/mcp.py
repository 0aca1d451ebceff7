"""MCP over streamable HTTP. No process keeps a session, so any of several can answer a request."""

from functools import cache
from secrets import token_hex
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from memdesk_store.connectors.mcp import sessions
from memdesk_store.memory.runs import NewRun
from memdesk_store.service.api import wire
from memdesk_web.access import scope_header

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

router = APIRouter()

_SESSION = "mcp-session-id"


@router.post("/mcp")
async def mcp(request: Request) -> Response:
    request.state.caller.require("agent")
    _labels(request)  # so that a wrong configuration fails when the client connects
    body = await request.body()  # here, where a body that is late or too large gets its own status
    return _Exchange(await run_in_threadpool(_manager), body)


class _Exchange(Response):
    def __init__(self, manager: "StreamableHTTPSessionManager", body: bytes) -> None:
        super().__init__()
        self._manager = manager
        self._unread: list[Message] = [{"type": "http.request", "body": body}]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Clients from before the 2026 protocol send back an id that they are given in their handshake.
        is_handshake = not {_SESSION, "mcp-protocol-version"} & set(Request(scope).headers)

        async def body_first() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async def naming_the_session(message: Message) -> None:
            if message["type"] == "http.response.start" and is_handshake:
                MutableHeaders(scope=message)[_SESSION] = token_hex(16)
            await send(message)

        async with self._manager.run():
            await self._manager.handle_request(scope, body_first, naming_the_session)


def _manager() -> "StreamableHTTPSessionManager":
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    return StreamableHTTPSessionManager(
        _shared_manager().app, json_response=True, stateless=True, max_request_body_size=wire.MAX_BODY
    )


@cache
def _shared_manager() -> "StreamableHTTPSessionManager":
    """Holds the MCP server for each request's manager. Made at first use, as `mcp` is slow to import."""
    from memdesk_store.connectors.mcp import tools

    server = tools.server(_turn)
    server.streamable_http_app()
    return server.session_manager


def _turn(request: Request) -> sessions.Turn:
    return sessions.shared(request.state.caller, _labels(request), request.headers.get(_SESSION))


def _labels(request: Request) -> NewRun:
    return NewRun(
        label=scope_header(request, "run"),
        subject=scope_header(request, "subject"),
        project=scope_header(request, "project"),
        task=scope_header(request, "task"),
        agent=scope_header(request, "agent"),
    )
