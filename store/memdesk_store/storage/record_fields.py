"""Reading, writing and searching any model of `records`, by the types of its fields."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from functools import cache
from itertools import count
from typing import Annotated, Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

_Model = TypeVar("_Model")


class NotContent:
    """Marks a field that holds only our own words and ids. With `keys`, only those entries of it."""

    def __init__(self, *keys: str) -> None:
        self.keys = keys


@dataclass(frozen=True)
class RepeatsContent:
    """Marks a field that only repeats others of its record. It is not searched, and a redaction drops it."""


@dataclass(frozen=True)
class FreeForm:
    """Marks a caller's own JSON, whose keys and numbers are content too."""


@dataclass(frozen=True)
class NotExported:
    """Marks a field that an export leaves out, because the store that imports it works it out again."""


Content = Annotated[str, "content"]
"""Words that came from outside the store, and may be about a person."""

Json = Annotated[dict[str, Any], FreeForm()]
"""An object that came from outside the store. Any part of it may be about a person."""

Opaque = Annotated[str, NotContent()]
"""An id, a hash, a time or one of our own fixed words."""


def to_stored(record: object) -> dict[str, Any]:
    """Return a record as the JSON object that is sealed. Fields that are None are left out."""
    stored = {name: value for name, value in vars(record).items() if value is not None}
    model: type = type(record)
    for name in stored.keys() & _nested(model):
        stored[name] = _plain(stored[name])
    return stored


def from_stored(model: type[_Model], stored: Mapping[str, Any]) -> _Model:
    """Return the record that a JSON object stands for."""
    nested: dict[str, object] = {
        name: [from_stored(inner, each) for each in value]
        if isinstance(value, list)
        else from_stored(inner, value)
        for name, inner in _nested(cast(type, model)).items()
        if (value := stored.get(name)) is not None
    }
    return model(**{**stored, **nested}) if nested else model(**stored)


def exported_fields(model: type) -> dict[str, Any]:
    """Return the type of each field that an export carries, by its name."""
    types = get_type_hints(model)
    return {name: types[name] for name, hint in _hints(model).items() if not _marks(hint, NotExported)}


def content_fields(model: type) -> list[str]:
    """Return the names of the fields that can hold content."""
    return list(_content(model))


def texts_in(record: object) -> Iterator[str]:
    """Yield every piece of content in a record, at any depth."""
    model: type = type(record)
    for name, skipped in _content(model).items():
        if (value := getattr(record, name)) is not None:
            yield from _json_texts(value) if name in _free_form(model) else _texts(value, skipped)


def with_texts(record: _Model, change: Callable[[str], str]) -> _Model:
    """Return a copy in which `change` has rewritten each piece of content, and nothing repeats the old."""
    model: Any = type(record)
    repeats = {name: None for name, hint in _hints(model).items() if _marks(hint, RepeatsContent)}
    changed = {
        name: _changed_json(getattr(record, name), change)
        if name in _free_form(model)
        else _changed(getattr(record, name), change, skipped)
        for name, skipped in _content(model).items()
    }
    return replace(record, **changed, **repeats)  # type: ignore[type-var]


def _texts(value: object, skipped: frozenset[str] = frozenset()) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from (text for key, inner in value.items() if key not in skipped for text in _texts(inner))
    elif isinstance(value, list | tuple):
        yield from (text for inner in value for text in _texts(inner, skipped))
    elif is_dataclass(value):
        yield from texts_in(value)


def _changed(value: object, change: Callable[[str], str], skipped: frozenset[str] = frozenset()) -> object:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: inner if key in skipped else _changed(inner, change) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_changed(inner, change, skipped) for inner in value]
    return with_texts(value, change) if is_dataclass(value) else value


def _json_texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from (text for pair in value.items() for part in pair for text in _json_texts(part))
    elif isinstance(value, list):
        yield from (text for inner in value for text in _json_texts(inner))
    elif value is not None and not isinstance(value, bool):
        yield str(value)


def _changed_json(value: object, change: Callable[[str], str]) -> object:
    """A number that changes becomes text. Keys that become the same are numbered, so no value is lost."""
    if isinstance(value, dict):
        changed: dict[str, object] = {}
        for key, inner in value.items():
            if (new := change(key)) != key:
                options = (new if number == 1 else f"{new} {number}" for number in count(1))
                new = next(each for each in options if each not in changed and each not in value)
            changed[new] = _changed_json(inner, change)
        return changed
    if isinstance(value, list):
        return [_changed_json(inner, change) for inner in value]
    if value is None or isinstance(value, bool):
        return value
    return value if (text := change(str(value))) == str(value) else text


def _plain(value: object) -> object:
    if isinstance(value, list):
        return list(map(_plain, value))
    return {name: _plain(inner) for name, inner in vars(value).items()} if is_dataclass(value) else value


@cache
def _hints(model: type) -> dict[str, Any]:
    hints = get_type_hints(model, include_extras=True)
    return {name: hints[name] for name in vars(model)["__dataclass_fields__"]}


@cache
def _nested(model: type) -> dict[str, type]:
    """The fields that hold another model, or a list of them."""
    return {
        name: part
        for name, hint in _hints(model).items()
        for part in _parts(hint)
        if isinstance(part, type) and is_dataclass(part)
    }


@cache
def _content(model: type) -> dict[str, frozenset[str]]:
    """The fields that can hold content, each with the keys of a mapping that do not."""
    return {
        name: frozenset(key for mark in _marks(hint, NotContent) for key in mark.keys)
        for name, hint in _hints(model).items()
        if _can_hold_content(hint)
    }


@cache
def _free_form(model: type) -> set[str]:
    return {name for name, hint in _hints(model).items() if _marks(hint, FreeForm)}


def _can_hold_content(hint: Any) -> bool:
    if get_origin(hint) is Annotated:
        inner, *marks = get_args(hint)
        is_exempt = RepeatsContent() in marks or any(isinstance(m, NotContent) and not m.keys for m in marks)
        return not is_exempt and _can_hold_content(inner)
    if get_origin(hint) is Literal:
        return False
    if arguments := get_args(hint):
        return any(map(_can_hold_content, arguments))
    return hint not in (bool, int, float, type(None))


def _marks(hint: Any, kind: type[_Model]) -> list[_Model]:
    return [part for part in _parts(hint) if isinstance(part, kind)]


def _parts(hint: Any) -> Iterator[Any]:
    """A type, and all the types and marks within it."""
    yield hint
    for argument in get_args(hint):
        yield from _parts(argument)
