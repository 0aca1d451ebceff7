"""Working out which copies of approved memories a Claude Code memory folder should have."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sqlmodel import col

from memdesk_store.connectors import reported_runs
from memdesk_store.connectors.claude_code_hooks.capture import scope_of
from memdesk_store.connectors.claude_code_hooks.findings import Session, path_of
from memdesk_store.connectors.importers.claude_code.transcripts import AGENT
from memdesk_store.core.display import visible
from memdesk_store.core.errors import InputError, RefusedError
from memdesk_store.core.ids import version_id
from memdesk_store.memory import filters, moves, parts, propose, reads, restrictions, runs, scopes, subjects
from memdesk_store.privacy.erasure.outside import DELIVERY_LABEL
from memdesk_store.recall.packing import recallable_text
from memdesk_store.storage.db.tables import MemoryColumns, MemoryRow, VersionRow
from memdesk_store.storage.idempotency import IdempotencyKey
from memdesk_store.storage.records import MemoryContent, Origin, StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.whitespace import tidy

MOST_COPIES = 40  # their index lines fit in the 25 KB that are loaded, even at four bytes a character


@dataclass(frozen=True)
class Delivery:
    """The copies to write to a folder, and those to remove from it."""

    write: dict[str, str]  # by memory id
    remove: list[str]


def deliver(
    caller: Caller,
    folder: str,
    *,
    held: Mapping[str, str] | None = None,
    subject: str | None = None,
    project: str | None = None,
    session: str | None = None,
    idempotency_key: str | None = None,
) -> Delivery:
    """Return the changes that bring a folder's copies up to date, and log those to write as a recall.

    `held` is the text of each copy in the folder, by memory id. A copy that was reworded there becomes a
    proposal.
    """
    caller.require("agent")
    held, (subject, project) = held or {}, scope_of(caller, subject, project)
    with caller.store.locked():
        with caller.recording() as tx:
            restrictions.check_name(tx, caller.restrictions, subject)
            about = subjects.find(tx, subject) if subject else None
            scope_ids = scopes.visible_to(tx, {"user": about, "project": project, "agent": AGENT})
            due = _due(tx, scope_ids, path_of(folder))
            texts = {
                memory: as_copied(parts.recalled(tx.require(MemoryContent, version)))
                for memory, version in due.items()
            }
            write = {memory: text for memory, text in texts.items() if held.get(memory) != text}
            edited = [memory for memory in write if held.get(memory) and _is_new(tx, memory, held[memory])]
            parent = _parent(tx, caller, session) if edited else None
            uses = [runs.MemoryUse(due[memory], "returned") for memory in write]
            idempotency = reads.still_to_log(
                tx, IdempotencyKey.of(tx, idempotency_key, "delivery", folder), uses
            )
        if (
            write and idempotency
        ):  # in a new run, because a transcript's run takes steps only from its transcript
            new = runs.NewRun(
                label=DELIVERY_LABEL, subject=subject, project=project, parent=parent, agent=AGENT
            )
            # So that an erasure can list the copies. A token's holder may be on another machine.
            path = str(path_of(folder))
            source = Origin(format=AGENT, root=path, path=path, on_disk=not caller.token)
            run = runs.start_at(caller, new, source)
            for memory in edited:
                _propose(caller, run, memory, held[memory])
            with runs.recording(caller, run) as (tx, row):
                step = runs.add_step(tx, row, "recall", StepContent(name="Copied to the folder"), uses)
                runs.log_step(tx, row, step, idempotency)
            runs.end(caller, run)
    return Delivery(write, [memory for memory in held if memory not in due])


def as_copied(text: str) -> str:
    """Return a memory's text as it is written to a copy."""
    return tidy(visible(text))


def _propose(caller: Caller, run: str, memory: str, text: str) -> None:
    """Propose a reworded copy. A refused one is dropped, since the folder must still be updated."""
    with suppress(InputError, RefusedError):
        try:
            propose.propose(caller, run, propose.NewMemory(text, replaces=memory))
        except RefusedError:  # the memory is shared more widely than the token may write
            propose.propose(caller, run, propose.NewMemory(text, derived_from=[memory]))


def _due(tx: ReadTransaction, scope_ids: list[str], folder: Path) -> dict[str, str]:
    """Return the versions to copy, by memory id: pinned ones first, then the newest.

    Memories that were imported from this folder are left out, since it has them already. So are those of
    another project's folder.
    """
    candidates = tx.stream(
        MemoryRow,
        col(MemoryRow.scope).in_(scope_ids),
        MemoryRow.layer == "long_term",
        filters.in_state(tx, "active"),
        order=[col(MemoryRow.pinned).is_(None), col(MemoryRow.created_seq).desc()],
    )
    live = (
        (row.id, version_id(row.id, row.current)) for row in candidates if not _stays_put(tx, row, folder)
    )
    return dict(islice((pair for pair in live if recallable_text(tx, pair[1], scope_ids)), MOST_COPIES))


def _stays_put(tx: ReadTransaction, memory: MemoryColumns, folder: Path) -> bool:
    """Whether it is from this folder, or is one of Claude Code's own and not bound to this project."""
    for number in range(memory.latest):
        content = tx.read(MemoryContent, version_id(memory.id, number + 1))
        if content and (source := content.source):
            is_an_instruction = content.locator and content.locator[0] != AGENT  # which is always loaded
            if source.format == AGENT and (is_an_instruction or "project" not in content.scope):
                return True
            if Path(moves.today(tx, source, memory.created_seq).path).is_relative_to(folder):
                return True
    return False


def _is_new(tx: ReadTransaction, memory: str, text: str) -> bool:
    """Whether no version has this text. False if one is erased, since the copy may be of that version."""
    known = [tx.read(MemoryContent, version.id) for version in tx.having(VersionRow, "memory", memory)]
    return all(each and text not in (as_copied(each.text), as_copied(parts.recalled(each))) for each in known)


def _parent(tx: ReadTransaction, caller: Caller, session: str | None) -> str | None:
    if session is None or reported_runs.is_anothers(tx, caller, run := Session(session).run()):
        return None
    return next((row.id for row in reported_runs.recorded(tx, run)), None)
