"""Connecting agents that run as they are."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from memdesk_console.cli.common import Commands, Subject, Yes, opened, require_terminal
from memdesk_console.cli.output import show
from memdesk_console.connect import hook as hooks
from memdesk_console.connect.places import root_of
from memdesk_store.core import inputs

commands = Commands("Connect")

_Project = Annotated[
    str | None, typer.Option(metavar="NAME", help="One project, in place of each repository's path.")
]
_HOOKS = {
    "claude-code": "The hooks store each project's transcripts and memory files, and copy approved memories "
    "into its memory folder. With a local store, they delete a file there once its memory is rejected, "
    "expired or erased.",
    "codex": "The hooks store Codex's memories, and its sessions from now on. With a local store, they leave "
    "Codex a note that asks it to apply each of your decisions.",
}
_CONNECTED = {
    "claude-code": "Restart Claude Code. What it remembers will then wait for review in `memdesk`.",
    "codex": "Restart Codex, and trust the new hooks with /hooks. Until then it runs none of them.",
}
_DISCONNECTED = {
    "claude-code": "The store stays, and so do the memdesk-*.md copies, which no longer follow it.",
    "codex": "The store stays as it is.",
}


@commands.add("connect claude-code")
def connect(
    tool: Annotated[
        Literal["claude-code", "codex"], typer.Argument(metavar="TOOL", help="claude-code or codex")
    ],
    subject: Subject = None,
    project: _Project = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take Memdesk out of its settings again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the change.")] = False,
    yes: Yes = False,
) -> None:
    """Add Memdesk to Claude Code's or Codex's settings, after showing the change."""
    from memdesk_console.connect import settings

    scope = inputs.optional_name(subject, "subject"), inputs.optional_name(project, "project")
    changes = settings.changes(tool, *scope, undo=undo)
    for change in changes:
        show(f"{'Remove from' if undo else 'Add to'} {change.file.path}:\n\n{change.shown}\n")
    if not changes:
        show(f"Nothing to change: {tool} is {'not connected' if undo else 'connected already'}.")
    elif not undo:
        show(_HOOKS[tool])
    if dry_run or not changes:
        return
    if not yes:
        require_terminal("Nothing was changed. To go ahead without a terminal, add --yes.")
        typer.confirm("Go ahead?", abort=True, err=True)
    for change in settings.changes(tool, *scope, undo=undo):  # afresh, as a running agent rewrites its files
        change.apply()
    settings.forget_progress(tool)
    show(f"Disconnected. {_DISCONNECTED[tool]}" if undo else f"Connected. {_CONNECTED[tool]}")


@commands.add("hook --project shop")
def hook(
    subject: Subject = None,
    project: _Project = None,
    agent: Annotated[
        str, typer.Option(metavar="TOOL", help="Who calls it: claude-code or codex.")
    ] = "claude-code",
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set MEMDESK_HOME or the like.")
    ] = None,
) -> None:
    """Handle one of Claude Code's or Codex's hook events. `connect` sets this up."""
    # This is here for its help: `main` hands `memdesk hook` over before Typer loads.
    variables = [word for each in env or () for word in ("--env", each)]
    raise typer.Exit(hooks.main(["--agent", agent, *variables, *hooks.arguments_for(subject, project)]))


@commands.add("mcp --subject ada@example.com --project shop")
def mcp(
    subject: Subject = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="The project; . is the repository that it starts in.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="The agent's name.")] = None,
    label: Annotated[
        str | None, typer.Option("--run", metavar="LABEL", help="Label its runs, as with a ticket.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="The task that `resume` takes up.")] = None,
) -> None:
    """Serve memory to an MCP client over standard input and output."""
    from memdesk._coding_agents import serve_mcp
    from memdesk_store.memory.runs import NewRun

    project = str(root_of(Path.cwd())) if project == "." else project
    labels = NewRun(label=label, subject=subject, project=project, task=task, agent=agent)
    with opened() as desk:
        serve_mcp(desk, labels)
