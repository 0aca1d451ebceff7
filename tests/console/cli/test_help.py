import re
import shlex
from importlib.metadata import version

import pytest
from rich.console import Console
from typer.main import get_command

from memdesk_console.cli.app import application
from memdesk_console.cli.output import emit_listing, table
from tests.console.cli import reference
from tests.console.cli.harness import run, says
from tests.support import propose, python


def test_the_manual_is_up_to_date():
    written = reference.MANUAL.read_text(encoding="utf-8")
    assert written == reference.manual(), "Run: python -m tests.console.cli.reference"


def test_every_command_has_a_heading_and_an_example_that_parses():
    root = get_command(application()).make_context("memdesk", [])
    for path, command, heading in reference.leaves():
        example = f"memdesk {command.epilog}"
        assert heading, path
        assert f"{example} ".startswith(f"{path} "), f"{path} has no example"
        command.make_context(
            path, shlex.split(re.split(" [<>|] ", example.removeprefix(path))[0]), parent=root
        )


def test_help_is_grouped_plain_and_has_the_example():
    overview, one = says("--help"), says("hold", "place", "-h")
    assert "\nErase:\n  erase " in overview
    assert "\nExample:\n  memdesk hold place " in one
    assert "\x1b" not in overview + one
    assert says("--version") == f"memdesk {version('memdesk')}\n"


def test_help_loads_no_database_console_or_server():
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    out, err = python(code + "from memdesk_console.cli import main; main()", "--help").communicate()
    assert "Usage: memdesk" in out
    assert "typer" in err.split()
    assert {"sqlalchemy", "textual", "fastapi"}.isdisjoint(err.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["aprove"], "'approve'"),
        (["show"], "`memdesk show --help`"),
        (["--read-only", "undo"], "the console"),
    ],
)
def test_wrong_usage_is_one_plain_line(arguments, cause):
    result = run(*arguments)
    [message] = result.err.splitlines()
    assert (result.code, result.out) == (2, "")
    assert cause in message


def test_the_shell_completes_commands_values_and_ids(home, monkeypatch, request):
    def offered(line):
        monkeypatch.setenv("_MEMDESK_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", f"memdesk {line}")
        monkeypatch.setenv("COMP_CWORD", str(len(line.split())))
        return says().split()

    assert (offered("appr"), offered("list --state qu"), offered("show m")) == (
        ["approve"],
        ["quarantined"],
        [],
    )
    assert not home.exists()
    memory = propose(request.getfixturevalue("desk"), "Alice likes tea.")
    assert offered("approve m") == [memory.ref]


@pytest.mark.parametrize(
    ("terminal", "as_json", "shown"), [(True, False, 100), (False, False, 500), (True, True, 500)]
)
def test_only_a_terminal_gets_a_listing_cut_short_and_is_told(capsys, monkeypatch, terminal, as_json, shown):
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    emit_listing(lambda limit: (["x"] * 500)[:limit], None, as_json, " ".join)
    out, err = capsys.readouterr()
    assert (out.count("x"), "first 100" in err) == (shown, shown == 100)


def test_a_table_keeps_its_text_readable_at_any_width_and_whole_in_a_pipe():
    text = "小明 " + "likes tea " * 25

    def printed(width, terminal):
        console = Console(width=width, force_terminal=terminal, color_system=None)
        with console.capture() as capture:
            grid = table(["Id", "Subject", "Text"], [["m1", "s" * 40, text]], empty="", squeeze=["Subject"])
            console.print(grid, crop=False)
        return capture.get().splitlines()[1:]

    assert printed(80, True) == [f"m1  {'s' * 23}…  {text[:47]}…"]
    assert printed(50, True) == [f"m1  {'s' * 23}…", f"  {text[:45]}…"]
    assert printed(50, False) == [f"m1  {'s' * 40}  {text.strip()}"]
