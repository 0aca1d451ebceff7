"""Turning a failure into a status code and something to read."""

from contextlib import suppress

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from memdesk_store.errors import (
    ConflictError,
    InputError,
    MemdeskError,
    NotFoundError,
    RefusedError,
    StorageError,
)
from memdesk_web.rendering import render
from memdesk_web.visit import Visit, wants_fragment

HANDLED = (MemdeskError, HTTPException, RequestValidationError, Exception)

_STATUS = {InputError: 400, RefusedError: 403, NotFoundError: 404, ConflictError: 409, StorageError: 503}
_TITLES = {
    401: "Sign in",
    403: "Not allowed",
    404: "Not found",
    409: "Something has changed",
    500: "Something went wrong",
    503: "The store cannot be used",
}


def status_of(error: MemdeskError) -> int:
    return next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)


def handle(request: Request, error: Exception) -> Response:
    match error:
        case MemdeskError():
            return error_response(request, status_of(error), str(error))
        case HTTPException(status_code=404 | 405):
            response = error_response(request, error.status_code, "There is no page at this address.")
            response.headers.update(error.headers or {})
            return response
        case HTTPException():
            return error_response(request, error.status_code, error.detail)
        case RequestValidationError():
            fields = ", ".join(str(problem["loc"][-1]) for problem in error.errors())
            return error_response(request, 400, f"The request has a missing or unusable value for: {fields}.")
        case _:
            message = "This is a fault in Memdesk. The terminal that runs the server has the details."
            return error_response(request, 500, message)


def error_response(request: Request, status: int, message: str) -> Response:
    context = {"title": _TITLES.get(status, "That did not work"), "message": message}
    if wants_fragment(request):
        # Beside the page, not in place of the form: that may hold something typed.
        response = render("parts/alert.html", context, status)
        response.headers.update({"HX-Retarget": "#alerts", "HX-Reswap": "innerHTML"})
        return response
    if "app" in request.scope and getattr(request.state, "signed_in", False):
        with suppress(Exception):  # the navigation reads the store, which may be the very thing that failed
            return Visit(request).page("error.html", status, **context)
    return render("error_alone.html", context, status)
