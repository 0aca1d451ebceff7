"""Printing memories, one line each."""

from collections.abc import Sequence
from typing import Annotated, get_args

import typer
from rich.console import Group, RenderableType
from rich.text import Text

from memdesk_console import render
from memdesk_console.cli.output import table
from memdesk_console.render.memories import part_at_issue, revived
from memdesk_console.render.words import caution
from memdesk_store.core import labels
from memdesk_store.core.display import local_time, one_line
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import FlagKind

FlagOption = Annotated[
    FlagKind | None, typer.Option("--flag", metavar="FLAG", help=", ".join(get_args(FlagKind)))
]


def outcome(memory: Memory, before: Memory | None = None) -> str:
    """A line that says what state a memory is in after a decision or a write."""
    state: str = memory.state
    if memory.expires_at and memory.state != "expired":
        state += f" until {local_time(memory.expires_at)}"
    elif memory.expires_at:
        state += f" since {local_time(memory.expires_at)}"
    if memory.proposal and memory.proposal.snoozed_until:
        state = f"snoozed until {local_time(memory.proposal.snoozed_until)}"
    elif memory.proposal and memory.proposal.endorsed_by:
        state = "endorsed, and waits for a second reviewer"
    state += revived(before, memory) if before else ""
    line = f"{memory.ref} is {state}{', pinned' * memory.pinned}: {one_line(memory.text or '', 80)}"
    for flag in memory.flags if memory.state == "active" else ():
        if flag.kind == "conflict" and flag.other and flag.other.id != memory.id:
            line += f"\n  It contradicts {flag.other.ref}, which stays until you expire or reject it."
    differs = memory.state not in ("pending", "active") or (
        memory.state == "active" and memory.author.kind == "person"
    )
    if memory.source and memory.source.live and differs:
        return f"{line}\n  Still live at source: its own tool goes on loading {memory.source.path}"
    return line


def outcomes(memories: Sequence[Memory]) -> str:
    return "\n".join(map(outcome, memories)) or "No memory was affected."


def flags(memory: Memory) -> Text:
    kinds = list(
        dict.fromkeys(labels.spaced(flag.kind) + " (model)" * flag.by_model for flag in memory.flags)
    )
    if proposal := memory.proposal:
        referral = "needs two" if proposal.needs_two else "sample" if proposal.referred_by else None
        referral = referral or ("scope unread" if proposal.undecided_by else None)
        referral = referral or ("awaits check" if proposal.awaited_by else None)
        kinds = [
            word
            for word in (
                proposal.sent_back and f"sent back by {one_line(proposal.sent_back.by.name, 20)}",
                proposal.retraction and "retraction",
                bool(proposal.absorbs) and "merge",
                bool(proposal.relists) and "index",
                referral,
                *kinds,
            )
            if word
        ]
    return caution(", ".join(kinds))


def memory_table(
    memories: Sequence[Memory], empty: str, *, states: bool = True, sizes: Sequence[int] = ()
) -> RenderableType:
    """A column that no row would fill is left out. `sizes` says how many proposals each row stands for."""
    at_source = [bool(memory.source and memory.source.live) for memory in memories]
    columns: dict[str, Sequence[object]] = {
        "Memory": [memory.ref + "*" * live for memory, live in zip(memories, at_source, strict=True)],
        "Alike": [f"×{size}" if size > 1 else "" for size in sizes],
        "State": [render.state_label(memory.state) for memory in memories if states],
        "Flags": [flags(memory) for memory in memories],
        "Subject": [memory.subject for memory in memories],
        "Text": [
            "(erased)" if memory.text is None else part_at_issue(memory) or memory.text for memory in memories
        ],
    }
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    grid = table(
        list(shown), zip(*shown.values(), strict=True), empty=empty, squeeze=["Flags", "Subject", "Text"]
    )
    note = Text("* Live at source: its own tool still loads it, whatever is decided here.", "dim")
    return Group(grid, note) if any(at_source) else grid
