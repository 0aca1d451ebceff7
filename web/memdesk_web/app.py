"""Putting the site together."""

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

import memdesk_static
from memdesk_store.store import Caller
from memdesk_web import errors
from memdesk_web.access import Access
from memdesk_web.guards import MAX_BODY, Gate, check_csrf
from memdesk_web.pages import erase, inbox, log, memories, receipts, review, runs, sign_in, why

ROUTERS = [page.router for page in (sign_in, inbox, review, memories, runs, why, erase, receipts, log)]


def create_app(caller: Caller, access: Access) -> ASGIApp:
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        dependencies=[Depends(check_csrf)],
        max_body_size=MAX_BODY,
        form_limits={"max_part_size": MAX_BODY},
        # FastAPI reports to any OpenTelemetry set-up that it finds, and requests hold stored text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.caller = caller
    app.state.access = access
    for kind in errors.HANDLED:
        app.add_exception_handler(kind, errors.handle)
    for router in ROUTERS:
        app.include_router(router)
    for folder in ("site", "vendor"):
        app.mount(f"/static/{folder}", StaticFiles(directory=memdesk_static.DIRECTORY / folder))
    return Gate(app, access)
