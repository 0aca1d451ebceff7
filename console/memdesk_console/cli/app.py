"""The command tree."""

from typing import Annotated

import typer

from memdesk_console.cli import (
    agents,
    audit,
    browse,
    channels,
    connections,
    erasure,
    importing,
    interfaces,
    lifecycle,
    policy,
    postgres,
    privacy,
    provenance,
    review,
    sync,
    tokens,
    upkeep,
)
from memdesk_console.cli.help import Group

app = typer.Typer(
    help="Review, audit and provably erase what AI agents remember. On its own, opens the terminal console.",
    epilog="memdesk demo\nmemdesk import ~/.claude\nmemdesk why ticket-4711",
    cls=Group,
    pretty_exceptions_enable=False,  # a traceback with local variables would print stored text
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (
    interfaces,
    tokens,
    channels,
    browse,
    review,
    lifecycle,
    policy,
    provenance,
    erasure,
    privacy,
    audit,
    importing,
    sync,
    upkeep,
    connections,
    postgres,
    agents,
):
    app.add_typer(group.commands)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="Open the console only to look.")] = False,
) -> None:
    if show_version:
        from importlib.metadata import version

        print(f"memdesk {version('memdesk')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        interfaces.console(read_only=read_only)
    elif read_only:
        context.fail("--read-only is for the console, and goes with no command.")
