"""Decisions on many proposals: those that are marked, or the members of a group."""

from dataclasses import dataclass
from typing import Literal

from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.actions.review import TIME, approved
from memdesk_console.tui.dialogs.form import REASON, Field, Form
from memdesk_console.tui.model import Done, Entry
from memdesk_console.tui.pages.inbox import GROUPINGS, Duplicates, InboxPage, Selection
from memdesk_store.core.display import counted
from memdesk_store.review.bulk import Batch


@dataclass(frozen=True)
class Marked(Selection):
    pass


def _summary(verb: str, batch: Batch) -> Done:
    waiting = sum(memory.state == "pending" for memory in batch.done) if verb == "Approved" else 0
    message = f"{verb} {len(batch.done) - waiting:,}."
    if waiting:
        message += f" Endorsed {waiting:,}, which a second reviewer must approve."
    if batch.skipped:
        first = batch.skipped[0]
        message += f" Skipped {len(batch.skipped):,}, such as {first.ref}: {first.reason}"
    return Done(message)


def _decide(
    ui: Ui, selection: Selection, decision: Literal["approve", "reject", "snooze"], *more: Field
) -> None:
    def submit(*answers: str) -> Done:
        given = dict(zip((field.label for field in fields), answers, strict=True))
        batch = ui.desk.decide(
            decision,
            selection.refs,
            include_flagged=given.get("Flagged too", "").lower().startswith("y"),
            until=given.get("Until", ""),
            reason=given["Reason"] or None,
        )
        return _summary(decision.capitalize().removesuffix("e") + "ed", batch)

    fields = (REASON, *more)
    ui.ask(Form(f"{decision.capitalize()} {counted(len(selection.refs), 'proposal')}", "", submit, *fields))


@action(
    "a",
    "Approve one",
    "Approve the first in place of the others",
    Duplicates,
    lambda duplicates: len(duplicates.refs) > 1,
)
def approve_one(ui: Ui, duplicates: Duplicates) -> None:
    ui.change(
        lambda: f"{approved(ui.desk.merge(duplicates.refs))}, in place of {len(duplicates.refs) - 1:,} more",
        leaves=True,
    )


@action("a", "Approve all", "Approve them all, except the flagged", Selection)
def approve(ui: Ui, selection: Selection) -> None:
    _decide(ui, selection, "approve", Field("Flagged too", "yes or no", "no"))


@action("r", "Reject all", "Reject them all", Selection)
def reject(ui: Ui, selection: Selection) -> None:
    _decide(ui, selection, "reject")


@action(
    "m",
    "Merge",
    "Approve the first in place of the others",
    Selection,
    lambda selection: len(selection.refs) > 1,
    minor=True,
)
def merge(ui: Ui, selection: Selection) -> None:
    def submit(reason: str, text: str) -> str:
        kept = ui.desk.merge(selection.refs, text=text or None, reason=reason or None)
        return f"Merged {len(selection.refs):,} into {kept.ref}"

    question = f"{selection.refs[0]} is approved, and takes the place of the others."
    ui.ask(Form(f"Merge {len(selection.refs):,} memories", question, submit, REASON, Field("New text")))


@action("s", "Snooze all", "Snooze them all", Selection)
def snooze(ui: Ui, selection: Selection) -> None:
    _decide(ui, selection, "snooze", Field("Until", TIME, "1d"))


@action("escape", "Unmark", "Clear the marks", Marked, needs="auditor")
def unmark(ui: Ui, _: Marked) -> None:
    ui.rows.marked.clear()
    ui.rows.move(0)


@action(
    "enter right left",
    "Fold",
    "Unfold the group, or fold it",
    Entry,
    lambda entry: entry.folds,
    needs="auditor",
)
def fold(ui: Ui, entry: Entry) -> None:
    if isinstance(ui.page, InboxPage):
        ui.page.unfolded ^= {entry.key}
        ui.reload(expected=True)


@action("space", "Mark", "Mark it for a bulk decision", Entry, lambda entry: entry.versions)
def mark(ui: Ui, entry: Entry) -> None:
    ui.rows.mark([entry], on=not ui.rows.is_marked(entry))
    ui.rows.move(1)


@action("asterisk", None, "Mark all rows that have been loaded", Entry, lambda entry: entry.versions)
def mark_all(ui: Ui, _: Entry) -> None:
    ui.rows.mark(ui.rows.entries, on=True)
    ui.rows.move(0)


@action("v", "Group", "Group by duplicate, run, subject, source or nothing", InboxPage, needs="auditor")
def regroup(ui: Ui, page: InboxPage) -> None:
    by = GROUPINGS[(GROUPINGS.index(page.by) + 1) % len(GROUPINGS)]
    ui.open(InboxPage(ui.desk, by), ui.window.typed, afresh=True)
