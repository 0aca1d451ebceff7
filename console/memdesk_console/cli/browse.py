"""Reading memories."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import RenderableType

from memdesk_console import render
from memdesk_console.cli import completion
from memdesk_console.cli.common import (
    AgentOption,
    Commands,
    Filters,
    Flagged,
    GroupOption,
    Json,
    Kind,
    Limit,
    MemoryId,
    ProjectOption,
    RunOption,
    Source,
    Subject,
    opened,
)
from memdesk_console.cli.memories import FlagOption, memory_table
from memdesk_console.cli.output import emit, emit_listing, table
from memdesk_store.core import inputs
from memdesk_store.core.display import local_time
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import LAYERS, STATES

if TYPE_CHECKING:
    from memdesk_store.memory.filters import Where
    from memdesk_store.review.inbox import Group

commands = Commands("Review")

State = Annotated[
    str | None,
    typer.Option("--state", metavar="STATE", help=", ".join(STATES), autocompletion=completion.words(STATES)),
]
Layer = Annotated[
    str | None,
    typer.Option("--layer", metavar="LAYER", help=", ".join(LAYERS), autocompletion=completion.words(LAYERS)),
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="Written from then on: a date, or 7d ago.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Written by then. A day is included.")]
_EMPTY = "Nothing here waits for review."


@commands.add("inbox --by run")
def inbox(
    by: Annotated[
        Literal["duplicate", "run", "subject", "source"] | None,
        typer.Option(help="List groups, not proposals."),
    ] = None,
    group: GroupOption = None,
    subject: Subject = None,
    run: RunOption = None,
    agent: AgentOption = None,
    kind: Kind = None,
    source: Source = None,
    flagged: Flagged = None,
    flag: FlagOption = None,
    project: ProjectOption = None,
    since: Since = None,
    until: Until = None,
    snoozed: Annotated[bool, typer.Option("--snoozed", help="Those that were put off.")] = False,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List what waits for review, riskiest first. Duplicates share a line."""
    where: Where = {
        "subject": subject,
        "run": run,
        "agent": agent,
        "kind": kind,
        "source": source,
        "flagged": flagged,
        "project": project,
        "since": since,
        "until": until,
    }
    if by and (group or flag):
        raise InputError("--by lists groups, and --group and --flag list proposals. Give one or the other.")
    with opened() as desk:
        if by:
            emit_listing(partial(desk.groups, by, snoozed=snoozed, **where), limit, as_json, _groups)
        elif group or flag or as_json:
            find = partial(desk.inbox, group=group, flag=flag, snoozed=snoozed, **where)
            emit_listing(find, limit, as_json, lambda found: memory_table(found, _EMPTY, states=False))
        else:
            emit_listing(partial(desk.groups, snoozed=snoozed, **where), limit, False, _collapsed)


@commands.add("list --subject ada@example.com --state active", name="list")
def list_(
    subject: Subject = None,
    state: State = None,
    layer: Layer = None,
    run: RunOption = None,
    agent: AgentOption = None,
    kind: Kind = None,
    flagged: Flagged = None,
    project: ProjectOption = None,
    since: Since = None,
    until: Until = None,
    filters: Filters = None,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="As they stood then: a date, or 7d ago.")
    ] = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List memories, newest first."""
    with opened() as desk:
        find = partial(
            desk.list,
            subject=subject,
            state=state,
            layer=layer,
            run=run,
            agent=agent,
            kind=kind,
            flagged=flagged,
            project=project,
            since=since,
            until=until,
            at=at,
            filters=inputs.typed_object(filters, "filter"),
        )
        emit_listing(find, limit, as_json, lambda found: memory_table(found, "There are no such memories."))


@commands.add('search "window seat"')
def search(
    query: str,
    subject: Subject = None,
    state: State = None,
    layer: Layer = None,
    project: ProjectOption = None,
    since: Since = None,
    until: Until = None,
    filters: Filters = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """Find memories by their words, in every state."""
    with opened() as desk:
        find = partial(
            desk.search,
            query,
            subject=subject,
            state=state,
            layer=layer,
            project=project,
            since=since,
            until=until,
            filters=inputs.typed_object(filters, "filter"),
        )
        emit_listing(find, limit, as_json, lambda found: memory_table(found, "No memory has these words."))


@commands.add("show m4k9")
def show(memory: MemoryId, as_json: Json = False) -> None:
    """Show a memory with its flags, evidence, versions and events."""
    with opened() as desk:
        history = desk.show(memory)
        context = desk.context(history.ref) if history.proposal and not as_json else None
    emit(history, as_json, partial(render.memory_history, context=context))


def _collapsed(groups: list["Group"]) -> RenderableType:
    return memory_table([g.first for g in groups], _EMPTY, states=False, sizes=[g.size for g in groups])


def _groups(groups: list["Group"]) -> RenderableType:
    def oldest(group: "Group") -> str:
        first = group.first
        is_undated = first.source and first.source.undated and group.oldest >= first.created_at
        return "undated" if is_undated else local_time(group.oldest)

    rows = ([g.id, g.size, g.flagged or "", oldest(g), g.label or "(none)"] for g in groups)
    return table(["Group", "Size", "Flagged", "Oldest", "Of"], rows, empty=_EMPTY, squeeze=["Of"])
