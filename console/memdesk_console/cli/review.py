"""Reading and deciding on memories."""

from collections.abc import Callable, Sequence
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.text import Text

from memdesk_console import render
from memdesk_console.cli.common import (
    Commands,
    Json,
    Key,
    Limit,
    MemoryId,
    Reason,
    Subject,
    opened,
    text_or_stdin,
)
from memdesk_console.cli.output import complain, emit, table
from memdesk_store.errors import MemdeskError
from memdesk_store.text.display import counted, local_time, one_line
from memdesk_store.views import Memory
from memdesk_store.vocabulary import LAYERS, STATES

commands = Commands("Review")

MemoryIds = Annotated[list[str], typer.Argument(metavar="ID...", help="Each ID or ID@VERSION.")]


@commands.add("inbox --json")
def inbox(limit: Limit = None, as_json: Json = False) -> None:
    """List what waits for review, oldest first."""
    with opened() as desk:
        emit(desk.inbox(limit=limit), as_json, lambda found: _table(found, "Nothing waits for review."))


@commands.add("list --subject ada@example.com --state active", name="list")
def list_(
    subject: Subject = None,
    state: Annotated[str | None, typer.Option("--state", metavar="STATE", help=", ".join(STATES))] = None,
    layer: Annotated[str | None, typer.Option("--layer", metavar="LAYER", help=", ".join(LAYERS))] = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="As they stood then: a date, or 7d ago.")
    ] = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List memories, newest first."""
    with opened() as desk:
        found = desk.list(subject=subject, state=state, layer=layer, at=at, limit=limit)
    emit(found, as_json, lambda found: _table(found, "There are no such memories."))


@commands.add('search "window seat"')
def search(query: str, subject: Subject = None, limit: Limit = None, as_json: Json = False) -> None:
    """Find memories by their words, in every state."""
    with opened() as desk:
        found = desk.search(query, subject=subject, limit=limit)
    emit(found, as_json, lambda found: _table(found, "No memory has these words."))


@commands.add("show m4k9")
def show(memory: MemoryId, as_json: Json = False) -> None:
    """Show a memory with its versions and events."""
    with opened() as desk:
        emit(desk.show(memory), as_json, render.memory_history)


@commands.add("status")
def status(as_json: Json = False) -> None:
    """Say how much waits for review, and since when."""
    with opened() as desk:
        now = desk.status()
    since = f", the oldest since {local_time(now.oldest_pending)}" if now.oldest_pending else ""
    emit(
        now, as_json, lambda _: f"{now.pending:,} pending{since}. The log has {counted(now.events, 'event')}."
    )


@commands.add("approve m4k9@1 mt7c@2")
def approve(memories: MemoryIds, reason: Reason = None, key: Key = None, as_json: Json = False) -> None:
    """Make pending versions live."""
    with opened() as desk:
        _each(memories, lambda ref: desk.approve(ref, reason=reason, idempotency_key=_for(key, ref)), as_json)


@commands.add('reject m4k9@1 --reason "A one-off"')
def reject(memories: MemoryIds, reason: Reason = None, key: Key = None, as_json: Json = False) -> None:
    """Turn pending versions down."""
    with opened() as desk:
        _each(memories, lambda ref: desk.reject(ref, reason=reason, idempotency_key=_for(key, ref)), as_json)


@commands.add('edit m4k9@1 --text "Refunds within 30 days." --approve')
def edit(
    memory: MemoryId,
    text: Annotated[str, typer.Option(help="The new text; - reads standard input.")],
    approve: Annotated[bool, typer.Option("--approve", help="Approve the new version too.")] = False,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Write a new version. An edit of an active memory is live at once."""
    with opened() as desk:
        emit(
            desk.edit(memory, text_or_stdin(text), approve=approve, reason=reason, idempotency_key=key),
            as_json,
            outcome,
        )


@commands.add("rollback m4k9 --to 1")
def rollback(
    memory: MemoryId,
    to: Annotated[int | None, typer.Option(metavar="VERSION", help="By default, the one before.")] = None,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Make an earlier approved text live again."""
    with opened() as desk:
        emit(desk.rollback(memory, to=to, reason=reason, idempotency_key=key), as_json, outcome)


@commands.add("expire m4k9 --at 30d")
def expire(
    memory: MemoryId,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="A date, or a span such as 30d.")] = None,
    reason: Reason = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Stop recalling a memory, now or at a time."""
    with opened() as desk:
        emit(desk.expire(memory, at=at, reason=reason, idempotency_key=key), as_json, outcome)


@commands.add("promote m4k9")
def promote(memory: MemoryId, reason: Reason = None, key: Key = None, as_json: Json = False) -> None:
    """Propose a session or task note as a long-term memory."""
    with opened() as desk:
        emit(desk.promote(memory, reason=reason, idempotency_key=key), as_json, outcome)


def outcome(memory: Memory) -> str:
    until = (
        f" until {local_time(memory.expires_at)}" if memory.expires_at and memory.state != "expired" else ""
    )
    line = f"{memory.ref} is {memory.state}{until}: {one_line(memory.text or '', 80)}"
    if (
        memory.source
        and memory.source.live
        and memory.state != "pending"
        and (memory.state != "active" or memory.author.kind == "person")
    ):
        return f"{line}\n  Still live at source: its own tool goes on loading {memory.source.path}"
    return line


def _for(key: str | None, ref: str) -> str | None:
    return key and f"{key} {ref}"


def _each(refs: Sequence[str], decide: Callable[[str], Memory], as_json: bool) -> None:
    """One that fails does not hold up the rest."""
    done = []
    for ref in refs:
        try:
            done.append(decide(ref))
        except MemdeskError as error:
            complain(str(error))
    if done:
        emit(done, as_json, lambda memories: "\n".join(map(outcome, memories)))
    if len(done) < len(refs):
        raise typer.Exit(1)


def _table(memories: Sequence[Memory], empty: str) -> RenderableType:
    def row(memory: Memory) -> list[object]:
        state = render.state_label(memory.state)
        if memory.source and memory.source.live:
            state.append("*")
        return [
            memory.ref,
            state,
            *([memory.subject] if about else []),
            "(erased)" if memory.text is None else memory.text,
        ]

    about = ["Subject"] if any(memory.subject for memory in memories) else []
    grid = table(
        ["Memory", "State", *about, "Text"], map(row, memories), empty=empty, squeeze=["Subject", "Text"]
    )
    if any(memory.source and memory.source.live for memory in memories):
        return Group(
            grid, Text("* Live at source: its own tool still loads it, whatever is decided here.", "dim")
        )
    return grid
