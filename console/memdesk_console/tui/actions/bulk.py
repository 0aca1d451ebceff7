"""Decisions on many proposals: those that are marked, or the members of a group."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from rich.console import RenderableType
from rich.text import Text

from memdesk import Memory
from memdesk_console.render.layout import cut, lines, listed, quoted
from memdesk_console.render.memories import flag_label
from memdesk_console.render.words import caution, ident, joined
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.actions.review import TIME, approved
from memdesk_console.tui.dialogs.form import REASON, Field, Form, PlannedForm, is_yes
from memdesk_console.tui.model import Entry
from memdesk_console.tui.pages.inbox import GROUPINGS, Duplicates, InboxPage, Selection
from memdesk_store.core.display import counted
from memdesk_store.review import bulk, merging

_FLAGGED_TOO = Field("Flagged too", "yes or no", "no")
_MOST_LISTED = 6


@dataclass(frozen=True)
class Marked(Selection):
    pass


def _covered(ui: Ui, selection: Selection) -> RenderableType:
    """The rows of a selection, some of which may be out of sight or gone."""
    refs = set(selection.refs)
    rows = [entry for entry in ui.rows.entries if entry.versions and refs.issuperset(entry.versions)]
    gone = refs.difference(*(entry.versions for entry in rows))
    return lines(
        listed(rows, lambda entry: cut(entry.row), limit=_MOST_LISTED),
        caution(f"{len(gone):,} that the list does not show now") if gone else None,
    )


def _decide(
    ui: Ui, selection: Selection, decision: Literal["approve", "reject", "snooze"], *more: Field
) -> None:
    def submit(*answers: str) -> str:
        given = dict(zip((field.label for field in fields), answers, strict=True))
        batch = ui.desk.decide(
            decision,
            selection.refs,
            include_flagged=is_yes(given.get(_FLAGGED_TOO.label, "")),
            until=given.get("Until", ""),
            reason=given["Reason"] or None,
        )
        examples = (f" {skipped.ref}: {skipped.reason}" for skipped in batch.skipped)
        unused = f" Not recorded for those: “{given['Reason']}”" if batch.skipped and given["Reason"] else ""
        return bulk.summary(decision, batch) + unused + next(examples, "")

    fields = (REASON, *more)
    title = f"{decision.capitalize()} {counted(len(selection.refs), 'proposal')}"
    ui.ask(Form(title, _covered(ui, selection), submit, *fields))


@action(
    "a",
    "Approve one",
    "Approve the first in place of the others",
    Duplicates,
    lambda duplicates: duplicates.kept,
    approves=True,
)
def approve_one(ui: Ui, duplicates: Duplicates) -> None:
    if (kept := duplicates.kept) is None or merging.warnings(kept) or _sent_back(kept):
        merge(ui, duplicates)
        return
    refs = list(dict.fromkeys([kept.ref, *duplicates.refs]))
    ui.change(lambda: _merged(kept, ui.desk.merge(refs, include_flagged=False), len(refs) - 1), leaves=True)


@action("a", "Approve all", "Approve them all, except the flagged", Selection)
def approve(ui: Ui, selection: Selection) -> None:
    _decide(ui, selection, "approve", _FLAGGED_TOO)


@action("r", "Reject all", "Reject them all", Selection)
def reject(ui: Ui, selection: Selection) -> None:
    _decide(ui, selection, "reject")


@action(
    "m",
    "Merge",
    "Keep the first in place of the others",
    Selection,
    lambda selection: selection.kept if isinstance(selection, Duplicates) else len(selection.refs) > 1,
    minor=True,
)
def merge(ui: Ui, selection: Selection) -> None:
    def describe(kept: Memory) -> RenderableType:
        verb = "Approve" if kept.proposal else "Keep the live memory"
        heading = joined(
            joined(verb, ident(kept.ref), by=" "), _sent_back(kept), *map(flag_label, merging.warnings(kept))
        )
        return lines(heading, quoted(kept.text, brief=True), "as the one text for", covered)

    def submit(kept: Memory, reason: str, text: str, flagged_too: str) -> str:
        refs = list(dict.fromkeys([kept.ref, *selection.refs]))
        new = ui.desk.merge(
            refs, text=text or None, include_flagged=is_yes(flagged_too), reason=reason or None
        )
        return _merged(kept, new, len(refs) - 1)

    covered, fields = _covered(ui, selection), (REASON, Field("New text"), _FLAGGED_TOO)
    plan = partial(ui.desk.merge, selection.refs, dry_run=True)
    ui.ask(PlannedForm(f"Merge {len(selection.refs):,} memories", plan, describe, submit, *fields))


def _sent_back(kept: Memory) -> Text | None:
    return caution("sent back") if kept.proposal and kept.proposal.sent_back else None


def _merged(planned: Memory, kept: Memory, others: int) -> str:
    if planned.proposal:
        return f"{approved(kept)}, in place of {others:,} more"
    return f"Merged {others:,} into the live {kept.ref}"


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
