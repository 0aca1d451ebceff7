"""Corrections, and the keys of projects and folders."""

from memdesk import Memory
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.pages.erasure import PreviewPage
from memdesk_console.tui.pages.folders import FolderPage, Rest
from memdesk_console.tui.pages.inbox import InboxPage
from memdesk_console.tui.pages.memories import MemoriesPage
from memdesk_console.tui.pages.syncing import SyncPage
from memdesk_console.tui.query import term
from memdesk_store.connectors.folders.overview import FolderReview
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
