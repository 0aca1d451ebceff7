"""Erasure requests, legal holds and a subject's settings."""

from typing import Annotated

import typer
from rich.console import RenderableType

from memdesk_console.cli.common import (
    Commands,
    Json,
    MemoryOption,
    Reason,
    RunOption,
    Subject,
    Yes,
    opened,
    require_terminal,
)
from memdesk_console.cli.output import complain, emit, show, table
from memdesk_console.render.erasure import request_state, request_warning
from memdesk_console.render.layout import paragraphs
from memdesk_console.render.words import joined
from memdesk_store.core.display import local_time
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Hold
from memdesk_store.privacy.erasure.views import OpenRequest, Request

commands = Commands("Erase")
request = commands.group("request", "Keep track of erasure requests until they are carried out.")
hold = commands.group("hold", "Keep records from being erased.")
subject = commands.group(
    "subject", "Manage a subject's aliases, merge two subjects, or stop remembering one."
)

_REQUEST = "The request"
Reference = Annotated[str | None, typer.Option(help="Your number for it.", rich_help_panel=_REQUEST)]
Ground = Annotated[str | None, typer.Option(help="Why the data must go.", rich_help_panel=_REQUEST)]
Received = Annotated[
    str | None, typer.Option(metavar="TIME", help="By default, now.", rich_help_panel=_REQUEST)
]
Due = Annotated[
    str | None, typer.Option(metavar="TIME", help="By default, 30 days later.", rich_help_panel=_REQUEST)
]
AuthorisedBy = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who agreed to it.", rich_help_panel=_REQUEST)
]
SubjectId = Annotated[str, typer.Argument(metavar="SUBJECT", help="A subject's id or alias.")]
GivenReason = Annotated[str, typer.Option("--reason", help="Why, for the log.")]


@request.add("request open ada@example.com --reference PR-17 --due 2031-01-31", name="open")
def open_request(
    name: SubjectId,
    reference: Reference = None,
    ground: Ground = None,
    received: Received = None,
    due: Due = None,
    authorised_by: AuthorisedBy = None,
    as_json: Json = False,
) -> None:
    """Record a request. Erasing the subject answers it."""
    with opened() as desk:
        made = desk.open_request(name, Request(reference, ground, received, due, authorised_by))
    emit(made, as_json, lambda made: f"Request {made.id} is due on {local_time(made.due)}.")
    if warning := request_warning(made):
        complain(warning.plain, "warning")


@request.add("request list", name="list")
def list_requests(as_json: Json = False) -> None:
    """List the open requests, the most urgent first."""
    with opened() as desk:
        emit(desk.requests(), as_json, _requests)


@request.add('request withdraw x2fa --reason "The customer changed their mind"')
def withdraw(request_id: Annotated[str, typer.Argument(metavar="ID")], reason: GivenReason) -> None:
    """Close a request without erasing anything."""
    with opened() as desk:
        desk.withdraw_request(request_id, reason=reason)
    show("The request is withdrawn.")


