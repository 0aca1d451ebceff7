"""The time zone in which a person's dates are read, and in which times are shown to them."""

from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

READER: ContextVar[tzinfo | None] = ContextVar("zone", default=None)
"""A server sets this for each request. None stands for this machine's zone."""


def named(name: str | None) -> tzinfo | None:
    """Return the zone with this IANA name, such as "America/New_York", or None if there is none."""
    with suppress(ValueError, LookupError, OSError):
        return ZoneInfo(name) if name else None
    return None


def local(moment: datetime) -> datetime:
    """Return a time as the reader's clock shows it."""
    return moment.astimezone(READER.get())
