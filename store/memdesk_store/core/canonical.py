"""The one JSON spelling that is hashed and signed: sorted keys, no spaces, ASCII only."""

import json
from datetime import UTC, datetime
from functools import lru_cache


def timestamp(moment: datetime) -> str:
    """Return a time as it is hashed and stored in JSON: ISO 8601 in UTC, with microseconds."""
    return _in_utc(moment.astimezone(UTC))


@lru_cache(maxsize=16)  # a write spells the same time for each of its rows
def _in_utc(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def _spell(value: object) -> str:
    if isinstance(value, datetime):
        return timestamp(value)
    if isinstance(value, bytes):
        return value.hex()
    raise TypeError(f"{type(value).__name__} has no canonical form")


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_spell, check_circular=False)


def canonical(value: object) -> bytes:
    """Return a value's canonical JSON. Times become timestamps, and bytes become hex."""
    return _ENCODER.encode(value).encode("ascii")
