"""Projects and memory folders, and one folder's findings."""

from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render import folders, memory_card
from memdesk_console.render.layout import bullet, lines, listed, paragraphs
from memdesk_console.render.memories import flag_label, memory_brief
from memdesk_console.render.words import GOOD, caution, dim, line
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import aside, memory_entry, row
from memdesk_console.tui.query import Query
from memdesk_store.connectors.folders.overview import Folder, FolderFinding, FolderReview
from memdesk_store.core.display import counted
from memdesk_store.memory.projects import Project

_NONE = "No memory belongs to a project, and no memory folder was imported on the store's machine."
_PROJECT_KEYS = "Enter lists its memories, and i those that wait for review."


@dataclass(frozen=True)
class Rest:
    """A folder's pending versions that have no finding."""

    refs: list[str]


class ProjectsPage(Page):
    NAME = "Projects"

    def fetch(self, query: Query) -> Listing:
        entries = [*map(self._folder, self.desk.folders()), *map(_project, self.desk.projects())]
        return Listing("Memory folders and projects", entries, empty=_NONE)

    def _folder(self, folder: Folder) -> Entry:
        needs_work = folder.to_look_at or folder.problem
        return Entry(
            f"folder/{folder.id}",
            row(caution("folder") if needs_work else "folder", _ending(folder.path)),
            partial(folders.card, folder, folders.IN_BRIEF),
            link=FolderPage(self.desk, folder.id),
            aside=f"{folder.to_look_at:,} to look at" if folder.to_look_at else "",
            name=folder.path,
        )


@dataclass(eq=False)
class FolderPage(Page):
    """The folder, then its findings, then the rest. Each decision takes a row off it."""

    NAME = "Folder"
    IS_QUEUE = True

    id: str

    def fetch(self, query: Query) -> Listing:
        folder = self.desk.folder(self.id)
        summary = Entry("folder", row("folder", _verdict(folder)), partial(folders.card, folder, None))
        entries = [summary, *map(_finding, folder.findings)]
        if folder.rest:
            shown = row(Text("the rest", "bold"), f"{len(folder.rest):,} with no finding")
            entries.append(Entry("rest", shown, partial(_rest, folder), Rest([m.ref for m in folder.rest])))
        return Listing(_ending(folder.path).plain, entries, record=folder)


def _project(project: Project) -> Entry:
    return Entry(
        f"project/{project.name}",
        row("project", _ending(project.name)),
        lambda: paragraphs(folders.project(project), dim(_PROJECT_KEYS)),
        project,
        aside=f"{project.pending:,} pending" if project.pending else "",
        name=project.name,
    )


def _ending(path: str, width: int = 32) -> Text:
    """Paths differ at their ends."""
    return line(path if len(path) <= width else f"…{path[1 - width :]}")


def _verdict(folder: Folder) -> Text:
    if folder.to_look_at:
        return caution(f"{folder.to_look_at:,} to look at")
    if folder.problem or (folder.index and any(folder.index.problems())):
        return caution("it cannot be read" if folder.problem else "its index needs work")
    return Text("nothing to look at", GOOD)


def _finding(finding: FolderFinding) -> Entry:
    memory = finding.memory
    label = flag_label(memory.flags[0], narrow=True) if memory.flags else caution("stale")
    entry = replace(memory_entry(memory, label), aside=aside(finding.file))
    if finding.stale is None:
        return entry
    why = bullet(caution(line(finding.stale).plain))
    return replace(entry, detail=lambda: paragraphs(why, memory_card(memory)))


def _rest(folder: FolderReview) -> RenderableType:
    heading = f"{counted(len(folder.rest), 'proposal')} with no finding. Press a to accept exactly these."
    return paragraphs(Text(heading, "bold"), lines(listed(folder.rest, memory_brief, limit=None)))
