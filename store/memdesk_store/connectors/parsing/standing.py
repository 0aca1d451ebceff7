"""Whether a record's source still uses it, by the fields with which exports usually say so."""

from collections.abc import Mapping
from typing import NamedTuple

from memdesk_store.connectors.parsing.fields import bare, is_missing

_DELETED = ("deleted", "removed", "erased", "forgotten", "trashed", "rejected", "superseded", "retired")
_SET_ASIDE = ("archived", "paused", "disabled", "inactive", "deprecated", "expired")
_IN_USE = ("active", "enabled", "current", "live", "valid", "approved", "confirmed", "published", "ok")
_NO = ("false", "0", "0.0", "no", "n", "f")
_BLANK = ("", "null", "none", "nat")
_STATES = ("state", "status")
_MARKS = {
    spelling.format(word): word
    for word in (*_DELETED, *_SET_ASIDE, "active", "enabled")
    for spelling in ("{}", "is{}", "{}at", "{}on")
}


class Standing(NamedTuple):
    deleted: str | None = None  # the source's word for it
    state: str | None = None  # one that is neither deleted nor known to be in use

    @property
    def doubt(self) -> str | None:
        return self.state and f"The source marks some memories as {self.state!r}."


def is_read(name: str) -> bool:
    return bare(name) in _MARKS or bare(name) in _STATES


def of(record: Mapping[str, object]) -> Standing:
    words = [word for name, value in record.items() if (word := _word(bare(name), value))]
    deleted = next((word for word in words if word in _DELETED), None)
    return Standing(deleted, next((word for word in words if word not in _IN_USE), None))


def _word(name: str, value: object) -> str | None:
    if is_missing(value) or not (name in _MARKS or name in _STATES):
        return None
    written = str(value).strip().lower()[:100]
    if written in _BLANK:
        return None
    if name in _STATES:
        return written
    if written in _NO:
        return "inactive" if _MARKS[name] in _IN_USE else None
    return _MARKS[name]
