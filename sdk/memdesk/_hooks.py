"""The Desk's way to its store, for Claude Code's hooks."""

from memdesk._desk import Desk
from memdesk_store.connectors.claude_code_hooks.client import Client


def client(desk: Desk, subject: str | None, project: str | None) -> Client:
    return Client(desk._call, subject, project)
