"""A client's configuration sets its scope, in headers, which no model writes and no access log keeps."""

from urllib.parse import unquote_to_bytes

from starlette.requests import Request

from memdesk_store.core.errors import InputError


def label(request: Request, name: str) -> str | None:
    """The header `Memdesk-NAME`, as UTF-8 with or without percent-encoding."""
    value = request.headers.get(f"memdesk-{name}")
    try:
        return None if value is None else unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeError:
        raise InputError(f"The header Memdesk-{name.title()} is not UTF-8.") from None
