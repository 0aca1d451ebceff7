"""Conditions on JSON values, in the notation that LangGraph's stores share, with some operators added."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

Test = Callable[[Any], bool]

_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}

OF_LANGGRAPH = ("$eq", "$ne", *_COMPARISONS)
OPERATORS = (*OF_LANGGRAPH, "$in", "$nin", "$contains", "$icontains", "$exists", "$and", "$or", "$not")


def parse(where: Mapping[str, Any] | None, operators: Sequence[str] = OF_LANGGRAPH) -> Test:
    """Return a function that says whether a value passes the filter. Refuses an unknown operator."""
    inputs.json_text(where, "filter")
    return _test(dict(where), operators) if where else lambda value: True


def _test(wanted: Any, operators: Sequence[str]) -> Test:
    if not isinstance(wanted, dict):
        return _operator("$eq", wanted, operators)
    if not wanted:
        return lambda value: isinstance(value, dict)
    tests = [
        (_operator if str(name).startswith("$") else _field)(str(name), inner, operators)
        for name, inner in wanted.items()
    ]
    return lambda value: all(test(value) for test in tests)


def _field(name: str, wanted: Any, operators: Sequence[str]) -> Test:
    test = _test(wanted, operators)
    return lambda value: isinstance(value, dict) and test(_at(value, name))


def _operator(name: str, operand: Any, operators: Sequence[str]) -> Test:
    inputs.choice(name, "filter's operator", operators)
    operand = list(operand) if isinstance(operand, tuple) else operand
    match name, operand:
        case "$eq" | "$ne", _:
            return lambda value: (value == operand) == (name == "$eq")
        case "$gt" | "$gte" | "$lt" | "$lte", _:
            return lambda value: _compares(_COMPARISONS[name], value, operand)
        case "$in" | "$nin", list():
            return lambda value: any(each in operand for each in (value, *_items(value))) == (name == "$in")
        case "$contains", _:
            return lambda value: operand in _items(value) or (_are_texts(value, operand) and operand in value)
        case "$icontains", str():
            return lambda value: any(
                isinstance(each, str) and operand.casefold() in each.casefold()
                for each in (value, *_items(value))
            )
        case "$exists", bool():
            return lambda value: (value is not None) == operand
        case "$and" | "$or", list():
            tests, combine = [_test(each, operators) for each in operand], all if name == "$and" else any
            return lambda value: combine(test(value) for test in tests)
        case "$not", dict():
            test = _test(operand, operators)
            return lambda value: not test(value)
    takes = {"$icontains": "a text", "$exists": "true or false", "$not": "an object"}.get(name, "a list")
    raise InputError(f"The filter's operator {name} takes {takes}.")


def _compares(compare: Callable[[Any, Any], bool], value: Any, operand: Any) -> bool:
    try:
        return compare(float(value), float(operand))
    except (TypeError, ValueError, OverflowError):
        return _are_texts(value, operand) and compare(value, operand)


def _are_texts(*values: object) -> bool:
    return all(isinstance(value, str) for value in values)


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _at(value: Any, name: str) -> Any:
    """Return a field of a value. A name with dots may lead to a nested field."""
    for part in [name] if name in value else name.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value
