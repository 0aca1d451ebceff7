"""Moving a store to PostgreSQL, and looking after its master key there."""

from pathlib import Path
from typing import Annotated

import typer

from memdesk_console.cli.common import Commands, Json, opened, require_own_store
from memdesk_console.cli.output import emit
from memdesk_store.core.display import counted

commands = Commands("Data")


@commands.add("migrate")
def migrate(
    keys: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where the keys are now, if not in MEMDESK_HOME.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Move the store to the PostgreSQL databases that MEMDESK_DATABASE_URL and MEMDESK_KEYS name."""
    from memdesk import Desk

    require_own_store("Moving a store")
    done = Desk.migrate(keys=keys)
    lines = [
        f"Moved to {done.database}, where the log of {counted(done.events, 'event')} verifies.",
        f"The keys are in {done.keys}.",
        f"The old data in {done.old_data} takes no more writes. Delete it once you are sure.",
        done.old_keys and f"Delete {done.old_keys} too: that copy of the keys can undo later erasures.",
    ]
    emit(done, as_json, lambda _: "\n".join(filter(None, lines)))


@commands.add("rotate-key", "rotate-key")
def rotate_key(as_json: Json = False) -> None:
    """Wrap the key database under a new master key. First add that after the current one, on every host."""
    with opened() as desk:
        done = desk.rotate_key()
    lines = [
        f"The master key is now {done.master_key}.",
        f"Destroy every copy of {done.retired}, the one before it, to make all erasures so far final.",
    ]
    emit(done, as_json, lambda _: "\n".join(lines))
