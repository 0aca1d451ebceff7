"""A command loads only what it uses."""

import re
from importlib import import_module

import pytest
import typer
from typer.main import get_command

import memdesk
from memdesk import Desk
from memdesk_console import render
from memdesk_console.cli.app import MODULES
from tests.support import propose, python

pytestmark = pytest.mark.local

LIBRARIES = {"alembic", "fastapi", "httpx2", "jinja2", "mcp", "openai", "psycopg", "textual", "yaml"}
OTHER_JOBS = r"""memdesk_store\.(
    advice\. | connectors\.\w+\. | tracing\.(why|views) | privacy\.(erasure\.(job|views)|exports\.|report\.)
    | service\.(api\.uploads|maintenance\.|health) | review\.decisions
)"""
SCREENING = r"memdesk_store\.text\.flags\.(examine|instructions|lexicon|likeness|personal|secrets)"


def loaded(code, *arguments):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    process = python(report + code, *arguments)
    _, err = process.communicate()
    assert process.returncode == 0, err
    return set(err.split())


def loaded_by(*arguments):
    return loaded("from memdesk_console.cli import main; main()", *arguments)


def matching(pattern, modules):
    return {module for module in modules if re.match(pattern, module, re.VERBOSE)}


def test_the_inbox_loads_no_other_command_or_operation_and_nothing_that_screens_a_text():
    with Desk() as desk:
        propose(desk, "Alice likes tea.")
    modules = loaded_by("inbox")
    assert "memdesk_store.review.inbox" in modules
    assert [name for name in MODULES if f"memdesk_console.cli.{name}" in modules] == ["browse"]
    assert not modules & {*LIBRARIES, "rich.progress", "sqlalchemy.dialects.postgresql"}
    assert not matching(OTHER_JOBS, modules) | matching(SCREENING, modules)


def test_through_a_server_it_loads_no_other_operation_either(server, monkeypatch):
    monkeypatch.setenv("MEMDESK_URL", server.url)
    monkeypatch.setenv("MEMDESK_TOKEN", server.token("reviewer"))
    modules = loaded_by("inbox")
    assert "memdesk_store.service.api.routes" in modules
    assert not matching(OTHER_JOBS, modules) | matching(SCREENING, modules)


def test_importing_the_package_loads_no_library():
    assert not loaded("import memdesk") & {*LIBRARIES, "cryptography", "pydantic", "sqlalchemy"}


@pytest.mark.parametrize("package", [memdesk, render])
def test_a_package_has_each_name_that_it_exports_and_no_other(package):
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
    assert set(package.__all__) <= set(dir(package))
    assert not hasattr(package, "Dask")


def test_each_command_is_listed_with_its_module():
    for module, names in MODULES.items():
        app = typer.Typer()
        app.add_typer(import_module(f"memdesk_console.cli.{module}").commands)
        assert sorted(get_command(app).commands) == sorted(names.split())
