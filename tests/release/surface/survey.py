"""The public surface as it is now."""

import asyncio
import importlib
import inspect
import pkgutil
import re
import tomllib
from typing import get_args

from typer.core import TyperArgument, TyperGroup
from typer.main import get_command

import memdesk
from memdesk.openai_agents import MemdeskProcessor
from memdesk_console.cli.app import application
from memdesk_store.connectors.mcp import tools
from memdesk_store.privacy.exports import format as export
from memdesk_store.service.api import wire
from memdesk_store.service.api.routes import ROUTES
from memdesk_web.api import openapi
from tests.release.surface import printed
from tests.release.surface.facts import fact
from tests.release.surface.shapes import NO_DEFAULT, Types, need, schema_facts, schema_types
from tests.support import ROOT

_CONSTRUCTED = ("Desk", "Request", "Replay")  # the package's other classes are only returned or raised


def survey():
    """It runs commands, so MEMDESK_HOME must name an empty store."""
    types = Types()
    commands = dict(_commands(get_command(application()), "memdesk"))
    facts = [
        *_python(types),
        *(each for path, command in commands.items() for each in _command(path, command)),
        *printed.facts(types, commands),
        *_api(types),
        *_tools(),
        *_settings(commands.values()),
        *_export(),
        *types.facts(),
    ]
    assert len({name for name, _ in facts}) == len(facts), "Two facts have the same name."
    return facts


def public_modules():
    names = [found.name for found in pkgutil.iter_modules(memdesk.__path__) if not found.name.startswith("_")]
    return [memdesk, *(importlib.import_module(f"memdesk.{name}") for name in names)]


def _python(types):
    for module in public_modules():
        yield fact(f"python {module.__name__}")
        for member in module.__all__:
            name, value = f"python {module.__name__}.{member}", getattr(module, member)
            if not inspect.isclass(value):
                yield from types.function(f"{name}()", value)
                continue
            yield fact(name, traits=[f"is a {base.__name__}" for base in _public_bases(value)])
            if member in _CONSTRUCTED or module is not memdesk:
                yield from types.function(f"{name}()", value.__init__)
            if hasattr(value, "__dataclass_fields__"):
                types.name(value)
            elif not issubclass(value, Exception):
                yield from types.members(name, value)
                assigned = re.findall(r"self\.([a-z]\w*)(?::.*)? = ", inspect.getsource(value.__init__))
                yield from (fact(name, attribute) for attribute in assigned)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    yield from (fact(f"extra {extra}") for extra in extras if extra != "dev")


def _public_bases(kind):
    return [
        base
        for base in kind.__bases__
        if base.__name__ in memdesk.__all__ or not (base is object or base.__module__.startswith("memdesk"))
    ]


def _commands(command, path):
    yield path, command
    for name, inner in command.commands.items() if isinstance(command, TyperGroup) else ():
        yield from _commands(inner, f"{path} {name}")


def _command(path, command):
    name, position = f"command {path}", 0
    yield fact(name)
    for param in command.params:
        needed = need(NO_DEFAULT if param.required else param.default or None)
        choices = [f'"{choice}"' for choice in param.type_descriptor.choices or ()]
        repeats = (param.nargs != 1 or param.multiple) and "repeats"
        if isinstance(param, TyperArgument):
            position += 1
            yield fact(name, f"argument {position}", traits=[*needed, f"<{param.name}>", repeats, *choices])
        else:
            first, *others = *param.opts, *param.secondary_opts
            takes = "flag" if param.is_flag else "takes a value"
            yield fact(name, first, traits=[*needed, takes, repeats, *others, *choices])


def _api(types):
    document = openapi.document()
    for route in ROUTES.values():
        name = f"http {route.method} {wire.PREFIX}{route.path}"
        operation = document["paths"][wire.PREFIX + route.path][route.method.lower()]
        yield fact(name, traits=[f"role {route.role or 'any'}", f"id {route.name}"])
        result = ["lines"] if route.streams else types.given(route.result)
        yield fact(name, "(result)", *filter(None, [route.named]), traits=result)
        for parameter in operation["parameters"]:
            schema = parameter["schema"]
            needed = need(NO_DEFAULT if parameter.get("required") else schema.get("default"))
            place = f"in the {parameter['in']}"
            yield fact(name, parameter["name"], traits=[*needed, place, *schema_types(schema, document)])
        if body := operation.get("requestBody"):
            yield from schema_facts(name, body["content"]["application/json"]["schema"], document)
    for error, (status, kind) in wire.PROBLEMS.items():
        yield fact(f"http problem {kind}", traits=[status, error.__name__])
    labels = {f"Memdesk-{label.title()}" for label in _in_sources(r'scope_header\(request, "(\w+)"\)')}
    for header in sorted({wire.CUSTOMER_CODE, wire.READ_ONLY, *labels}):
        yield fact(f"http header {header}")


def _tools():
    for tool in asyncio.run(tools.server(None).list_tools()):
        name = f"mcp {tool.name}"
        yield fact(name)
        yield from schema_facts(name, tool.input_schema, tool.input_schema)
        result = fact(name, "(result)").name
        yield from schema_facts(result, tool.output_schema, tool.output_schema, is_result=True)
    for tool in MemdeskProcessor(None).tools:
        # A strict schema requires every argument. No program sends them, so a new one breaks nothing.
        schema = tool.params_json_schema | {"required": []}
        yield fact(f"openai-agents {tool.name}")
        yield from schema_facts(f"openai-agents {tool.name}", schema, schema)


def _settings(commands):
    of_options = {param.envvar for command in commands for param in command.params if param.envvar}
    for name in sorted(of_options | _in_sources(r"\bMEMDESK_[A-Z_]*[A-Z]\b")):
        yield fact(f"environment {name}")


def _in_sources(pattern):
    sources = (path for root in ("store", "sdk", "web", "console") for path in (ROOT / root).rglob("*.py"))
    return {found for path in sources for found in re.findall(pattern, path.read_text(encoding="utf-8"))}


def _export():
    """`import` reads these lines too, so a field that older exports lack must be optional."""
    yield fact("export", traits=[f"format {export.VERSION}"])
    for line in get_args(export.Line):
        schema = line.model_json_schema()
        name = f"export {schema['properties']['type']['const']}"
        yield fact(name)
        yield from schema_facts(name, schema, schema)
