"""The API's description in OpenAPI 3.1."""

import inspect
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from types import NoneType
from typing import Any, get_args

from pydantic import BaseModel, TypeAdapter

from memdesk_store.service.api import wire
from memdesk_store.service.api.route import KEY, LARGEST_PAGE, PAGE, Route
from memdesk_store.service.api.routes import ROUTES, SECTIONS
from memdesk_web.api.arguments import model_of

Json = dict[str, Any]

_TEXT = {"type": "string"}
_ROLES = {
    None: "any",
    "agent": "agent or admin",
    "auditor": "auditor, reviewer or admin",
    "reviewer": "reviewer or admin",
    "admin": "admin",
}


class ProblemDetails(BaseModel):
    """An error, as RFC 9457 has it."""

    type: str
    title: str
    status: int
    detail: str


@cache
def document() -> Json:
    types: list[tuple[Any, Any]] = [("problem", ProblemDetails)]
    for route in ROUTES.values():
        types += [((route.name, "in"), model_of(route))]
        types += [] if route.streams else [((route.name, "out"), route.result)]
    found, definitions = TypeAdapter.json_schemas(
        [(key, "validation", wire.adapter(annotation)) for key, annotation in types],
        ref_template="#/components/schemas/{model}",
    )
    schemas, components = {key: schema for (key, _), schema in found.items()}, definitions["$defs"]
    paths: dict[str, Json] = {}
    for section, routes in SECTIONS.items():
        for route in routes:
            given = components.pop(schemas[route.name, "in"]["$ref"].rpartition("/")[2])
            operation = _operation(route, given, schemas.get((route.name, "out")), schemas["problem"])
            paths.setdefault(wire.PREFIX + route.path, {})[route.method.lower()] = operation | {
                "tags": [section]
            }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Memdesk", "version": version("memdesk")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(route: Route, given: Json, result: Json | None, problem: Json) -> Json:
    operation: Json = {
        "operationId": route.name,
        "summary": route.summary,
        "description": f"{inspect.getdoc(route.operation) or ''}\n\nRole: {_ROLES[route.role]}.".strip(),
        "parameters": list(_parameters(route, given)),
        "responses": _success(route, result)
        | {
            "default": {
                "description": "A problem",
                "content": {"application/problem+json": {"schema": problem}},
            }
        },
    }
    if route.method != "GET" and given["properties"]:
        operation["requestBody"] = {
            "required": "required" in given,
            "content": {"application/json": {"schema": given}},
        }
    return operation


def _parameters(route: Route, given: Json) -> Iterator[Json]:
    yield from ({"name": name, "in": "path", "required": True, "schema": _TEXT} for name in route.in_path)
    if KEY in route.fields:
        about = "A repeat with the same key returns the first result, and changes nothing."
        yield {"name": "Idempotency-Key", "in": "header", "description": about, "schema": _TEXT}
    if route.paging:
        size = {"type": "integer", "minimum": 1, "maximum": LARGEST_PAGE, "default": PAGE}
        yield {"name": "limit", "in": "query", "schema": size}
        yield {
            "name": "cursor",
            "in": "query",
            "description": "From the last page's Link header.",
            "schema": _TEXT,
        }
    for name, schema in given["properties"].items() if route.method == "GET" else ():
        sent = _TEXT | {"contentMediaType": "application/json"} if route.fields[name].is_object else schema
        yield {"name": name, "in": "query", "required": name in given.get("required", ()), "schema": sent}


def _success(route: Route, result: Json | None) -> Json:
    if route.result is NoneType:
        return {"204": {"description": "Done"}}
    if route.named:
        result = {"type": "object", "properties": {route.named: result}, "required": [route.named]}
    content = {"text/plain": {"schema": _TEXT}} if route.streams else {"application/json": {"schema": result}}
    link = {"Link": {"description": 'With rel="next", where there may be more.', "schema": _TEXT}}
    done = {"description": "Done", "content": content} | ({"headers": link} if route.paging else {})
    may_be_none = NoneType in get_args(route.result)
    return {"200": done} | ({"204": {"description": "There is none"}} if may_be_none else {})
