"""Checks and limits for what callers pass in.

A check returns the value or raises InputError. `what` is the name by which the error calls the value.
"""

import json
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any, TypeVar

from memdesk_store.core import display, zones
from memdesk_store.core.errors import InputError

MAX_NAME = 1_000
MAX_MEMORY = 100_000
MAX_STEP = 1_000_000
MAX_NESTING = 100
MAX_METADATA_NESTING = 20
MAX_NUMBER = 2**31 - 1
MODEL_WAIT_SECONDS = 10.0  # how long `remember` waits, unless it is told

_Word = TypeVar("_Word", bound=str)
_SPAN = re.compile(r"(\d{1,6}) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")
_DAYS_AGO = {"today": 0, "yesterday": 1, "tomorrow": -1}
_TIME_OF_DAY = re.compile(r":|\dt\d|\d ?[ap]m\b")
_YEAR_FIRST = re.compile(r"\d{4}\D")


def text(value: object, what: str, limit: int = MAX_MEMORY, *, may_be_blank: bool = False) -> str:
    """Check a text of at most `limit` characters."""
    if not isinstance(value, str):
        raise InputError(f"The {what} must be text, not {type(value).__name__}.")
    if len(value) > limit:
        raise InputError(f"The {what} has {len(value):,} characters; the limit is {limit:,}.")
    if not (may_be_blank or value.strip()):
        raise InputError(f"The {what} is empty.")
    return value


def remark(value: object, what: str) -> str | None:
    """Check free text that may be left out. Blank counts as left out."""
    given = "" if value is None else text(value, what, may_be_blank=True)
    return given if given.strip() else None


def name(value: object, what: str) -> str:
    """Check a short text, such as an id or a label."""
    return text(value, what, MAX_NAME)


def optional_name(value: object, what: str) -> str | None:
    """Check a name that may be left out. Blank is an error, as it usually stands for a lost id."""
    return None if value is None else name(value, what)


def choice(value: object, what: str, options: Sequence[_Word]) -> _Word:
    """Check that a value is one of the options."""
    for option in options:
        if option == value:
            return option
    raise InputError(f"The {what} {value!r} is not one of: {', '.join(options)}.")


def optional_choice(value: object, what: str, options: Sequence[_Word]) -> _Word | None:
    return None if value is None else choice(value, what, options)


def share(value: object, what: str) -> float:
    """Check a number from 0 to 1."""
    if not isinstance(value, int | float) or isinstance(value, bool) or not 0 <= value <= 1:
        raise InputError(f"The {what} must be a number from 0 to 1, not {value!r}.")
    return float(value)


def nests_deeper(value: object, limit: int = MAX_NESTING, *, widest: int | None = None) -> bool:
    """Whether lists and dicts nest more than `limit` deep, or one level has more than `widest` of them.

    A value that was not parsed from JSON needs `widest`: if it contains itself twice, every level doubles.
    """
    level, depth = [value], 0
    while level := [v for v in level if isinstance(v, dict | list | tuple)]:
        if (depth := depth + 1) > limit or (widest and len(level) > widest):
            return True
        level = [inner for outer in level for inner in (outer.values() if isinstance(outer, dict) else outer)]
    return False


def json_text(value: object, what: str, default: Callable[[object], object] | None = None) -> str:
    """Return a value as the JSON that is stored for it."""
    if nests_deeper(value, widest=MAX_MEMORY):
        raise InputError(f"The {what} is nested more than {MAX_NESTING} deep, or contains itself.")
    try:
        return text(json.dumps(value, ensure_ascii=False, allow_nan=False, default=default), what)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {what} cannot be stored as JSON: {error}.") from None


def json_object(value: object, what: str) -> dict[str, Any]:
    """Check metadata or a filter, and return a copy of it as JSON has it."""
    if not isinstance(value, dict):
        raise InputError(f"The {what} must be a JSON object, not {type(value).__name__}.")
    if nests_deeper(value, MAX_METADATA_NESTING, widest=MAX_MEMORY):
        raise InputError(f"The {what} is nested more than {MAX_METADATA_NESTING} deep, or contains itself.")
    return dict(json.loads(json_text(value, what, as_json)))


def as_json(value: object) -> object:
    """The `default` for `json.dumps` of what a caller gave. Refuses a time that has no zone."""
    return display.as_plain(moment(value, value) if isinstance(value, datetime) else value)


def typed_object(typed: str | None, what: str) -> dict[str, Any] | None:
    """Read metadata or a filter that a person typed, if they did."""
    try:
        return None if typed is None else json_object(json.loads(typed), what)
    except (ValueError, RecursionError):
        raise InputError(f'The {what} is not JSON. Write it like {{"topic": "billing"}}.') from None


