"""Serving an operation: read its arguments, call it, and write what it returns."""

from collections.abc import Awaitable, Callable
from urllib.parse import quote_from_bytes, urlencode

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from memdesk_store.service.api import first_release, wire
from memdesk_store.service.api.route import Route
from memdesk_store.service.api.routes import ROUTES
from memdesk_web.api import arguments, openapi
from memdesk_web.downloads import in_chunks
from memdesk_web.links import PREFIX


def add_to(app: FastAPI) -> None:
    """Add the routes to the app itself. An included router would walk all of them on each request."""
    app.add_api_route(f"{wire.PREFIX}/openapi.json", description)
    for route in ROUTES.values():
        app.add_api_route(wire.PREFIX + route.path, _endpoint(route), methods=[route.method], name=route.name)


def description() -> Response:
    servers = [{"url": PREFIX.get() or "/"}]
    return Response(wire.dumps(openapi.document() | {"servers": servers}), media_type="application/json")


def _endpoint(route: Route) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(_answer, route, request, await request.body())

    return endpoint


def _answer(route: Route, request: Request, body: bytes) -> Response:
    caller = request.state.caller
    given = arguments.read(route, request, body)
    result = route.operation(caller, **route.arguments(given))
    if route.streams:
        return StreamingResponse(in_chunks(result), media_type="text/plain")
    if result is None:
        return Response(status_code=204)
    headers = {}
    if route.paging and len(result) == given["limit"]:
        headers["Link"] = _next(request, route.paging.after(result, given.get(route.paging.argument)))
    if code := getattr(result, "customer_code", None):
        headers[wire.CUSTOMER_CODE] = code
    answer = {route.named: result} if route.named else result
    is_old = first_release.is_asking(request.headers.get("user-agent", ""))
    body = wire.dumps(answer, first_release.as_json) if is_old else wire.dumps(answer)
    return Response(body, 200, headers, "application/json")


def _next(request: Request, cursor: str) -> str:
    kept = [
        pair for pair in request.scope["query_string"].split(b"&") if pair and not pair.startswith(b"cursor=")
    ]
    query = quote_from_bytes(b"&".join([*kept, urlencode({"cursor": cursor}).encode()]), safe="&=%+")
    return f'<{PREFIX.get()}{request.scope["path"]}?{query}>; rel="next"'
