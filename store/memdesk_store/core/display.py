"""Showing stored text as text, whatever it holds."""

import dataclasses
import json
import re
from datetime import date, datetime, timedelta

from memdesk_store.core.canonical import timestamp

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
    line = " ".join(visible(text if width is None else text[: width * 8]).split())
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M")


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def duration(length: timedelta) -> str:
    return counted(length.days, "day") if length.days else counted(length.seconds // 60, "minute")


def age(length: timedelta) -> str:
    """For a narrow column: "3d"."""
    seconds, units = int(length.total_seconds()), (("d", 86_400), ("h", 3_600), ("m", 60))
    return next((f"{seconds // size:,}{unit}" for unit, size in units if seconds >= size), "now")


def to_json(value: object, *, indent: int | None = 2) -> str:
    """JSON for a result. Readable in any script, with the invisible characters escaped."""
    written = json.dumps(value, ensure_ascii=False, indent=indent, default=as_plain)
    return _INVISIBLE.sub(lambda match: json.dumps(match[0])[1:-1], written)


def as_plain(value: object) -> object:
    if isinstance(value, datetime):
        return timestamp(value)
    if isinstance(value, date):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.repr}
    raise TypeError(f"{type(value).__name__} has no JSON form")
