"""Asking the model for a shorter text, a merge or a shorter index."""

from collections.abc import Sequence

from memdesk import Memory
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.dialogs.form import Field, Form
from memdesk_console.tui.model import Done
from memdesk_store.connectors.folders.overview import FolderReview

_WHAT_IT_DOES = "The model proposes a shorter text, or one text in place of this and the others."


@action(
    "Z",
    "Shorten",
    "Have the model shorten it, or merge it with others",
    Memory,
    lambda memory: memory.state == "active" and memory.layer == "long_term" and not memory.pending_version,
    minor=True,
    needs_model=True,
)
def shorten_or_merge(ui: Ui, memory: Memory) -> None:
    def submit(others: str) -> Done:
        return _asking(ui, [memory.ref, *others.replace(",", " ").split()])

    ui.ask(
        Form("Shorten or merge", _WHAT_IT_DOES, submit, Field("Merge with", "optional: other memories' ids"))
    )


@action(
    "Z",
    "Shorten index",
    "Have the model shorten the index",
    FolderReview,
    lambda folder: folder.index and folder.index.past_limit,
    needs_model=True,
)
def shorten_the_index(ui: Ui, folder: FolderReview) -> None:
    ui.change(lambda: _asking(ui, folder=folder.id))


def _asking(ui: Ui, memories: Sequence[str] = (), folder: str | None = None) -> Done:
    def ask() -> str:
        done = ui.desk.consolidate(memories, folder=folder)
        proposed = ", ".join(change.ref for change in done.proposals)
        return " ".join([f"Proposed {proposed}. Press 1 for the inbox.", *done.remarks])

    return Done("Asking the model. You can go on working.", then=ask)
