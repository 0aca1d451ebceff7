"""Ids that are short enough to type: a letter for the kind of record, then 55 random bits."""

import secrets
from typing import NamedTuple

from memdesk_store.core.errors import InputError

ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
LENGTH = 12

_IDS = 32 ** (LENGTH - 1)  # of each kind
_SHIFTS = range(5 * (LENGTH - 2), -1, -5)
_NEIGHBOURS = 2_000


def new_id(kind: str) -> str:
    """Return a random id that begins with the letter `kind`."""
    return _spelt(kind, secrets.randbelow(_IDS))


class Nearby:
    """Random ids that lie together in an index, so that inserting many of them changes few of its pages.

    They come from a stretch in a random place, wide enough to hold a few thousand of the ids that exist. Ids
    in order of time would lie together too, but then a few letters would no longer tell two apart.
    """

    def __init__(self, existing: int) -> None:
        self._first, self._width = secrets.randbelow(_IDS), _IDS // (1 + existing // _NEIGHBOURS)

    def new(self, kind: str) -> str:
        """Return an id that begins with the letter `kind`."""
        return _spelt(kind, (self._first + secrets.randbelow(self._width)) % _IDS)


def _spelt(kind: str, number: int) -> str:
    return kind + "".join([ALPHABET[number >> shift & 31] for shift in _SHIFTS])


def version_id(memory: str, number: int) -> str:
    """Return the id of one version of a memory, `ID@VERSION`."""
    return f"{memory}@{number}"


def note_id(seq: int) -> str:
    """Return the id under which an event's reason is sealed."""
    return f"n{seq}"


def receipt_id(erasure: str) -> str:
    """The id under which the body of an erasure's receipt is sealed."""
    return f"{erasure}.receipt"


def draft_id(erasure: str) -> str:
    """The id under which a receipt's draft is sealed when its erasure starts."""
    return f"{erasure}.draft"


def attachment_id(record_id: str, name: str) -> str:
    """Return the id of a record that is derived from another, and is erased with it."""
    return f"t.{name}.{record_id}"


class Ref(NamedTuple):
    """`ID` or `ID@VERSION`, where the id may be any unique prefix."""

    id: str
    version: int | None

    @classmethod
    def parse(cls, text: object) -> "Ref":
        if not isinstance(text, str):
            raise InputError(f"A memory id must be text, not {type(text).__name__}.")
        prefix, at, number = text.strip().partition("@")
        if at and not (number.isdecimal() and len(number) < 10):
            raise InputError(f"{text!r} is not a memory id. Give ID or ID@VERSION, such as m4k9x@2.")
        return cls(prefix, int(number) if at else None)
