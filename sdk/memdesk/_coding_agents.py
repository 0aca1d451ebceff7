"""What the command line needs from a Desk to serve coding agents: the MCP tools, and the hooks' client."""

from contextlib import suppress
from pathlib import Path

from memdesk._desk import Desk
from memdesk_store.connectors.claude_code_hooks.client import Client
from memdesk_store.connectors.codex_hooks.client import Client as CodexClient
from memdesk_store.connectors.folders import checking, following
from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.connectors.intake.roots import Root
from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import MemdeskError
from memdesk_store.memory.runs import NewRun


def hook_client(desk: Desk, subject: str | None, project: str | None) -> Client:
    return Client(desk._call, subject, project)


def codex_client(desk: Desk, subject: str | None, project: str | None) -> CodexClient:
    return CodexClient(desk._call, subject, project)


def follow_move(desk: Desk, folder: Path, subject: str | None, project: str) -> None:
    """Let decisions follow a memory folder to this place, before a hook takes its files for new ones."""
    if folder.is_dir() and not desk.is_remote:
        root = Root(folder, AGENT, subject, project)
        following.follow(desk._call.local("Following a folder"), root, File(folder), dry_run=False)


def check_folder(desk: Desk, folder: Path) -> None:
    """Check a folder's memories against their files. A server can see neither folder nor repository."""
    if not desk.is_remote:
        checking.check(desk._call.local("Checking a folder"), within=folder)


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
