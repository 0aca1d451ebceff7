"""Turning a failure into a status code and something to read."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from memdesk_store.core.errors import MemdeskError
from memdesk_store.service.api import wire
from memdesk_web.links import is_for_programs
from memdesk_web.protocols import otlp
from memdesk_web.rendering import render
from memdesk_web.visit import BESIDE_THE_PAGE, Visit, wants_fragment

HANDLED = (MemdeskError, HTTPException, RequestValidationError, ClientDisconnect, Exception)

_TITLES = {
    401: "Signed out",
    403: "Not allowed",
    404: "Not found",
    409: "Something has changed",
    500: "Something went wrong",
    503: "The store cannot be used",
}


def status_of(error: MemdeskError) -> int:
    return wire.PROBLEMS.get(type(error), (500, ""))[0]


def handle(request: Request, error: Exception) -> Response:
    match error:
        case MemdeskError():
            return error_response(
                request, status_of(error), str(error), wire.PROBLEMS.get(type(error), (0, ""))[1]
            )
        case HTTPException():
            unknown = {
                404: "There is nothing at this address.",
                405: "This address does not take that method.",
            }
            response = error_response(
                request, error.status_code, unknown.get(error.status_code, error.detail)
            )
            response.headers.update(error.headers or {})
            return response
        case RequestValidationError():
            fields = ", ".join(str(problem["loc"][-1]) for problem in error.errors())
            return error_response(request, 400, f"The request has a missing or unusable value for: {fields}.")
        case ClientDisconnect():
            return error_response(request, 400, "The request was cut short, so nothing was done.")
        case _:
            message = "This is a fault in Memdesk. The terminal that runs the server has the details."
            return error_response(request, 500, message)


def error_response(request: Request, status: int, message: str, kind: str = "") -> Response:
    if request.scope["path"] == otlp.PATH:
        return otlp.failure(request, status, message)
    if is_for_programs(request.scope["path"]):
        problem = {"type": kind or "about:blank", "title": HTTPStatus(status).phrase, "status": status}
        return Response(
            wire.dumps(problem | {"detail": message}), status, media_type="application/problem+json"
        )
    context = {"title": _TITLES.get(status, "That did not work"), "message": message}
    if wants_fragment(request):
        response = render("parts/alert.html", context, status)
        response.headers.update(BESIDE_THE_PAGE)
        return response
    if status == 401:
        return render("sign_in.html", context | {"next": _page_wanted(request)}, status)
    if "app" in request.scope and hasattr(request.state, "visitor"):
        with suppress(Exception):  # the navigation reads the store, which may be the very thing that failed
            return Visit(request).page("error.html", status, **context)
    return render("error_alone.html", context, status)


def _page_wanted(request: Request) -> str:
    """Where to go after signing in. The address of a form is no page to go to."""
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if path == "/sign-in":
        return request.query_params.get("next", "")
    return f"{path}?{query}".removesuffix("?") if request.method == "GET" and path != "/" else ""
