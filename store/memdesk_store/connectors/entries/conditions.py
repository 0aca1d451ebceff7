"""Filters on values, in the notation that LangGraph's stores share."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

Test = Callable[[Any], bool]

_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def parse(where: Mapping[str, Any] | None) -> Test:
    """Return a function that says whether a value passes the filter. Refuses an unknown operator."""
    inputs.json_text(where, "filter")
    return _test(dict(where)) if where else lambda value: True


def _test(wanted: Any) -> Test:
    if not isinstance(wanted, dict):
        return _comparison("$eq", wanted)
    if any(str(name).startswith("$") for name in wanted):
        tests = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    fields = {str(name): _test(inner) for name, inner in wanted.items()}
    return lambda value: isinstance(value, dict) and all(test(_at(value, n)) for n, test in fields.items())


def _comparison(name: str, operand: Any) -> Test:
    operand = list(operand) if isinstance(operand, tuple) else operand
    if name in ("$eq", "$ne"):
        return lambda value: (value == operand) == (name == "$eq")
    compare = _COMPARISONS.get(name)
    if compare is None:
        raise InputError(
            f"The filter's operator {name!r} is not one of: $eq, $ne, {', '.join(_COMPARISONS)}."
        )

    def test(value: Any) -> bool:
        try:
            return bool(compare(float(value), float(operand)))
        except (TypeError, ValueError, OverflowError):
            return isinstance(value, str) and isinstance(operand, str) and compare(value, operand)

    return test


def _at(value: Any, name: str) -> Any:
    """Return a field of a value. A name with dots may lead to a nested field."""
    for part in [name] if name in value else name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
