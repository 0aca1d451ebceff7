"""Health, metrics and the access log. They name routes by their pattern, so none holds an id or any text."""

import sys
import time

import anyio.to_thread
from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, Histogram, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import MemdeskError
from memdesk_store.privacy.erasure import requests
from memdesk_store.service import health
from memdesk_store.storage.store import Caller, system_clock
from memdesk_store.tracing.audit import trail

router = APIRouter()

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


@router.get("/healthz")
async def healthz(request: Request) -> Response:
    """Open to all, so it says no more than whether the store is well. It has threads of its own."""
    state = request.app.state
    is_well = await anyio.to_thread.run_sync(_is_well, state.access.owner, limiter=state.health_threads)
    return Response(
        f'{{"status":"{"ok" if is_well else "failing"}"}}',
        200 if is_well else 503,
        media_type="application/json",
    )


def _is_well(owner: Caller) -> bool:
    """No check here may take the write lock, which can be held for a long time."""
    try:
        takes_no_writes = owner.store.warning or owner.store.is_failing_to_write or owner.store.is_read_only()
        return bool(trail.checkpoint(owner)) and not (takes_no_writes or health.has_a_failed_erasure(owner))
    except MemdeskError:
        return False


@router.get("/metrics")
def metrics(request: Request) -> Response:
    """The log's size is the whole store's; the other gauges are those of the token's tenant."""
    caller: Caller = request.state.caller
    stats, now = health.queue_stats(caller), caller.store.clock()
    waiting = requests.listing(caller)
    gauges = CollectorRegistry()
    for name, about, value in (
        ("pending_proposals", "Proposals that wait for review.", health.pending(caller)),
        (
            "oldest_pending_seconds",
            "How long the oldest has waited.",
            (now - (stats.oldest_pending or now)).total_seconds(),
        ),
        ("log_events", "Events in the log.", stats.events),
        ("open_erasure_requests", "Erasure requests that are open.", len(waiting)),
        (
            "overdue_erasure_requests",
            "Those among them that are past due, and not merely kept open by a hold.",
            sum(request.overdue for request in waiting),
        ),
    ):
        Gauge(name, about, namespace="memdesk", registry=gauges).set(value)
    return Response(
        generate_latest(gauges) + generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST
    )


class RequestMetrics:
    """Middleware that times each request and, with `log`, prints a line of the access log for it."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry, *, log: bool) -> None:
        self._app = app
        self._log = log
        self._seconds = Histogram(
            "memdesk_request_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting_status)
        finally:
            if scope["type"] == "http":
                self._note(scope, status, time.perf_counter() - started)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        route = getattr(scope.get("route"), "path", "-")
        self._seconds.labels(method, route, status).observe(seconds)
        if self._log:
            token = getattr(scope.get("state", {}).get("caller"), "token", None) or "-"
            print(
                f"{timestamp(system_clock())} {method} {route} {status} {seconds * 1000:.0f}ms {token}",
                file=sys.stderr,
            )
