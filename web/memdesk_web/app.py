"""Putting the site together."""

from anyio import CapacityLimiter
from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry
from starlette.types import ASGIApp

import memdesk_static
from memdesk_web import errors, metrics
from memdesk_web.access import Authenticator
from memdesk_web.api import endpoints
from memdesk_web.guards import MAX_BODY, RequestGuard, check_csrf
from memdesk_web.pages import ROUTERS, sign_in
from memdesk_web.protocols import mcp, otlp


def create_app(access: Authenticator) -> ASGIApp:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        form_limits={"max_part_size": MAX_BODY},
        # FastAPI reports to any OpenTelemetry set-up that it finds, and requests hold stored text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.metrics = CollectorRegistry()
    app.state.access = access
    app.state.health_threads = CapacityLimiter(2)
    for kind in errors.HANDLED:
        app.add_exception_handler(kind, errors.handle)
    endpoints.add_to(app)
    for router in (mcp.router, otlp.router, metrics.router, sign_in.router):
        app.include_router(router)
    for router in ROUTERS:
        app.include_router(router, dependencies=[Depends(check_csrf)])
    for folder in ("site", "vendor"):
        app.mount(f"/static/{folder}", StaticFiles(directory=memdesk_static.DIRECTORY / folder))
    return metrics.RequestMetrics(
        RequestGuard(app, access), app.state.metrics, log=access.settings.access_log
    )
