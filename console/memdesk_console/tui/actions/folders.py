"""Corrections, and the keys of projects and folders."""

from rich.console import RenderableType

from memdesk import Memory
from memdesk_console.render import folders
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.dialogs.form import REASON, PlannedForm
from memdesk_console.tui.pages.erasure import PreviewPage
from memdesk_console.tui.pages.folders import FolderPage, Rest
from memdesk_console.tui.pages.inbox import InboxPage, Selection
from memdesk_console.tui.pages.memories import MemoriesPage
from memdesk_console.tui.pages.syncing import SyncPage
from memdesk_console.tui.query import term
from memdesk_store.connectors.folders.overview import FolderReview
from memdesk_store.core.display import counted
from memdesk_store.core.views import Target
from memdesk_store.memory.projects import Project
from memdesk_store.review import bulk


@action(
    "F", "Fix", "Take the corrected text that its flags offer", Memory, lambda m: m.corrected, approves=True
)
def correct(ui: Ui, memory: Memory) -> None:
    def carry_out() -> str:
        new = ui.desk.correct(memory.ref)
        waits = ", which waits for your decision" if new.state == "pending" else ", which is live"
        return f"Corrected as {new.ref}{waits}"

    ui.change(carry_out)


@action("F", "Fix all", "Take the corrections that their flags offer", Selection)
def correct_all(ui: Ui, selection: Selection) -> None:
    def plan() -> list[Memory]:
        return [ui.desk.show(ref) for ref in selection.refs]

    def describe(memories: list[Memory]) -> RenderableType:
        return folders.replacements(memories) or "None of these has a correction."

    def submit(_: list[Memory], reason: str) -> str:
        return bulk.summary("correct", ui.desk.decide("correct", selection.refs, reason=reason or None))

    title = f"Correct {counted(len(selection.refs), 'memory', 'memories')}"
    ui.ask(PlannedForm(title, plan, describe, submit, REASON))


@action("enter", "Memories", "List the project's memories", Project, needs="auditor")
def memories(ui: Ui, project: Project) -> None:
    ui.open(MemoriesPage(ui.desk), term("project", project.name))


@action("i", "Review", "Review the project's proposals", Project, needs="auditor")
def inbox(ui: Ui, project: Project) -> None:
    ui.open(InboxPage(ui.desk), term("project", project.name))


@action("x", "Erase", "Preview erasing the project's memories and runs", Project, needs="auditor")
def erase(ui: Ui, project: Project) -> None:
    ui.open(PreviewPage(ui.desk, Target("project", project.name)))


@action("R", "Check again", "Check the memories against their files and repository", FolderPage)
def check_again(ui: Ui, _: FolderPage) -> None:
    ui.change(lambda: f"Checked. The flags of {ui.desk.scan().changed:,} have changed")


@action("a", "Accept", "Approve exactly these, which have no finding", Rest)
def accept_the_rest(ui: Ui, rest: Rest) -> None:
    ui.change(lambda: bulk.summary("approve", ui.desk.decide("approve", rest.refs)))


@action("W", "Sync", "See what a sync would write to this folder", FolderReview)
def sync(ui: Ui, folder: FolderReview) -> None:
    ui.open(SyncPage(ui.desk, folder.path))
