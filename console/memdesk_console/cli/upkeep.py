"""Moving data out, and looking after the store."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memdesk_console.cli.common import Commands, Json, Subject, opened, require_own_store
from memdesk_console.cli.output import emit, show
from memdesk_console.cli.progress import working
from memdesk_store.core.display import counted, visible
from memdesk_store.core.errors import StorageError

if TYPE_CHECKING:
    from memdesk_store.service.maintenance.doctor import Finding

commands = Commands("Data")

Erasures = Annotated[Path | None, typer.Option(metavar="FILE", help="The list of erasures.")]


@commands.add("export ada.html --subject ada@example.com")
def export(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    subject: Subject = None,
    format: Annotated[
        Literal["json", "html"] | None, typer.Option(help="By default, from the file's name.")
    ] = None,
    _as_json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
) -> None:
    """Write one subject's data, or everything as JSON Lines that `import` reads. It is not encrypted."""
    named_html = file is not None and file.suffix.lower() in (".html", ".htm")
    with opened() as desk, working("Exporting") if file else nullcontext():
        desk.export(file or sys.stdout, subject=subject, format=format or ("html" if named_html else "json"))
    if file:
        show(f"Saved {file}. It is not encrypted, and no erasure reaches it.", stderr=True)


@commands.add("backup /backups/monday --keys /vault/monday")
def backup(
    data: Annotated[Path | None, typer.Argument(help="A new folder for the data.")] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Copy the keys too, to a folder apart.")
    ] = None,
    erasures: Erasures = None,
    as_json: Json = False,
) -> None:
    """Back up the data while the store is in use and, only if asked, the keys."""
    with opened() as desk, working("Backing up"):
        saved = desk.backup(data, keys=keys, erasures=erasures)
    lines = [
        saved.data
        and f"Data: {saved.data}"
        + ("" if keys else "\n  It cannot be read without the keys, which --keys copies."),
        saved.keys
        and f"Keys: {saved.keys}\n  This copy can undo later erasures, so their receipts will list it.",
        saved.erasures and f"Erasures: {saved.erasures}\n  Save it again after each erasure.",
    ]
    emit(saved, as_json, lambda _: "\n".join(filter(None, lines)))


@commands.add("restore /backups/monday")
def restore(
    data: Annotated[
        Path | None, typer.Argument(help="Leave it out if the data is back in place already.")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Merge in a backup of the keys.")
    ] = None,
    erasures: Erasures = None,
    assume_no_erasures: Annotated[
        bool, typer.Option("--assume-no-erasures", help="Go on without the live keys or that list.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put a backup in place, and erase again what was erased since. The replaced data is set aside."""
    from memdesk import Desk

    require_own_store("A restore")
    with working("Restoring"):
        done = Desk.restore(data, keys=keys, erasures=erasures, assume_no_erasures=assume_no_erasures)
    lines = [
        f"Restored, and erased {counted(done.erased_again, 'record')} again.",
        "Any record that was redacted after the backup is among them, whole." if done.erased_again else None,
        'Holds, "do not remember", revoked tokens and open requests are as the keys last saw them.',
        f"The log goes on as {done.origin}. Keep a new checkpoint.",
        done.set_aside and f"The replaced data is in {done.set_aside}. Delete it once you are sure.",
    ]
    emit(done, as_json, lambda _: "\n".join(filter(None, lines)))


@commands.add("doctor")
def doctor(as_json: Json = False) -> None:
    """Write, find and erase a canary, and check the permissions, the keys and the connected agents."""
    from memdesk_console.connect import checkup

    findings = checkup.findings()
    with opened() as desk, working("Checking"):
        if not (desk.is_remote and findings):  # a server's store is checked on its own machine
            findings = [*desk.doctor(), *findings]
    emit(findings, as_json, _findings)
    if failed := [finding.name for finding in findings if not finding.ok]:
        raise StorageError(f"These checks failed: {', '.join(failed)}.")


def _findings(findings: list["Finding"]) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    for finding in findings:
        verdict = Text("ok", "green") if finding.ok else Text("FAILED", "bold red")
        grid.add_row(verdict, Text(finding.name), Text(visible(finding.detail), overflow="fold"))
    return grid
