"""Serving the MCP tools over standard input and output."""

from contextlib import suppress

from memdesk._desk import Desk
from memdesk_store.connectors.mcp import sessions, tools
from memdesk_store.core.errors import MemdeskError
from memdesk_store.memory.runs import NewRun


def serve(desk: Desk, labels: NewRun) -> None:
    """Until the client hangs up. Nothing is asked of the store before the first tool call."""
    session = sessions.Held(desk._call, labels)
    try:
        tools.server(lambda _request: session.turn()).run()
    finally:
        with suppress(MemdeskError):  # nobody is left to tell, and an open run does no harm
            session.end()
