"""The filter line: `state:pending agent:"night shift"`, and words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from memdesk import InputError

WINDOW = 150
Cursor = str | int | None
Filters = Mapping[str, Sequence[str]]

YES_NO = ("yes", "no")
_TERM = re.compile(r'(?<!\S)(\w+):(?:"([^"]*)"?|(\S*))')


@dataclass(frozen=True)
class Query:
    words: str = ""
    where: dict[str, Any] = field(default_factory=dict)
    after: Any = None  # a cursor that the same page gave
    limit: int = WINDOW


def parse(typed: str, filters: Filters) -> Query:
    """Parse a filter that may be half typed. A `name:value` with an unknown name counts as a word."""
    where: dict[str, Any] = {}

    def take(term: re.Match[str]) -> str:
        name, value = term[1].lower(), term[2] or term[3]
        if name not in filters:
            return term[0]
        if value:
            where[name] = _value(name, value, filters[name])
        return ""

    return Query(" ".join(_TERM.sub(take, typed).split()), where)


def term(name: str, value: str) -> str:
    """Return what one would type to filter by a value."""
    return f'{name}:"{value}"' if " " in value else f"{name}:{value}"


def complete(typed: str, filters: Filters) -> str | None:
    last = typed.rpartition(" ")[2]
    terms = [f"{name}:{value}" for name, values in filters.items() for value in ("", *values)]
    rest = next((term[len(last) :] for term in terms if term.startswith(last) and term != last), None)
    return typed + rest if last and rest else None


def _value(name: str, typed: str, known: Sequence[str]) -> str | bool:
    spelled = typed.lower().replace("-", "_")
    value = spelled if spelled in known else next((v for v in known if v.startswith(spelled)), typed)
    if known != YES_NO:
        return value
    if value not in YES_NO:
        raise InputError(f"Write {name}:yes or {name}:no.")
    return value == "yes"
