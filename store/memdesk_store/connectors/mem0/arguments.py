"""Reading mem0's ids, filters, metadata and dates."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Self

from memdesk_store.core import inputs
from memdesk_store.core.canonical import timestamp
from memdesk_store.core.errors import InputError
from memdesk_store.memory import json_filters

_IDS = ("user_id", "agent_id", "run_id")
_RANGES = ("gt", "gte", "lt", "lte")
_OPERATORS = ("eq", "ne", *_RANGES, "in", "nin", "contains", "icontains")


@dataclass(frozen=True)
class Ids:
    """Whose conversation a call belongs to."""

    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None

    def checked(self) -> Self:
        """Return the ids without the spaces around them. Raises InputError unless there is at least one."""
        if not (given := {name: value for name, value in vars(self).items() if value is not None}):
            raise InputError("Give at least one of user_id, agent_id and run_id.")
        return replace(self, **{name: _id(name, value) for name, value in given.items()})

    def given(self) -> dict[str, str]:
        """Return those that are set, by name."""
        return {name: value for name, value in vars(self).items() if value}


def ids_in(filters: dict[str, Any] | None) -> Ids:
    """Return the ids at the top of a filter."""
    if not isinstance(filters, dict) or filters.keys().isdisjoint(_IDS):
        raise InputError("filters must have user_id, agent_id or run_id, as in filters={'user_id': 'u1'}.")
    return Ids(**{name: _id(name, filters[name]) for name in _IDS if name in filters})


def translated(filters: object, depth: int = inputs.MAX_METADATA_NESTING) -> dict[str, Any]:
    """Return a filter in this store's notation."""
    if not (isinstance(filters, dict) and depth):
        raise InputError("Each filter within AND, OR or NOT must be a dict, and not nested too deep.")
    fields: dict[str, Any] = {}
    for name, wanted in filters.items():
        if name in ("AND", "OR", "NOT"):
            if not isinstance(wanted, list) or not (wanted or name == "AND"):
                raise InputError(f"The filter's {name} takes a list of one or more filters.")
            inner = [translated(each, depth - 1) for each in wanted]
            fields[f"${name.lower()}"] = {"$or": inner} if name == "NOT" else inner
        elif name in ("data", "hash"):
            raise InputError(f"Memdesk cannot filter by {name!r}. Search for the words instead.")
        elif wanted != "*":
            fields[f"metadata.{name}" if name in json_filters.RESERVED else name] = _condition(name, wanted)
    return fields


def own_metadata(metadata: dict[str, Any] | None, filed_under: dict[str, str]) -> dict[str, Any]:
    """Return a caller's metadata without the ids that it repeats. Refuses one that it would change."""
    own = {} if metadata is None else inputs.json_object(metadata, "metadata")
    for name in (*_IDS, "actor_id"):
        if name in own and str(own.pop(name) or "") != filed_under.get(name, ""):
            raise InputError(f"metadata cannot set {name!r}. Leave it out, or give the key another name.")
    return own


def last_day(given: object) -> str:
    """Return an expiration date as its tag has it. None, which is no expiry, gives an empty tag."""
    try:
        return "" if given is None else date.fromisoformat(inputs.name(given, "expiration_date")).isoformat()
    except ValueError:
        raise InputError(f"The expiration_date {given!r} is not a date such as 2031-01-31.") from None


def top_k(given: object) -> int:
    """Check how many results are wanted, which may be none."""
    return 0 if type(given) is int and given == 0 else inputs.count(given, "top_k")


def _id(name: str, given: object) -> str:
    if given is None or isinstance(given, dict | list) or given == "*":
        raise InputError(f"The {name} must be one id, not {given!r}.")
    if len(words := inputs.name(str(given), name).split()) > 1:
        raise InputError(f"The {name} may have no space in it.")
    return words[0]


def _condition(name: str, wanted: Any) -> Any:
    """As in mem0, a list of values matches by any of them, and "ne" only where there is a value."""
    if name in _IDS and isinstance(wanted, str):
        return wanted
    if not isinstance(wanted, dict):
        return {"$in": wanted if isinstance(wanted, list) else [wanted]}
    tests: list[dict[str, Any]] = []
    for operator, operand in wanted.items():
        match inputs.choice(operator, "filter's operator", _OPERATORS):
            case "eq":
                tests.append({"$in": [operand]})
            case "ne" | "nin":
                tests.append({"$exists": True, "$nin": [operand] if operator == "ne" else operand})
            case _:
                is_time = operator in _RANGES and name in ("created_at", "updated_at")
                tests.append({f"${operator}": _time(operand) if is_time else operand})
    if not tests:
        raise InputError(f"The filter has no condition for {name!r}.")
    return tests[0] if len(tests) == 1 else {"$and": tests}


def _time(given: object) -> object:
    return given if isinstance(given, datetime) else timestamp(inputs.parse_time(str(given)))
