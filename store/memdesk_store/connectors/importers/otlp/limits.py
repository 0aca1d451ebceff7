"""How many spans and values are read. They are counted first, as two bytes can parse into hundreds."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from memdesk_store.core.errors import InputError

MAX_SPANS = 50_000
MAX_VALUES = 2_000_000

# A file may hold more, in proportion to its size. A span's two ids and its time alone take this much.
_BYTES_A_SPAN = 32
_BYTES_A_VALUE = 4
_COUNTED = {"Span": "spans", "ScopeSpans": "scopes", "ResourceSpans": "resources"}
_FIXED_SIZES = {1: 8, 5: 4}  # by protobuf's wire type
_VARINT, _WITH_LENGTH = 0, 2


class TooManyError(InputError):
    """The traces hold more spans or values than are read."""


@dataclass
class Limits:
    """Counts what one request or file holds, and raises `TooManyError` once that is too much."""

    is_file: bool
    _size: int = 0
    _counts: Counter[str] = field(default_factory=Counter)

    def count(self, what: str, number: int) -> None:
        """Add to the "spans", "scopes", "resources" or "values"."""
        self._counts[what] += number
        if self._counts[what] > (most := self._most(what)):
            limit = "for a file of this size" if self.is_file else "for one request. Send smaller batches"
            raise TooManyError(f"The traces have more than {most:,} {what}, which is the limit {limit}.")

    def count_json(self, text: str) -> None:
        """Count the values in JSON that is not yet parsed, by its commas and opening brackets."""
        self._size += len(text)
        self.count("values", sum(map(text.count, ",[{")))

    def count_protobuf(self, data: bytes, message: Any) -> None:
        """Count all that is in a message with this descriptor. Raises ValueError if it is malformed.

        The protobuf library has no such limit, and no way to read a message in parts.
        """
        self._size += len(data)
        values, most = 0, self._most("values") - self._counts["values"]
        position, end = 0, len(data)
        outer: list[tuple[Any, int]] = []  # the messages around this one, and where each ends
        while values <= most and (position < end or outer):
            if position >= end:
                message, end = outer.pop()
                continue
            values += 1
            tag, position = _varint(data, position)
            if tag & 7 == _WITH_LENGTH:
                length, position = _varint(data, position)
                known = message.fields_by_number.get(tag >> 3)
                if known is None or known.message_type is None:
                    position += length
                else:
                    outer.append((message, end))
                    message, end = known.message_type, position + length
                    if message.name in _COUNTED:
                        self.count(_COUNTED[message.name], 1)
            elif tag & 7 == _VARINT:
                _, position = _varint(data, position)
            elif tag & 7 in _FIXED_SIZES:
                position += _FIXED_SIZES[tag & 7]
            else:
                raise ValueError("a wire type that OTLP does not use")
        self.count("values", values)

    def _most(self, what: str) -> int:
        most, each = (MAX_VALUES, _BYTES_A_VALUE) if what == "values" else (MAX_SPANS, _BYTES_A_SPAN)
        return max(most, self._size // each) if self.is_file else most


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """The number that starts at `position`, and the position after it."""
    value = shift = 0
    while position < len(data) and shift < 70:
        byte, position = data[position], position + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
    raise ValueError("a number is cut short")
