"""Erasing, and what goes with it: copies elsewhere, and receipts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated, TypedDict

import typer
from rich.console import RenderableType

from memdesk_console import render
from memdesk_console.cli.common import (
    Commands,
    Json,
    Key,
    Limit,
    MemoryOption,
    ProjectOption,
    RunOption,
    Subject,
    Yes,
    opened,
    text_or_stdin,
)
from memdesk_console.cli.erasure_questions import Questions
from memdesk_console.cli.output import complain, emit, show, table
from memdesk_console.cli.privacy import AuthorisedBy, Due, Ground, Received, Reference
from memdesk_console.cli.progress import erasure_progress, working
from memdesk_console.render.words import when
from memdesk_store.core.errors import ConflictError, InputError, VerificationError
from memdesk_store.privacy.erasure.views import Preview, Receipt, Request
from memdesk_store.storage.host.files import written_privately

commands = Commands("Erase")

ReceiptFile = Annotated[
    Path | None, typer.Option("--receipt", metavar="FILE", help="Save the signed receipt.")
]
Printable = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save a one-page HTML form for the customer.")
]


class _Target(TypedDict):
    subject: str | None
    memory: str | None
    version: str | None
    run: str | None
    project: str | None
    scan: list[Path]


@commands.add("erase --subject ada@example.com --receipt receipt.json")
def erase(
    subject: Subject = None,
    memory: MemoryOption = None,
    version: Annotated[str | None, typer.Option(metavar="ID@N", help="One version of a memory.")] = None,
    run: RunOption = None,
    project: ProjectOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the preview.")] = False,
    decide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID=WHAT",
            help="The whole id of a mention or a conversation, or all; "
            "then redact-sentence, redact, erase or 'keep: REASON'.",
        ),
    ] = None,
    also: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Search for this name or number too. It is not kept. - reads standard input.",
        ),
    ] = None,
    scan: Annotated[list[Path] | None, typer.Option(metavar="PATH", help="Look for copies here too.")] = None,
    yes: Yes = False,
    confirm: Annotated[
        str | None, typer.Option(metavar="TOKEN", help="Erase only what the preview with this token showed.")
    ] = None,
    receipt_file: ReceiptFile = None,
    printable: Printable = None,
    reference: Reference = None,
    ground: Ground = None,
    received: Received = None,
    due: Due = None,
    authorised_by: AuthorisedBy = None,
    key: Key = None,
    as_json: Json = False,
) -> None:
    """Erase a subject, a project, a memory, a version or a run, for good, and sign a receipt."""
    if dry_run and (receipt_file or printable):
        raise InputError("A dry run erases nothing, so it has no receipt to save.")
    decisions = dict(_decision(text) for text in decide or ())
    given = (line for name in also or () for line in text_or_stdin(name).splitlines())
    names = [name for name in given if name.strip()]
    with opened() as desk:
        target = _Target(
            subject=subject, memory=memory, version=version, run=run, project=project, scan=scan or []
        )

        def preview(decisions: Mapping[str, str], names: Sequence[str]) -> Preview:
            with erasure_progress(desk):
                return desk.erase(**target, decisions=decisions, also=names, dry_run=True)

        if dry_run:
            shown = preview(decisions, names)
            emit(shown, as_json, render.preview)
            if not as_json:
                show(
                    f"\nNothing was erased. To erase exactly this, pass --confirm {shown.confirm}",
                    stderr=True,
                )
            return

        def carry_out(token: str | None) -> Receipt:
            with erasure_progress(desk):
                return desk.erase(
                    **target,
                    decisions=decisions,
                    also=names,
                    request=Request(reference, ground, received, due, authorised_by),
                    confirm=token,
                    idempotency_key=key,
                )

        with _saving(receipt_file, printable) as save:
            if yes or confirm:
                signed = carry_out(confirm)
            else:
                signed = _as_confirmed(Questions(preview, decisions, names), carry_out)
            emit(signed, as_json, render.receipt)
            if as_json and signed.customer_code:
                show(f"The customer's code, which is not stored: {signed.customer_code}", stderr=True)
            save(signed)
    if not (as_json or receipt_file):
        show(f"\nTo save it: memdesk receipts {signed.id} --receipt FILE --printable FILE", stderr=True)
    if signed.status == "failed":
        raise VerificationError(f"A check after the erasure failed; receipt {signed.id} says which.")


@commands.add("residue ~/exports --subject ada@example.com")
def residue(
    paths: Annotated[list[Path] | None, typer.Argument(help="By default, the sources of imports.")] = None,
    subject: Subject = None,
    memory: MemoryOption = None,
    as_json: Json = False,
) -> None:
    """Find copies in other tools' files. It changes nothing, and works only before the erasure."""
    with opened() as desk, working("Searching"):
        found = desk.residue(paths or (), subject=subject, memory=memory)
    emit(found.copies, as_json, lambda _: render.residue(found))
    for problem in found.unread if as_json else ():
        complain(f"Not searched in full: {problem}", "warning")


@commands.add("receipts --subject ada@example.com")
def receipts(
    receipt: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this one.")] = None,
    subject: Subject = None,
    receipt_file: ReceiptFile = None,
    printable: Printable = None,
    limit: Limit = None,
    as_json: Json = False,
) -> None:
    """List receipts, or show one. A subject's id finds theirs even after the erasure."""
    with opened() as desk:
        if receipt is not None:
            with _saving(receipt_file, printable) as save:
                found = desk.receipt(receipt)
                emit(found, as_json, render.receipt)
                save(found)
        elif receipt_file or printable:
            raise InputError("Give the id of the receipt to save.")
        else:
            emit(desk.receipts(subject=subject, limit=limit), as_json, _table)


def _as_confirmed(questions: Questions, carry_out: Callable[[str], Receipt]) -> Receipt:
    """If the records change before the erasure, the answers stand, and the new preview is confirmed."""
    while True:
        try:
            return carry_out(questions.until_confirmed())
        except ConflictError as changed:
            complain(str(changed), "warning")


def _decision(text: str) -> tuple[str, str]:
    mention, equals, verdict = text.partition("=")
    if not equals:
        raise InputError(
            f"Write a decision as ID=redact-sentence, ID=redact, ID=erase or 'ID=keep: REASON', not {text!r}."
        )
    return mention.strip(), verdict


@contextmanager
def _saving(as_json: Path | None, as_html: Path | None) -> Iterator[Callable[[Receipt], None]]:
    """The files are opened first, so that a bad path stops an erasure and does not lose its receipt."""
    if as_json and as_html and as_json.resolve() == as_html.resolve():
        raise InputError("The receipt and the printable form need a file each.")
    with ExitStack() as stack:
        forms = ((as_json, Receipt.to_json), (as_html, Receipt.to_html))
        files = [(stack.enter_context(written_privately(path)), form) for path, form in forms if path]

        def save(receipt: Receipt) -> None:
            for file, form in files:
                file.write(form(receipt))

        yield save


def _table(found: list[Receipt]) -> RenderableType:
    rows = (
        [
            r.id,
            when(r.completed_at),
            r.status,
            r.target["kind"],
            r.request["reference"],
        ]
        for r in found
    )
    return table(
        ["Receipt", "Erased", "Status", "Target", "Reference"],
        rows,
        empty="There are no such receipts.",
        squeeze=["Reference"],
    )
