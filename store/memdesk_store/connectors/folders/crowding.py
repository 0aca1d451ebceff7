"""Consolidation, with an eye on the folders whose index is too long to load."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from memdesk_store.advice import client, consolidation, shorter_index
from memdesk_store.advice.client import ModelError
from memdesk_store.advice.consolidation import Consolidation
from memdesk_store.advice.shorter_index import Line, Overfull
from memdesk_store.advice.sitting import OverCapError, StoppedError
from memdesk_store.connectors.folders import index, overview, stored
from memdesk_store.connectors.folders.stored import StoredFolder
from memdesk_store.connectors.importers.claude_code.memory_files import parse_index
from memdesk_store.connectors.sync.changes import was_synced
from memdesk_store.core import labels
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.memory import relisting, scopes, versions
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.masking import masked
from memdesk_store.text.memory_index import Entry, are_neighbours, can_share_a_line

_NOTHING_TO_SHORTEN = (
    "No line of the index could be shortened or joined, and no memories in it overlap. Only the lines of "
    "approved memories are changed, as they were last imported."
)


def consolidate(
    caller: Caller, memories: Sequence[str] = (), *, subject: str | None = None, folder: str | None = None
) -> Consolidation:
    """Have the model propose one text in place of the named memories, or a shorter index for a folder.

    With nothing named, it proposes a change for each group that overlaps or is long, and each overfull index.
    Each memory of a folder takes a line of its index, so under an overfull one less overlap is enough.
    """
    caller.require("reviewer")
    client.configured()
    if folder is not None:
        if memories or subject is not None:
            raise InputError("Name memories, a subject or a folder, but only one of these.")
        return _of_folder(caller, folder)
    with caller.reading() as tx:
        overfull = [] if memories else list(_overfull(tx))
    crowded = {version for each in overfull for version in _in_use(each)}
    done = consolidation.consolidate(caller, memories, subject=subject, crowded=crowded)
    absorbed = {source.ref for each in done.proposals if each.proposal for source in each.proposal.absorbs}
    for each in overfull if subject is None else ():
        try:
            _shorten(caller, each, done, besides=absorbed)
        except (ConflictError, InputError) as error:
            done.remarks.append(f"{each.path}: {error}")
    return done


def _of_folder(caller: Caller, folder_id: str) -> Consolidation:
    """Memories are merged only where no line can be changed, as in an index that holds the facts itself."""
    with caller.reading() as tx:
        folder = overview.find(tx, stored.folders(tx), folder_id)
    if not _is_overfull(folder):
        raise InputError("This folder has no index that is too long to load.")
    done = Consolidation([], [])
    _shorten(caller, folder, done)
    if not done.proposals:
        done = consolidation.consolidate(caller, crowded=_in_use(folder), only_crowded=True)
    if not done.proposals:
        raise InputError(f"Nothing was proposed. {next(iter(done.remarks), _NOTHING_TO_SHORTEN)}")
    return done


def _shorten(
    caller: Caller, folder: StoredFolder, done: Consolidation, besides: Collection[str] = ()
) -> None:
    health = index.health(folder.path)
    with caller.reading() as tx:
        lines = list(_open_lines(tx, folder, besides))
    try:
        if lines and (
            proposal := shorter_index.propose(
                caller, Overfull(health.lines, health.size, lines), done.remarks
            )
        ):
            done.proposals.append(proposal)
    except (ModelError, OverCapError, StoppedError) as error:
        why = labels.MODEL_CAPPED if isinstance(error, OverCapError) else error
        raise InputError(f"No shorter index was proposed. {why}") from None


def _open_lines(tx: ReadTransaction, folder: StoredFolder, besides: Collection[str]) -> Iterator[Line]:
    """The bullets that are one topic file's only pointer, and read as its approved memory has them."""
    live = {
        folder.name_of(each.file): versions.get(tx, memory, memory.live)
        for each in folder.memories
        if (memory := tx.get(MemoryRow, each.memory.id)).live
    }
    every = parse_index(index.read(folder.path))
    on_line = Counter(piece.entry.line for piece in every)
    first: MemoryRow | None = None
    above: Entry | None = None
    for piece in every:
        entry, version = piece.entry, live.get(piece.file or "")
        if not (version and entry.is_bullet and on_line[entry.line] == 1 and not entry.lines[1:]):
            continue
        if version.id in besides or consolidation.obstacle(tx, version) or masked(piece.text) != piece.text:
            continue
        is_as_stored = relisting.line_of(tx, version) == piece.text
        if (versions.readable(tx, version).follows or not is_as_stored) and _awaits_sync(tx, version):
            raise ConflictError("A change to this index is approved, but not written yet. Sync first.")
        memory = tx.get(MemoryRow, version.memory)
        if is_as_stored and scopes.are_alike(memory, first := first or memory):
            can_share = can_share_a_line(piece.text)
            yield Line(version.id, piece.text, bool(can_share and above and are_neighbours(above, entry)))
            above = entry if can_share else None


def _awaits_sync(tx: ReadTransaction, version: VersionRow) -> bool:
    return tx.actor(version.author).kind != "import" and not was_synced(tx, version)


def _overfull(tx: ReadTransaction) -> Iterator[StoredFolder]:
    return filter(_is_overfull, stored.folders(tx, [stored.CLAUDE_CODE]))


def _is_overfull(folder: StoredFolder) -> bool:
    with suppress(InputError, OSError):  # the folder's own page says that its index cannot be read
        return folder.root.format == stored.CLAUDE_CODE and bool(index.health(folder.path).past_limit)
    return False


def _in_use(folder: StoredFolder) -> set[str]:
    return {version for memory in folder.memories for version in memory.in_use}
