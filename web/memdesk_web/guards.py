"""What a request must pass before a page sees it, and the headers on every response."""

import re

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memdesk_web.access import Access, matches
from memdesk_web.errors import error_response

MAX_BODY = 4 * 2**20  # room for the longest memory, percent-encoded

_SAFE_METHODS = ("GET", "HEAD")
_LOCAL_HOST = re.compile(r"(localhost|127\.0\.0\.1)(:\d+)?", re.IGNORECASE)
_PUBLIC_PATH = re.compile(r"/sign-in|/static/.+")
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


class Gate:
    """Wraps the whole application, so that it acts before a body is read, and on error pages too."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        respond = self._app
        if scope["type"] == "http":
            request = Request(scope)
            try:
                self._admit(request)
            except HTTPException as refusal:
                respond = error_response(request, refusal.status_code, refusal.detail)
        await respond(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> None:
        # Another site can point its own name at 127.0.0.1, but cannot hide that name from us.
        if not _LOCAL_HOST.fullmatch(request.headers.get("host", "")):
            raise HTTPException(400, "Memdesk answers only as localhost or 127.0.0.1.")
        if matches(request.cookies.get(self._access.cookie), self._access.session):
            request.state.signed_in = True
        elif not _PUBLIC_PATH.fullmatch(request.scope["path"]):
            raise HTTPException(401, "Open the sign-in link that Memdesk printed when it started.")
        if request.method not in _SAFE_METHODS:
            _check_body(request)


def _check_body(request: Request) -> None:
    # A multipart upload would be spooled to a temporary file, where no erasure reaches it.
    if request.headers.get("content-type", "").partition(";")[0] != "application/x-www-form-urlencoded":
        raise HTTPException(415, "Only the site's own forms can be sent here.")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > MAX_BODY:
        raise HTTPException(413, f"The form is larger than {MAX_BODY // 2**20} MB, so nothing was done.")


async def check_csrf(request: Request) -> None:
    if request.method not in _SAFE_METHODS:
        form = await request.form()
        if not matches(form.get("csrf"), request.app.state.access.csrf):
            raise HTTPException(403, "This form is out of date, so nothing was done. Reload the page.")