def span(written: str) -> timedelta | None:
    """Read a length of time such as `90m`, `24h`, `30d` or `8w`. Returns None for any other text."""
    found = _SPAN.fullmatch(written.strip())
    return timedelta(**{_UNITS[found[2]]: int(found[1])}) if found else None


def count(value: object, what: str) -> int:
    """Check a whole number of at least 1."""
    if not isinstance(value, int) or isinstance(value, bool) or not 1 <= value <= MAX_NUMBER:
        raise InputError(f"The {what} must be a whole number from 1 to {MAX_NUMBER:,}, not {value!r}.")
    return value


def limit(value: object) -> int | None:
    return None if value is None else count(value, "limit")


def offset(value: object) -> int:
    return 0 if value == 0 else count(value, "offset")


def several(value: str | Sequence[str]) -> Sequence[str]:
    """Take one string as a list of one, not as its letters."""
    return [value] if isinstance(value, str) else value


def moment(value: datetime | str, now: datetime, *, past: bool = False) -> datetime:
    """Read a time that a person gave: a datetime, a date in their zone, or a span from now such as `30d`.

    A date, "yesterday" and "tomorrow" mean the start of that day. "today" means its last second, or with
    `past` its start. With `past`, a span counts backwards.
    """
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise InputError("The time has no time zone. Pass, for example, datetime.now(UTC).")
        return value.astimezone(UTC)
    if (length := span(name(value, "time"))) is not None:
        try:
            return now - length if past else now + length
        except OverflowError:
            raise InputError(f"{value!r} is too far from now.") from None
    if (word := value.strip().lower()) in _DAYS_AGO:
        day = zones.local(now).date() - timedelta(days=_DAYS_AGO[word])
        return _midnight(day, 1) - timedelta(seconds=1) if word == "today" and not past else _midnight(day, 0)
    return parse_time(value, assume=zones.READER.get())


def period_start(value: datetime | str, now: datetime) -> datetime:
    """Return when a period begins. It is given as for `moment`, or as "today" or "yesterday"."""
    day = _day(value, now)
    return _midnight(day, 0) if day else moment(value, now, past=True)


def period_end(value: datetime | str, now: datetime) -> datetime:
    """Return when a period ends. A day without a time is included, so the period ends as the next begins."""
    day = _day(value, now)
    return _midnight(day, 1) if day else moment(value, now, past=True)


def _day(value: datetime | str, now: datetime) -> date | None:
    """The day in the reader's zone, if the value names a whole day."""
    if isinstance(value, datetime):
        return None
    written = name(value, "time").strip().lower()
    if written in _DAYS_AGO:
        return zones.local(now).date() - timedelta(days=_DAYS_AGO[written])
    if span(written) is not None or _EPOCH.fullmatch(written) or _TIME_OF_DAY.search(written):
        return None
    return parse_time(value).date()


def _midnight(day: date, days_later: int) -> datetime:
    try:
        return datetime.combine(day + timedelta(days=days_later), time(), zones.READER.get()).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{day} is too far from now.") from None


def parse_time(written: str, *, assume: tzinfo | None = UTC) -> datetime:
    """Read ISO 8601, epoch seconds or milliseconds, or any spelling that can mean only one day.

    A time without a zone is taken to be in `assume`; None stands for this machine's zone.
    """
    written = written.strip()
    try:
        if _EPOCH.fullmatch(written):
            seconds = float(written)
            return datetime.fromtimestamp(seconds / 1000 if seconds > 1e11 else seconds, UTC)
        try:
            parsed = datetime.fromisoformat(written)
        except ValueError:
            parsed = _parse_spelled(written)
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=assume)).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{written!r} is not a time. Write it like 2031-01-31 or 2031-01-31T09:00Z."
        ) from None


def _parse_spelled(written: str) -> datetime:
    from dateutil import parser

    def zone(abbreviation: str | None, offset: int | None) -> int | None:
        if abbreviation and offset is None:
            raise InputError(f"The zone in {written!r} is ambiguous. Give an offset, such as +01:00.")
        return offset

    def read(*, day_first: bool, filler: int) -> datetime:
        # Two different fillers expose a year, month or day that the text leaves out.
        default = datetime(2000 + filler, filler, filler)  # noqa: DTZ001
        return parser.parse(written, default=default, dayfirst=day_first, tzinfos=zone)

    month_first = read(day_first=False, filler=1)
    if month_first != read(day_first=False, filler=3):
        raise ValueError("not a whole date")
    if not _YEAR_FIRST.match(written) and month_first != read(day_first=True, filler=1):
        raise InputError(f"{written!r} can be read day first or month first. Write it like 2031-01-31.")
    return month_first
