"""Reading an operation's arguments out of a request."""

from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from memdesk_store.core.errors import InputError
from memdesk_store.service.api import wire
from memdesk_store.service.api.route import KEY, LARGEST_PAGE, PAGE, Route

_COMPLAINTS = {
    "extra_forbidden": "is not known",
    "unexpected_keyword_argument": "is not known",
    "missing": "is missing",
    "string_type": "must be text",
}
_TYPES = ("datetime", "str")  # pydantic names the member of a union that it tried


def read(route: Route, request: Request, body: bytes) -> dict[str, Any]:
    try:
        query = dict(
            parse_qsl(request.scope["query_string"].decode(), keep_blank_values=True, errors="surrogatepass")
        )
        given = {name: _segment(route, name, value) for name, value in request.path_params.items()}
        if KEY in route.fields and "idempotency-key" in request.headers:
            given[KEY] = unquote(request.headers["idempotency-key"], errors="surrogatepass")
    except UnicodeError:
        raise InputError("The address or a header is not percent-encoded UTF-8.") from None
    paging = _paging(route, query)
    if route.method != "GET" and query:
        raise InputError(f"Send {min(query)!r} in the JSON body, not in the address.")
    sent = _with_objects(route, query) if route.method == "GET" else _json(request, body)
    return given | _checked(model_of(route), sent) | paging


@cache
def model_of(route: Route) -> type[BaseModel]:
    """The arguments that come in the query of a GET, or the body of any other request."""
    elsewhere = {*route.in_path, KEY, *(["limit", route.paging.argument] if route.paging else [])}
    fields: dict[str, Any] = {
        # Under an alias, as a name such as `json` or `copy` would hide one of BaseModel's own.
        f"{name}_": (field.annotation, Field(alias=name, **_default(field.default, field.required)))
        for name, field in route.fields.items()
        if name not in elsewhere
    }
    title = "".join(word.capitalize() for word in route.name.split("_"))
    return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)


def _default(value: object, required: bool) -> dict[str, Any]:
    return {} if required else {"default_factory": lambda: value} if value is ... else {"default": value}


def _segment(route: Route, name: str, value: str) -> str | int:
    if route.fields[name].annotation is not int:
        return unquote(value, errors="surrogatepass")
    if not (value.isdecimal() and len(value) < 19):
        raise InputError(f"The {name} must be a whole number.")
    return int(value)


def _paging(route: Route, query: dict[str, str]) -> dict[str, Any]:
    if route.paging is None:
        return {}
    limit, cursor = query.pop("limit", str(PAGE)), query.pop("cursor", None)
    if not (limit.isdecimal() and len(limit) < 10 and 1 <= int(limit) <= LARGEST_PAGE):
        raise InputError(f"The limit must be a whole number from 1 to {LARGEST_PAGE:,}.")
    if cursor is None:
        return {"limit": int(limit)}
    argument = route.paging.argument
    try:
        return {
            "limit": int(limit),
            argument: wire.adapter(route.fields[argument].annotation).validate_python(cursor),
        }
    except ValidationError:
        raise InputError("The cursor is not one from a Link header.") from None


def _with_objects(route: Route, query: dict[str, str]) -> dict[str, Any]:
    sent: dict[str, Any] = dict(query)
    for name in (name for name in query if name in route.fields and route.fields[name].is_object):
        try:
            sent[name] = wire.loads(query[name].encode(errors="surrogatepass"))
        except InputError:
            raise InputError(f"The argument {name} must be a JSON object.") from None
    return sent


def _json(request: Request, body: bytes) -> object:
    if body and request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise HTTPException(415, "Send the body as application/json.")
    return wire.loads(body) if body else {}


def _checked(model: type[BaseModel], sent: object) -> dict[str, Any]:
    if not isinstance(sent, dict):
        raise InputError("The body must be a JSON object.")
    try:
        checked = model.model_validate(sent)
    except ValidationError as error:
        raise InputError(" ".join(_complaints(error))) from None
    return {name.removesuffix("_"): getattr(checked, name) for name in checked.model_fields_set}


def _complaints(error: ValidationError) -> Iterator[str]:
    """A sentence for each of the first few bad fields. None quotes the value, which may be private."""
    by_field = {problem["loc"][:1]: problem for problem in reversed(error.errors(include_input=False))}
    for problem in list(by_field.values())[:5]:
        what = _COMPLAINTS.get(problem["type"]) or problem["msg"].replace("Input should", "must")
        what = "must be null, or be left out" if what == "must be ''" else what
        yield f"The argument {_named(problem['loc'])} {what}."


def _named(location: tuple[int | str, ...]) -> str:
    """A field's name, with its place if it is within a list. Items are counted from 1."""
    match location:
        case (field, int(index), str(inner), *_) if inner not in _TYPES:
            return f"{inner[:50]} in item {index + 1} of {field}"
        case (field, int(index), *_):
            return f"{field}, in item {index + 1},"
        case _:
            return ".".join(str(part)[:50] for part in location[:2] if part not in _TYPES)
