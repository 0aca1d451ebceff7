"""The store's health, and the chores that keep memory clean."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType
from rich.text import Text

from memdesk_console.cli.common import (
    Commands,
    Json,
    Limit,
    MemoryId,
    Reason,
    Repo,
    Subject,
    folder_at,
    opened,
)
from memdesk_console.cli.memories import memory_table, outcome
from memdesk_console.cli.output import complain, emit, show
from memdesk_console.cli.progress import counting, working
from memdesk_console.render.layout import indented, lines, paragraphs
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.words import caution
from memdesk_store.core import labels
from memdesk_store.core.display import counted, visible
from memdesk_store.storage.host.files import written_privately

if TYPE_CHECKING:
    from memdesk._model_work import Extraction
    from memdesk_store.advice.consolidation import Consolidation
    from memdesk_store.privacy.retention import Sweep
    from memdesk_store.review.scan import Scan
    from memdesk_store.review.stale import Offer

commands = Commands("Keep memory clean")

NEEDS_ATTENTION = 3


@commands.add("status --days 7")
def status(
    days: Annotated[int, typer.Option(metavar="N", help="Measure the rates over this many days.")] = 30,
    folder: Annotated[
        str | None, typer.Option(metavar="PATH", help="Show only this memory folder, with its findings.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the queue, the rates, projects and memory folders. Exits with 3 if something needs attention."""
    from memdesk_console.render import folders, health

    with opened() as desk:
        if folder:
            emit(folder_at(desk, folder), as_json, folders.review)
            return
        now = desk.status(days=days, with_folders=True)
    overview = folders.overview(now.projects or [], now.folders or [])
    emit(now, as_json, lambda _: paragraphs(health.status(now), overview))
    if now.attention:
        raise typer.Exit(NEEDS_ATTENTION)


@commands.add("scan")
def scan(repo: Repo = None, as_json: Json = False) -> None:
    """Flag active and imported memories. If a model is set, run its outstanding checks."""
    with opened() as desk, counting("Scanning") as progress:
        found = desk.scan(repo=repo, progress=progress)
    emit(found, as_json, _scanned)


@commands.add("extract --since 30d")
def extract(
    runs: Annotated[
        list[str] | None, typer.Argument(help="Ids or labels. By default, every past and imported run.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="A date, or 30d ago.")] = None,
    as_json: Json = False,
) -> None:
    """Have the model propose memories from conversations that it has not read."""
    with opened() as desk, counting("Reading runs") as progress:
        done = desk.extract(runs or [], since=since, progress=progress)
    emit(done, as_json, _extracted)
    if awaited := sum(bool(each.proposal and each.proposal.awaited_by) for each in done.proposals):
        waiting = counted(awaited, "proposal awaits", "proposals await")
        complain(f"{waiting} the model's check, which `memdesk scan` runs. {done.problem or ''}".strip())
    if done.left:
        complain(f"{counted(done.left, 'run is', 'runs are')} still to be read. {done.problem or ''}".strip())
        raise typer.Exit(1)
    if done.problem and not awaited:
        complain(done.problem)
        raise typer.Exit(1)


@commands.add("consolidate --subject ada@example.com")
def consolidate(
    memories: Annotated[
        list[str] | None,
        typer.Argument(help="Those to merge, or one to shorten. By default, it looks for some."),
    ] = None,
    subject: Subject = None,
    as_json: Json = False,
) -> None:
    """Have the model propose merging memories that overlap, and shortening long ones and overfull indexes."""
    with opened() as desk, working("Asking the model"):
        done = desk.consolidate(memories or [], subject=subject)
    emit(done, as_json, _consolidated)


@commands.add("stale")
def stale(limit: Limit = None, as_json: Json = False) -> None:
    """List unused, unsure and long-unreviewed memories, and old notes about unfinished work."""
    with opened() as desk:
        emit(desk.stale(limit=limit), as_json, _stale_cards)


@commands.add("confirm m4k9")
def confirm(memory: MemoryId, reason: Reason = None, as_json: Json = False) -> None:
    """Say that a memory is still right."""
    with opened() as desk:
        emit(desk.confirm(memory, reason=reason), as_json, outcome)


@commands.add("sweep --dry-run")
def sweep(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False, as_json: Json = False
) -> None:
    """Erase what is past its retention, and let overdue proposals lapse."""
    with opened() as desk, working("Sweeping"):
        swept = desk.sweep(dry_run=dry_run)
    emit(swept, as_json, _swept)


@commands.add("lessons SKILL.md --skill release-steps --project shop")
def lessons(
    file: Annotated[Path | None, typer.Argument(help="By default, standard output.")] = None,
    skill: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write a SKILL.md with this name.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Include this project's memories.")
    ] = None,
    subject: Subject = None,
) -> None:
    """Write approved facts, lessons and procedures as a Markdown state file."""
    with opened() as desk:
        markdown = desk.lessons(skill=skill, project=project, subject=subject)
    if file is None:
        print(markdown, end="")
        return
    with written_privately(file) as opened_file:
        opened_file.write(markdown)
    show(f"Saved {file}. No later decision or erasure reaches it.", stderr=True)


def _scanned(scan: "Scan") -> RenderableType:
    summary = f"Scanned {counted(scan.scanned, 'memory', 'memories')}; {scan.flagged:,} flagged."
    if len(scan.memories) < scan.flagged:
        summary += f" These are the riskiest {len(scan.memories):,}."
    return paragraphs(
        memory_table(scan.memories, ""), Text("\n".join([summary, *map(visible, scan.remarks)]))
    )


def _extracted(done: "Extraction") -> RenderableType:
    if not (done.runs or done.proposals or done.left):
        return "No run has anything that the model has not read."
    read = counted(max(done.runs - done.left, 0), "run")
    summary = Text(f"Read {read}, and made {counted(len(done.proposals), 'proposal')}.")
    return paragraphs(memory_table(done.proposals, "") if done.proposals else None, summary)


def _consolidated(done: "Consolidation") -> RenderableType:
    empty = "Nothing was proposed." if done.remarks else "No active memories overlap, and none is long."
    return paragraphs(memory_table(done.proposals, empty), *(caution(remark) for remark in done.remarks))


def _stale_cards(found: list["Offer"]) -> RenderableType:
    cards = [
        lines(memory_brief(each.memory), *(indented(caution(why)) for why in each.reasons.values()))
        for each in found
    ]
    return paragraphs(*cards) if cards else "No memory is stale."


def _swept(swept: "Sweep") -> str:
    erase, lapse = ("Would erase", "would lapse") if swept.dry_run else ("Erased", "lapsed")
    kinds = labels.records(swept.erased)
    said = [
        f"{erase}: {kinds}." if kinds else "Nothing is past its retention.",
        swept.held and f"Legal holds keep {counted(swept.held, 'record')}.",
        swept.lapsed and f"{counted(swept.lapsed, 'proposal')} {lapse}.",
        *(f"Receipt {receipt.id} is {receipt.status}." for receipt in swept.receipts),
    ]
    return "\n".join(sentence for sentence in said if isinstance(sentence, str))