@hold.add('hold place --subject ada@example.com --reason "Open dispute" --until 2031-06-30')
def place(
    reason: GivenReason,
    subject: Subject = None,
    memory: MemoryOption = None,
    run: RunOption = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="By default, until it is released.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Place a legal hold on a subject, a memory or a run."""
    with opened() as desk:
        placed = desk.hold(subject=subject, memory=memory, run=run, reason=reason, until=until)
    emit(placed, as_json, lambda placed: f"Hold {placed.id} keeps the {placed.kind} from being erased.")


@hold.add("hold list", name="list")
def list_holds(as_json: Json = False) -> None:
    """List the holds in force."""
    with opened() as desk:
        emit(desk.holds(), as_json, _holds)


@hold.add("hold release h7wq")
def release(
    hold_id: Annotated[str, typer.Argument(metavar="ID")], reason: Reason = None, as_json: Json = False
) -> None:
    """End a hold."""
    with opened() as desk:
        ended = desk.release_hold(hold_id, reason=reason)
    emit(
        ended,
        as_json,
        lambda ended: f"Hold {ended.id} has ended. What it kept stays until it is erased again.",
    )


@subject.add("subject alias ada@example.com customer-1815")
def alias(
    name: SubjectId, other: Annotated[str, typer.Argument(metavar="ALIAS")], as_json: Json = False
) -> None:
    """Let another id stand for a subject, in recall and in erasure."""
    with opened() as desk:
        emit(desk.alias(name, other), as_json, lambda names: f"One subject: {', '.join(names)}")


@subject.add("subject unalias ada@example.com customer-1815")
def unalias(
    name: SubjectId, other: Annotated[str, typer.Argument(metavar="ALIAS")], as_json: Json = False
) -> None:
    """Remove an alias. All records stay with the subject, including those written under the alias."""
    with opened() as desk:
        names = desk.unalias(name, other)
    emit(names, as_json, lambda names: f"The alias is removed. All records stay with {names[0]}.")


@subject.add("subject merge ada@example.com customer-1815")
def merge(
    keep: Annotated[str, typer.Argument(metavar="KEEP", help="The subject whose id stays.")],
    other: Annotated[str, typer.Argument(metavar="OTHER", help="The subject whose id becomes an alias.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the preview.")] = False,
    yes: Yes = False,
    confirm: Annotated[
        str | None, typer.Option(metavar="TOKEN", help="Merge only what the preview with this token showed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Make two subjects one, for good, so that one erasure takes the records of both."""
    from memdesk_console.render.subjects import subject_merge  # here, so that --help loads no database code

    with opened() as desk:
        if dry_run:
            shown = desk.merge_subjects(keep, other, dry_run=True)
            emit(shown, as_json, subject_merge)
            if not as_json:
                show(
                    f"\nNothing was merged. To merge exactly this, pass --confirm {shown.confirm}",
                    stderr=True,
                )
            return
        if not (yes or confirm):
            shown = desk.merge_subjects(keep, other, dry_run=True)
            require_terminal(
                "Nothing was merged. Pass --yes to merge without being asked, or --dry-run to look first."
            )
            show(subject_merge(shown), stderr=True)
            if not typer.confirm("\nThis cannot be undone. Merge them?", err=True):
                raise InputError("Nothing was merged.")
            confirm = shown.confirm
        merged = desk.merge_subjects(keep, other, confirm=confirm)
    emit(merged, as_json, lambda merged: paragraphs("The two subjects are now one.", subject_merge(merged)))


@subject.add("subject do-not-remember ada@example.com")
def do_not_remember(
    name: SubjectId, off: Annotated[bool, typer.Option("--off", help="Remember them again.")] = False
) -> None:
    """Store nothing new about a subject, even after an erasure."""
    with opened() as desk:
        desk.do_not_remember(name, on=not off)
    show(
        "They can be remembered again."
        if off
        else "Nothing new will be stored. What is there stays until it is erased."
    )


def _requests(found: list[OpenRequest]) -> RenderableType:
    def row(request: OpenRequest) -> list[object]:
        due = joined(local_time(request.due), request_state(request), by=" ")
        notes = joined(
            " ".join(["held by", *request.held_by]) if request.held_by else None,
            " ".join(["partial receipt", *request.receipts]) if request.receipts else None,
            None if request.has_records else "no records",
            by="; ",
        )
        return [request.id, due, request.subject, request.reference, request.ground, notes]

    headings = ["Request", "Due", "Subject", "Reference", "Ground", "Notes"]
    return table(headings, map(row, found), empty="No request is open.", squeeze=headings[2:])


def _holds(found: list[Hold]) -> RenderableType:
    rows = (
        [h.id, local_time(h.until) if h.until else "no end date", h.kind, h.target, h.reason] for h in found
    )
    return table(
        ["Hold", "Until", "On", "Target", "Reason"],
        rows,
        empty="No hold is in force.",
        squeeze=["Target", "Reason"],
    )
