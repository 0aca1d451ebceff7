"""What the terminal console and the command line need from a Desk to show and sync waiting decisions."""

from collections.abc import Sequence

from memdesk._desk import Desk
from memdesk_store.connectors.sync import syncing, waiting
from memdesk_store.connectors.sync.plan import Options
from memdesk_store.connectors.sync.reports import SyncReport


def unsynced(desk: Desk) -> int:
    """Return how many decisions wait to be synced. Through a server it is 0, as its files are not here."""
    return 0 if desk.is_remote else waiting.count(desk._call.local("Syncing"))


def console_sync(
    desk: Desk, options: Options, within: str | None, plans: Sequence[str] | None = None
) -> list[SyncReport]:
    return syncing.from_a_console(desk._call.local("Syncing"), options, within, plans=plans)
