"""The JSON of requests and responses, and errors as RFC 9457 problems."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from memdesk_store.core import inputs
from memdesk_store.core.errors import (
    ConflictError,
    InputError,
    MemdeskError,
    NotFoundError,
    RefusedError,
    StorageError,
    VerificationError,
)

PREFIX = "/api/v1"
MAX_BODY = 8 * 2**20  # room for the longest step, escaped
MAX_DEPTH = inputs.MAX_NESTING + 2

CUSTOMER_CODE = "Memdesk-Customer-Code"
"""The header for a receipt's customer code. As one more field, the code would break the signature."""

TIME_ZONE = "Memdesk-Time-Zone"
"""The header that names the zone in which a request's dates are meant, such as America/New_York."""

READ_ONLY = "Memdesk-Read-Only"

USER_AGENT = "memdesk/2"
"""How the SDK names itself. The number is its release's, by which a server can tell what words it knows."""

PROBLEMS: dict[type[MemdeskError], tuple[int, str]] = {
    InputError: (400, "urn:memdesk:input"),
    RefusedError: (403, "urn:memdesk:refused"),
    NotFoundError: (404, "urn:memdesk:not-found"),
    ConflictError: (409, "urn:memdesk:conflict"),
    VerificationError: (409, "urn:memdesk:verification"),
    StorageError: (503, "urn:memdesk:storage"),
}

_TOO_DEEP = f"The JSON is nested more than {inputs.MAX_NESTING} deep."


def dumps(value: object, as_json: Callable[[object], object] = inputs.as_json) -> bytes:
    """Return a value as JSON. It is ASCII, so that even a lone surrogate can be sent."""
    return json.dumps(value, default=as_json, allow_nan=False, separators=(",", ":")).encode()


def loads(body: bytes) -> Any:
    """Parse a body. Raises InputError unless it is JSON in UTF-8, and within the limit on nesting."""
    try:
        value = json.loads(body.decode("utf-8-sig"), parse_constant=_refuse)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        raise InputError(f"The body is not JSON in UTF-8: {error}.") from None
    if inputs.nests_deeper(value, MAX_DEPTH):
        raise InputError(_TOO_DEEP)
    return value


@cache
def adapter(annotation: Any) -> TypeAdapter[Any]:
    """Return the cached pydantic validator for a type."""
    return TypeAdapter(annotation)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a number")
