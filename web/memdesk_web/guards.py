"""What a request must pass before a route sees it, and the headers on every response."""

import asyncio
import math
import re
import time
from urllib.parse import unquote

from fastapi import HTTPException, Request
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.formparsers import MultiPartParser
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memdesk_store.core import zones
from memdesk_store.core.errors import MemdeskError
from memdesk_store.service.api import wire
from memdesk_web import errors, links
from memdesk_web.access import Authenticator, matches
from memdesk_web.links import is_for_programs

MAX_BODY = 4 * 2**20  # room for the longest memory, percent-encoded
MAX_UPLOAD = 32 * 2**20
ZONE_COOKIE = "memdesk-zone"  # site.js sets it

# Starlette would spool a larger upload to a temporary file, where no erasure reaches it.
MultiPartParser.spool_max_size = max(MultiPartParser.spool_max_size, MAX_UPLOAD + 1)

_SAFE_METHODS = ("GET", "HEAD")
_HOST = re.compile(r"(?:\[([\da-f:]+)\]|([\w.-]+))(?::\d+)?")
_PUBLIC_PATH = re.compile(r"/sign-in|/static/.+|/api/v1/openapi\.json")
_UPLOAD_PATH = re.compile(r"/import(/.*)?|/receipts/check|/report/check|/api/v1/imports")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "Vary": "HX-Request-Type",
    "X-Content-Type-Options": "nosniff",
}


class RequestGuard:
    """Wraps the whole application, so that it acts before a body is read, and on error pages too."""

    def __init__(self, app: ASGIApp, access: Authenticator) -> None:
        self._app = app
        self._access = access
        self._prefix = access.settings.prefix
        self._names = access.settings.names
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        self._strip_prefix(scope)
        links.PREFIX.set(self._prefix)
        request, respond = Request(scope), self._app
        zones.READER.set(zones.named(request.headers.get(wire.TIME_ZONE) or request.cookies.get(ZONE_COOKIE)))
        headers = _HEADERS | ({"Cache-Control": "no-cache"} if scope["path"].startswith("/static/") else {})

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        try:
            if scope["path"] != "/healthz":
                await self._admit(request)
                respond = RequestBodyLimitMiddleware(self._app, _check_body(request))
        except (HTTPException, MemdeskError) as refusal:
            respond = errors.handle(request, refusal)
        await respond(scope, _timed(receive, self._access.settings.body_seconds), send_with_headers)

    def _strip_prefix(self, scope: Scope) -> None:
        """Remove the sub-path, unless a proxy has. API paths stay encoded, as a label may hold a slash."""
        path = scope["raw_path"].partition(b"?")[0].decode("latin-1")
        if f"{path}/".startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix) or "/"
        scope["raw_path"] = path.encode("latin-1")
        scope["path"] = path if path.startswith(wire.PREFIX) else unquote(path)

    async def _admit(self, request: Request) -> None:
        # Against DNS rebinding: another site can point its name at our address, but Host then shows it.
        host = _HOST.fullmatch(request.headers.get("host", "").lower())
        if not host or (host[1] or host[2]) not in self._names:
            raise HTTPException(
                400, "Memdesk does not answer to this host name. Whoever runs the server sets its address."
            )
        path = request.scope["path"]
        if path == "/sign-in" and request.method == "POST":
            self._limit_rate(request, None)
        if not _PUBLIC_PATH.fullmatch(path):
            await (self._admit_program if is_for_programs(path) else self._admit_person)(request)

    async def _admit_program(self, request: Request) -> None:
        """Accept only a bearer token. Cookies are ignored, so another site cannot act through a browser."""
        caller = await self._access.bearer(request)
        self._limit_rate(request, caller.token if caller else None)
        if caller is None:
            problem = (
                "The token is missing, wrong, expired or revoked. Send it as `Authorization: Bearer TOKEN`."
            )
            raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
        request.state.caller = caller.read_only() if wire.READ_ONLY in request.headers else caller

    async def _admit_person(self, request: Request) -> None:
        visitor = await run_in_threadpool(self._access.visitor, request)
        if visitor is None:
            raise HTTPException(401, "You are not signed in.")
        self._limit_rate(request, visitor.csrf)
        visitor.caller.require("auditor", "reviewer")
        request.state.visitor, request.state.caller = visitor, visitor.caller

    def _limit_rate(self, request: Request, credential: str | None) -> None:
        """Apply the rate limit, by credential or, for a request without a valid one, by client address."""
        allowed = RateLimitItemPerMinute(self._access.settings.requests_a_minute)
        whose = credential or (request.client.host if request.client else "")
        if not self._limiter.hit(allowed, whose):
            wait = max(1, math.ceil(self._limiter.get_window_stats(allowed, whose).reset_time - time.time()))
            problem = f"That is more than {allowed.amount:,} requests a minute. Try again in {wait} s."
            raise HTTPException(429, problem, {"Retry-After": str(wait)})


def _timed(receive: Receive, seconds: float) -> Receive:
    """Refuse a request whose body stops arriving. After it, `receive` only waits for a disconnection."""
    limit: float | None = seconds

    async def receive_in_time() -> Message:
        nonlocal limit
        try:
            async with asyncio.timeout(limit):
                message = await receive()
        except TimeoutError:
            problem = f"The request stopped arriving for {seconds:g} seconds, so nothing was done."
            raise HTTPException(408, problem, {"Connection": "close"}) from None
        if not message.get("more_body"):
            limit = None
        return message

    return receive_in_time


def _check_body(request: Request) -> int:
    """Refuse a body of the wrong type or size. Returns this path's limit, in bytes."""
    path, form = request.scope["path"], request.headers.get("content-type", "").partition(";")[0]
    takes_files, for_programs = bool(_UPLOAD_PATH.fullmatch(path)), is_for_programs(path)
    accepted = ("application/x-www-form-urlencoded", *(["multipart/form-data"] if takes_files else []))
    if request.method not in _SAFE_METHODS and not for_programs and form not in accepted:
        raise HTTPException(415, "Only the site's own forms can be sent here.")
    limit = MAX_UPLOAD if takes_files else wire.MAX_BODY if for_programs else MAX_BODY
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limit:
        raise HTTPException(413, f"The request is larger than {limit // 2**20} MB, so nothing was done.")
    return limit


async def check_csrf(request: Request) -> None:
    if request.method not in _SAFE_METHODS:
        form = await request.form()
        if not matches(form.get("csrf"), request.state.visitor.csrf):
            raise HTTPException(403, "This form is out of date, so nothing was done. Reload the page.")
