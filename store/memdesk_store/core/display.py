"""Showing stored text as text, whatever it holds, and spelling out counts, times and durations."""

import dataclasses
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import groupby

from memdesk_store.core import zones
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.views import Span

# Control codes, bidi and zero-width marks, tag characters and lone surrogates. The joiner that builds
# emoji and some scripts is left alone, except between ASCII characters, where it can only hide something.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
    "|(?<![^\x00-\x7f\u200c\u200d])[\u200c\u200d]"
)
_MARKER = re.compile("⟨U\\+([0-9A-F]{4,5})⟩")


def visible(text: str) -> str:
    """Spell out each character that a terminal would obey or a reader would miss, as ⟨U+202E⟩."""
    return _INVISIBLE.sub(lambda match: f"⟨U+{ord(match[0]):04X}⟩", text.replace("\r\n", "\n"))


def from_editor(edited: str, original: str) -> str:
    """Undo `visible` on text that a person edited: the markers that they left in become characters again."""

    def restore(marker: re.Match[str]) -> str:
        character = chr(int(marker[1], 16))
        return character if character in original and marker[0] not in original else marker[0]

    return _MARKER.sub(restore, edited.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    """Return a text on one line, with invisible characters spelled out, and cut to `width` with "…"."""
    line = " ".join(visible(text if width is None else text[: width * 8]).split())
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def local_time(moment: datetime) -> str:
    """Return a time to the minute, in the reader's zone."""
    return zones.local(moment).strftime("%Y-%m-%d %H:%M")


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Return a count with its noun, such as "1 run" or "1,200 runs"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def in_a_list(words: Sequence[str]) -> str:
    """Return them as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def percent(share: float | None) -> str:
    """A share from 0 to 1 as "42%", or a dash where there was nothing to count."""
    return "–" if share is None else f"{share:.0%}"


def duration(length: timedelta) -> str:
    """Whole days, or else minutes, as the sentences in JSON results have it: "3 days", "90 minutes"."""
    return counted(*_in_largest_unit(length, "day", "minute"))


def rough_duration(length: timedelta) -> str:
    """For a sentence on screen: "3 days", "1 hour" or "under a minute"."""
    count, unit = _in_largest_unit(length, "day", "hour", "minute")
    return counted(count, unit) if count else "under a minute"


def age(length: timedelta) -> str:
    """For a narrow column: "3d", "1h" or "now"."""
    count, unit = _in_largest_unit(length, "day", "hour", "minute")
    return f"{count:,}{unit[0]}" if count else "now"


def _in_largest_unit(length: timedelta, *units: str) -> tuple[int, str]:
    for unit in units:
        if (count := length // timedelta(**{f"{unit}s": 1})) > 0:
            return count, unit
    return 0, units[-1]


def is_long(text: str | None) -> bool:
    """Whether a text would push what follows it out of sight."""
    return text is not None and (len(text) > 400 or text.count("\n") > 5)


def highlighted(text: str, spans: Mapping[str, Iterable[Span | None]]) -> Iterator[tuple[str, str | None]]:
    """Cut `text` into pieces, each with the key of the spans that cover it, or with None.

    Where spans overlap, the later key wins. Spans count stored characters, so cut before calling `visible`.
    """
    keys: list[str | None] = [None] * len(text)
    for key, group in spans.items():
        for span in filter(None, group):
            keys[span.start : span.end] = [key] * len(keys[span.start : span.end])
    start = 0
    for found, same in groupby(keys):
        end = start + len(list(same))
        yield text[start:end], found
        start = end


def to_json(value: object, *, indent: int | None = 2) -> str:
    """JSON for a result. Readable in any script, with the invisible characters escaped."""
    written = json.dumps(value, ensure_ascii=False, indent=indent, default=as_plain)
    return _INVISIBLE.sub(lambda match: json.dumps(match[0])[1:-1], written)


def json_pairs(value: Mapping[str, object]) -> list[tuple[str, str]]:
    """The keys of a JSON object, each with its value as JSON. A text has quotes only if it needs them."""
    return [
        (
            key,
            inner if isinstance(inner, str) and not _passes_for_json(inner) else to_json(inner, indent=None),
        )
        for key, inner in value.items()
    ]


def _passes_for_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return not text.strip()
    return True


def as_plain(value: object) -> object:
    """Return the JSON form of a time, a date or a dataclass: the `default` for `json.dumps`."""
    if isinstance(value, datetime):
        return timestamp(value)
    if isinstance(value, date):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    raise TypeError(f"{type(value).__name__} has no JSON form")


def entry_key(path: str) -> str:
    """Return an entry's key to be read, without the escapes of a percent sign or of LangGraph's dots."""
    namespace, between, key = path.partition(": ")
    return namespace.replace("%252E", ".").replace("%25", "%") + between + key
