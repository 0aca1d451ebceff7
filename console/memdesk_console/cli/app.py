"""The command tree."""

from importlib import import_module
from typing import Annotated

import typer

from memdesk_console.cli.help import Group

MODULES = {
    "interfaces": "serve demo",
    "tokens": "token",
    "channels": "channel",
    "browse": "inbox list search show",
    "review": "approve reject snooze merge undo quarantine release pin edit rollback expire promote",
    "lifecycle": "status scan extract consolidate stale confirm sweep lessons",
    "policy": "policy",
    "provenance": "runs why why-not impact lineage compare",
    "erasure": "erase residue receipts",
    "privacy": "request hold subject",
    "audit": "log checkpoint pubkey report verify",
    "importing": "import",
    "sync": "sync",
    "upkeep": "export backup restore doctor",
    "connections": "connect hook mcp",
    "postgres": "migrate rotate-key",
    "agents": "propose note recall expand output",
}
"""The commands of each module of this package, in the order of the help."""


def application(command: str | None = None) -> typer.Typer:
    """Only the module that has this command. Without one, as for the help or a misspelling, all of them."""
    app = typer.Typer(
        help="Review, audit and provably erase what AI agents remember. "
        "On its own, opens the terminal console.",
        epilog="memdesk demo\nmemdesk import ~/.claude\nmemdesk why ticket-4711",
        cls=Group,
        pretty_exceptions_enable=False,  # a traceback with local variables would print stored text
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in [module for module in MODULES if command in MODULES[module].split()] or MODULES:
        app.add_typer(import_module(f"{__package__}.{module}").commands)
    app.callback(invoke_without_command=True)(start)
    return app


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
        from memdesk_console.cli import interfaces

        interfaces.console(read_only=read_only)
    elif read_only:
        context.fail("--read-only is for the console, and goes with no command.")
