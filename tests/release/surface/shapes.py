"""Reading facts off signatures, types and JSON schemas."""

import dataclasses
import inspect
import json
from types import EllipsisType, NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel
from typing_extensions import is_typeddict

from tests.release.surface.facts import OPTIONAL, REQUIRED, fact

NO_DEFAULT = inspect.Parameter.empty


def need(default):
    if default is NO_DEFAULT:
        return [REQUIRED]
    is_plain = isinstance(default, str | int | float) and default != ""
    return [OPTIONAL, is_plain and f"default {json.dumps(default)}"]


class Types:
    """Names types, and keeps those of ours that it meets, so that their fields are recorded too."""

    def __init__(self):
        self._ours = {}

    def function(self, name, function):
        hints = get_type_hints(function)
        yield fact(name)
        if function.__name__ != "__init__":
            yield fact(name, "(result)", traits=self.given(hints["return"]))
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
        for position, parameter in enumerate(parameters, 1):
            hint = hints[parameter.name]
            if parameter.kind is parameter.VAR_KEYWORD:
                named = (
                    {} if hint is object else get_type_hints(get_args(hint)[0])
                )  # else only to refuse them
                for key, inner in named.items():
                    yield fact(name, key, traits=[OPTIONAL, *self.accepted(inner)])
                continue
            is_many = parameter.kind is parameter.VAR_POSITIONAL
            place = parameter.kind is not parameter.KEYWORD_ONLY and f"position {position}"
            needed = [OPTIONAL, "repeats"] if is_many else need(parameter.default)
            yield fact(name, parameter.name, traits=[*needed, place, *self.accepted(hint)])

    def accepted(self, hint):
        """The `Store` that a Desk also takes is internal."""
        options = [option for option in _options(hint) if getattr(option, "__name__", "") != "Store"]
        return [*map(self.name, options), *_words(hint)]

    def given(self, hint):
        return [self.name(hint), *_words(hint)]

    def name(self, hint):
        origin, inner = get_origin(hint), get_args(hint)
        if origin is Annotated:
            return self.name(inner[0])
        if origin in (Union, UnionType):
            return " | ".join(sorted({self.name(option) for option in inner}, key=lambda n: (n == "None", n)))
        if origin is Literal:
            return type(inner[0]).__name__
        if origin or isinstance(hint, list):
            return f"{origin.__name__ if origin else ''}[{', '.join(map(self.name, inner or hint))}]"
        if hint in (NoneType, None, EllipsisType):
            return "..." if hint is EllipsisType else "None"
        if hint.__module__.startswith("memdesk") and _fields(hint):
            assert self._ours.setdefault(hint.__name__, hint) is hint, f"Two types are named {hint.__name__}."
        return hint.__name__

    def facts(self):
        """Call it last."""
        done = {}
        while waiting := [name for name in self._ours if name not in done]:
            for name in waiting:
                done[name] = list(self._members(f"type {name}", self._ours[name]))
        return [each for name in sorted(done) for each in done[name]]

    def _members(self, name, kind):
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        hidden = {field.name for field in fields if not field.repr}
        for field, hint in _fields(kind).items():
            yield fact(name, field, traits=[*self.given(hint), field in hidden and "not in JSON"])
        if fields:
            yield from self.members(name, kind)

    def members(self, name, kind):
        """Methods and properties. Those that a framework's base class has are that framework's."""
        ours = [base for base in kind.__mro__ if base.__module__.startswith("memdesk")]
        theirs = [base for base in kind.__mro__ if base not in ours]
        for member in sorted({member for base in ours for member in vars(base)}):
            if member.startswith("_") or any(hasattr(base, member) for base in theirs):
                continue
            value = inspect.getattr_static(kind, member)
            if isinstance(value, property):
                yield fact(name, member, traits=self.given(get_type_hints(value.fget)["return"]))
            elif inspect.isfunction(value) or isinstance(value, staticmethod):
                yield from self.function(f"{name}.{member}()", getattr(kind, member))
        for protocol in ("__enter__", "__getitem__", "__iter__", "__len__"):
            if any(protocol in vars(base) for base in ours):
                yield fact(name, protocol)


def _fields(kind):
    if dataclasses.is_dataclass(kind) or is_typeddict(kind):
        return get_type_hints(kind)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return {}


def _options(hint):
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _words(hint):
    if get_origin(hint) is Literal:
        return [json.dumps(word) for word in get_args(hint)]
    return [word for inner in get_args(hint) for word in _words(inner)]


def schema_facts(name, schema, root, *, is_result=False):
    """The properties of a JSON schema, at any depth. References are looked up in `root`."""
    for option in _schemas(schema, root):
        if isinstance(option.get("items"), dict):
            yield from schema_facts(name, option["items"], root, is_result=is_result)
        for key, inner in option.get("properties", {}).items():
            if is_result:
                kinds = schema_types(inner, root)
                words = [kind for kind in kinds if kind.startswith('"')]
                found = fact(name, key, traits=[" | ".join(k for k in kinds if k not in words), *words])
            else:
                default = NO_DEFAULT if key in option.get("required", ()) else inner.get("default")
                found = fact(name, key, traits=[*need(default), *schema_types(inner, root)])
            yield found
            yield from schema_facts(found.name, inner, root, is_result=is_result)


def schema_types(schema, root):
    found = []
    for option in _schemas(schema, root):
        if isinstance(option.get("items"), dict):
            found += [f"array of {kind}" for kind in schema_types(option["items"], root)]
        else:
            found += [option.get("type", "any"), *map(json.dumps, option.get("enum", ()))]
    return found


def _schemas(schema, root):
    if "$ref" in schema:
        target = root
        for part in schema["$ref"].split("/")[1:]:
            target = target[part]
        return _schemas(target, root)
    return [each for option in schema.get("anyOf", ()) for each in _schemas(option, root)] or [schema]
