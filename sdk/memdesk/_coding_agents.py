"""What the command line needs from a Desk to serve coding agents: the MCP tools, and the hooks' client."""

from contextlib import suppress

from memdesk._desk import Desk
from memdesk_store.connectors.claude_code_hooks.client import Client
from memdesk_store.core.errors import MemdeskError
from memdesk_store.memory.runs import NewRun


def hook_client(desk: Desk, subject: str | None, project: str | None) -> Client:
    return Client(desk._call, subject, project)


def serve_mcp(desk: Desk, labels: NewRun) -> None:
    """Serve over standard input and output until the client hangs up. The run starts at the first call."""
    from memdesk_store.connectors.mcp import (
        sessions,
        tools,  # `mcp` is slow to load, and hooks need none
    )

    session = sessions.ProcessSession(desk._call, labels)
    try:
        tools.server(lambda _request: session.turn()).run()
    finally:
        with suppress(MemdeskError):  # nobody is left to tell, and an open run does no harm
            session.end()
