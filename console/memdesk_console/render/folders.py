"""Memory folders and projects."""

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import (
    Block,
    fields,
    indented,
    lines,
    listed,
    paragraphs,
    section,
)
from memdesk_console.render.memories import flag_label
from memdesk_console.render.words import GOOD, caution, dim, ident, joined, line
from memdesk_store.connectors.folders.index import IndexHealth, IndexLine
from memdesk_store.connectors.folders.overview import Folder, FolderFinding, FolderReview
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.views import Memory
from memdesk_store.memory.projects import Project
from memdesk_store.review import corrections

IN_BRIEF = 3  # entries of each list


def overview(projects: list[Project], folders: list[Folder]) -> Block:
    """What `status` adds."""
    if not (projects or folders):
        return None
    hint = dim("`memdesk status --folder PATH` shows all of one, with its findings.") if folders else None
    return paragraphs(
        section("Projects", listed(projects, project)),
        section("Folders", listed(folders, lambda each: card(each, IN_BRIEF), arrange=paragraphs)),
        hint,
    )


def project(found: Project) -> Text:
    return joined(
        line(found.name),
        dim(f"{counted(found.memories, 'memory', 'memories')}, {found.pending:,} pending"),
        *(joined(dim("was"), line(name), by=" ") for name in found.former_names),
    )


def card(folder: Folder, limit: int | None) -> RenderableType:
    index = folder.index
    unread = f"by any of {counted(folder.transcripts, 'transcript')}:"
    facts = fields(
        ("Problem", folder.problem and caution(line(folder.problem).plain)),
        ("Memories", f"{folder.memories:,}, from {folder.format}"),
        ("Project", joined(*map(line, folder.projects[:IN_BRIEF]), by=", ")),
        (
            "Repository",
            line(folder.repository) if folder.repository else dim("not known; import with --repo"),
        ),
        ("To look at", to_look_at(folder)),
        ("To accept", f"{folder.to_accept:,} pending with no finding" if folder.to_accept else None),
        ("Index", _load(index) if index else None),
        ("Not loaded", listed(index.past_limit if index else [], _index_line, limit=limit)),
        ("Dead links", listed(index.dead_links if index else [], _index_line, limit=limit)),
        ("Unlisted", listed(index.unlisted if index else [], line, limit=limit)),
        ("Duplicates", listed(folder.duplicates, line, limit=limit)),
        (
            "Never read",
            lines(dim(unread), listed(folder.unread, line, limit=limit)) if folder.unread else None,
        ),
    )
    return lines(Text(line(folder.path).plain, "bold"), indented(facts))


def review(folder: FolderReview) -> RenderableType:
    return paragraphs(card(folder, None), section("Findings", listed(folder.findings, _finding, limit=None)))


def replacements(memories: list[Memory]) -> Block:
    """What taking their corrections would change."""
    return lines(
        *(
            joined(joined(line(old), dim("→"), line(new), by=" "), dim(f"in {count:,}"))
            for old, new, count in corrections.replacements(memories)
        )
    )


def to_look_at(folder: Folder) -> Text:
    if not folder.to_look_at:
        return Text("nothing", GOOD)
    kinds = [f"{count:,} {labels.FLAG[kind]}" for kind, count in folder.flags.items()]
    kinds += [f"{folder.stale:,} stale"] if folder.stale else []
    return joined(caution(f"{folder.to_look_at:,}"), ", ".join(kinds), by=": ")


def _load(index: IndexHealth) -> Text:
    said = index.load()
    return caution(said) if index.past_limit else Text(said)


def _index_line(found: IndexLine) -> Text:
    return joined(dim(f"line {found.line:,}"), line(found.text, 100))


def _finding(finding: FolderFinding) -> Block:
    memory = finding.memory
    reasons = [joined(flag_label(flag), line(flag.reason)) for flag in memory.flags]
    reasons += [joined(caution("stale"), line(finding.stale))] if finding.stale else []
    offer = (
        dim(f"To take the correction: memdesk edit {memory.ref} --corrected") if memory.corrected else None
    )
    return lines(joined(ident(memory.ref), line(finding.file)), indented(lines(*reasons, offer)))
