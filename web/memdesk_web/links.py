"""Every address that the site links or redirects to is built here, so none can lead off it."""

from contextvars import ContextVar
from urllib.parse import parse_qsl, quote, urlencode

PREFIX: ContextVar[str] = ContextVar("prefix", default="")
"""The sub-path under which the current request's server is reached."""


def url(*segments: str, **query: object) -> str:
    """A path on this site. Empty query values are left out."""
    path = f"{PREFIX.get()}/" + "/".join(quote(segment, safe="@") for segment in segments if segment)
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def on_this_site(address: str) -> str:
    """A path and query that a visitor gave, built again so that it cannot lead anywhere else."""
    path, _, query = address.partition("?")
    page = url(*(segment for segment in path.split("/") if segment not in (".", "..")))
    return f"{page}?{urlencode(parse_qsl(query))}" if query else page


def is_for_programs(path: str) -> bool:
    """Whether a path is for programs, which send a bearer token, and not a page for people."""
    return path.startswith(("/api/", "/v1/")) or path in ("/mcp", "/metrics", "/healthz")
