"""Every address that the site links or redirects to is built here, so none can lead off it."""

from urllib.parse import quote, urlencode


def url(*segments: str, **query: object) -> str:
    """A path on this site. Empty query values are left out."""
    path = "/" + "/".join(quote(segment, safe="@") for segment in segments if segment)
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path
