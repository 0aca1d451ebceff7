"""Reading the log, and reporting on it, and checking the store or a signed file."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.console import RenderableType

from memdesk_console.cli.common import (
    Commands,
    Json,
    Limit,
    MemoryOption,
    RunOption,
    Subject,
    opened,
    read_file,
    reading,
)
from memdesk_console.cli.output import emit, emit_listing, show, table
from memdesk_console.cli.progress import working
from memdesk_store.core import inputs, labels
from memdesk_store.core.display import counted, local_time, to_json
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Event
from memdesk_store.privacy.erasure.verifier import verify_receipt
from memdesk_store.privacy.exports.spreadsheet import write_events
from memdesk_store.privacy.report.verifier import fingerprint, verify_report
from memdesk_store.storage.host.files import written_privately
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.log.checkpoint import PublicKey
from memdesk_store.tracing.audit.offline import check_log

commands = Commands("Audit")

_PAGE = 1_000
Time = Annotated[str | None, typer.Option(metavar="TIME", help="A date, or a span back from now such as 7d.")]


@commands.add("log --action approved --since 7d --format csv")
def log(
    actor: Annotated[str | None, typer.Option(metavar="NAME", help="A person or an agent.")] = None,
    action: Annotated[
        str | None, typer.Option("--action", metavar="ACTION", help="memory.approved, or either half.")
    ] = None,
    memory: MemoryOption = None,
    run: RunOption = None,
    subject: Subject = None,
    since: Time = None,
    until: Time = None,
    limit: Limit = None,
    format: Annotated[
        Literal["jsonl", "csv", "leaves"] | None,
        typer.Option(help="leaves is the whole log, for `verify --log`."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List events, newest first, or export them."""
    with opened() as desk:
        find = partial(
            desk.log,
            actor=actor,
            action=action,
            memory=memory,
            run=run,
            subject=subject,
            since=since,
            until=until,
        )
        if format == "leaves":
            if limit is not None or any(value is not None for value in find.keywords.values()):
                raise InputError("Only the whole log can be checked, so --format leaves takes no filter.")
            sys.stdout.writelines(desk.log_leaves())
        elif format:
            events = find(limit=limit) if limit is not None else _pages(find)
            if format == "csv":
                write_events(events, sys.stdout)
            else:
                sys.stdout.writelines(to_json(event, indent=None) + "\n" for event in events)
        else:
            emit_listing(find, limit, as_json, _table)


@commands.add("checkpoint > checkpoint.txt")
def checkpoint(as_json: Json = False) -> None:
    """Print the log's signed size and root, to keep elsewhere."""
    with opened() as desk:
        note = desk.checkpoint()
    sys.stdout.write(to_json({"checkpoint": note}) + "\n" if as_json else note)


@commands.add("pubkey > memdesk.pub")
def pubkey(as_json: Json = False) -> None:
    """Print the public key that checks checkpoints and receipts."""
    with opened() as desk:
        emit({"key": desk.pubkey()}, as_json, lambda found: found["key"])


@commands.add("report quarter.html --since 90d --until today")
def report(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="The first day, or a span back from now such as 90d.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The last day, which is included. By default, now.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a signed, printable report on a period, for an auditor."""
    now = datetime.now(UTC)  # days are read here, as a server may be in another time zone
    start = None if since is None else inputs.period_start(since, now)
    end = None if until is None else inputs.period_end(until, now)
    with opened() as desk, working("Reading the log"):
        signed = desk.audit_report(since=start, until=end)
    if file:
        with written_privately(file) as saved:
            saved.write(signed)
        show(f"Saved {file}. Open it in a browser to read or print it.", stderr=True)
    if as_json or not file:
        sys.stdout.write(to_json({"html": signed}) + "\n" if as_json else signed)


@commands.add("verify --receipt receipt.json --key memdesk.pub")
def verify(
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The log must extend this one.")
    ] = None,
    receipt: Annotated[Path | None, typer.Option(metavar="FILE", help="Check this receipt instead.")] = None,
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Check this exported log instead.")] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check this audit report instead.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The public key. With it, a file needs no store.")
    ] = None,
    subject: Annotated[str | None, typer.Option(metavar="ID", help="Whom the receipt must be about.")] = None,
    code: Annotated[
        str | None, typer.Option("--code", metavar="CODE", help="The code from the customer's form.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the store against its signed log, or check a receipt, a report or an exported log."""
    if report and (checkpoint or log or receipt):
        raise InputError("A report is checked on its own. Leave out --checkpoint, --log and --receipt.")
    if receipt and (checkpoint or log):
        raise InputError("A receipt is checked on its own. Leave out --checkpoint and --log.")
    if not receipt and (subject or code):
        raise InputError("--subject and --code go with --receipt.")
    if not (key and (receipt or log or report)) and not (
        os.environ.get("MEMDESK_URL") or Home.locate().may_hold_a_store()
    ):
        raise InputError(
            f"There is no store in {Home.locate().data}. "
            "Without one, give --key with --receipt, --log or --report."
        )
    kept = read_file(checkpoint) if checkpoint else None
    extends = " It extends the checkpoint." if kept else ""

    if receipt:
        fields = verify_receipt(read_file(receipt), _key(key), subject=subject, code=code)
        about = " and is about this subject" if subject else ""
        result = {"receipt": fields["id"], "status": fields["status"]}
        message = f"Receipt {fields['id']} is genuine{about}. It reports a {fields['status']} erasure."
    elif report:
        facts = verify_report(read_file(report), _key(key))
        result = {"fingerprint": fingerprint(facts), "report": facts}
        since, until = (local_time(datetime.fromisoformat(facts[name])) for name in ("since", "until"))
        message = (
            f"The report from {since} up to {until} is genuine, and its checkpoints are consistent. "
            f"Its fingerprint is {result['fingerprint']}."
        )
    elif log:
        from memdesk_store.connectors.parsing.lines import open_text

        with reading(log), open_text(log) as lines, working("Verifying"):
            result = vars(check_log(lines, _key(key), checkpoint=kept))
        message = f"The exported log's {counted(result['events'], 'event')} are as they were signed.{extends}"
        if result["hidden"]:
            message += f" It gives {result['hidden']:,} of them by hash alone, so they cannot be read."
    else:
        with opened() as desk, working("Verifying"):
            if key:
                PublicKey.parse(read_file(key)).open(desk.checkpoint())
            result = vars(desk.verify(checkpoint=kept))
        events, rows = counted(result["events"], "event"), counted(result["rows"], "row")
        message = f"The log is intact: {events}, matched by {rows}.{extends}"
    emit({"ok": True} | result, as_json, lambda _: message)


def _key(path: Path | None) -> str:
    if path:
        return read_file(path)
    with opened() as desk:
        return desk.pubkey()


def _pages(find: Callable[..., list[Event]]) -> Iterator[Event]:
    before = None
    while page := find(limit=_PAGE, before=before):
        yield from page
        before = page[-1].seq


def _table(events: Iterable[Event]) -> RenderableType:
    def about(event: Event) -> str:
        memory = event.memory_id and f"{event.memory_id}{f'@{event.version}' if event.version else ''}"
        run = event.run_id and f"in {event.run or event.run_id}"
        reason = event.reason and f"“{event.reason}”"
        return " ".join(filter(None, [memory, run or (None if memory else event.subject), reason]))

    rows = ([str(e.seq), local_time(e.at), labels.happened(e), e.actor.name, about(e)] for e in events)
    return table(
        ["#", "Time", "Action", "Actor", "About"], rows, empty="No event matches.", squeeze=["Actor", "About"]
    )
