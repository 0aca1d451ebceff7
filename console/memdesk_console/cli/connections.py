"""Connecting agents that run as they are."""

from pathlib import Path
from typing import Annotated

import typer

from memdesk_console.cli.common import Commands, Subject, opened
from memdesk_console.connect.projects import root_of

commands = Commands("Connect")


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
    from memdesk._mcp import serve
    from memdesk_store.runs import NewRun

    project = str(root_of(Path.cwd())) if project == "." else project
    labels = NewRun(label, subject, project, task, agent=agent)
    with opened() as desk:
        serve(desk, labels)
