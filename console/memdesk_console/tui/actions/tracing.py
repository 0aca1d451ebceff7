"""From an answer to its memories, and from a wrong memory to the people who got it."""

from contextlib import suppress
from typing import TextIO

from memdesk import InputError, NotFoundError, RunSummary, Why
from memdesk_console.render.layout import listed
from memdesk_console.render.memories import memory_brief
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.actions.files import save_as
from memdesk_console.tui.dialogs.editor import CorrectionEditor
from memdesk_console.tui.dialogs.form import REASON, Field, Form
from memdesk_console.tui.model import Page
from memdesk_console.tui.pages.lineage import ImpactPage
from memdesk_console.tui.pages.people import PeoplePage, Remedy, RemedyPage
from memdesk_console.tui.pages.runs import ComparePage, PastRecall
from memdesk_console.tui.pages.why import (
    MissingMemoryPage,
    OutputsPage,
    RecallAgainPage,
    RehearsalPage,
    WhyNotPage,
)
from memdesk_store.core.display import counted
from memdesk_store.privacy.exports.spreadsheet import people_lines
from memdesk_store.tracing.views import Influence


def _why_not(ui: Ui, run: str) -> None:
    def submit(memory: str) -> Page:
        if not memory:
            raise InputError("Type words of the memory, or its id.")
        with suppress(InputError, NotFoundError):
            return WhyNotPage(ui.desk, run, ui.desk.why_not(run, memory).memory.id)
        return MissingMemoryPage(ui.desk, run, memory)

    ui.ask(
        Form("Why was a memory not recalled?", "", submit, Field("Memory", "some of its words, or its id"))
    )


@action("w", "Why not", "Ask why the run did not get a memory", RunSummary, needs="auditor")
def why_not(ui: Ui, run: RunSummary) -> None:
    _why_not(ui, run.id)


@action("w", "Why not", "Ask why the run did not get a memory", Why, needs="auditor")
def why_not_here(ui: Ui, why: Why) -> None:
    _why_not(ui, why.output.run_id)


@action("C", "Compare", "Compare what it recalled with another run", RunSummary, needs="auditor")
def compare(ui: Ui, run: RunSummary) -> None:
    def submit(other: str) -> Page:
        return ComparePage(ui.desk, run.id, ui.desk.runs(other, limit=1).id)

    ui.ask(Form(f"Compare run {run.id}", "", submit, Field("With", "a run's label or id")))


@action("R", "Rehearse", "See what an agent would recall now", OutputsPage, needs="auditor")
def rehearse(ui: Ui, _: OutputsPage) -> None:
    ui.open(RehearsalPage(ui.desk))
    ui.filter.open()


@action("t", "Try today", "See what the same recall would get now", PastRecall, needs="auditor")
def recall_again(ui: Ui, recall: PastRecall) -> None:
    ui.open(RecallAgainPage(ui.desk, recall.run, recall.step))


@action("c", "Correct…", "Correct or quarantine it with its chain", Influence, lambda m: m.state != "erased")
def remedy(ui: Ui, memory: Influence) -> None:
    ui.open(RemedyPage(ui.desk, memory.ref))


@action("c", "Correct", "Correct it, and send its chain back to review", Remedy, lambda shown: shown.is_open)
def correct(ui: Ui, shown: Remedy) -> None:
    def save(text: str, reason: str) -> Page:
        chain = [memory.ref for memory in shown.chain]
        new = ui.desk.edit(
            shown.newest.ref, text, approve=True, state=shown.newest.state, chain=chain, reason=reason or None
        )
        return PeoplePage(
            ui.desk, shown.given, f"Saved {new.ref}, which is {new.state}.", shown.newest.version
        )

    title = (
        f"Correct {shown.newest.ref}, with {counted(len(shown.chain), 'derived memory', 'derived memories')}"
    )
    ui.ask(CorrectionEditor(title, shown.newest.text or "", save))


@action("Q", "Quarantine", "Quarantine it with its chain", Remedy, lambda shown: shown.is_open)
def quarantine(ui: Ui, shown: Remedy) -> None:
    def submit(reason: str) -> Page:
        chain = [memory.ref for memory in shown.chain]
        held = {
            each.id for each in ui.desk.quarantine(shown.standing.ref, chain=chain, reason=reason or None)
        }
        done = f"Quarantined {counted(len(held), 'memory', 'memories')}."
        return PeoplePage(ui.desk, shown.given, done, shown.newest.version)

    memories = [shown.standing, *shown.chain]
    title = f"Quarantine {counted(len({memory.id for memory in memories}), 'memory', 'memories')}"
    ui.ask(Form(title, listed(memories, memory_brief, limit=3) or "", submit, REASON))


@action("p", "People", "List the people who got it", Influence, needs="auditor")
def people(ui: Ui, memory: Influence) -> None:
    ui.open(PeoplePage(ui.desk, memory.ref))


@action("p", "People", "Only list the people who got it", RemedyPage, needs="auditor")
def people_without_remedy(ui: Ui, page: RemedyPage) -> None:
    ui.open(PeoplePage(ui.desk, page.memory))


@action("p", "People", "List the people who got it", ImpactPage, needs="auditor")
def people_of_impact(ui: Ui, page: ImpactPage) -> None:
    ui.open(PeoplePage(ui.desk, page.memory))


@action("s", "Save CSV", "Save the people as a spreadsheet", PeoplePage, needs="auditor")
def save_people(ui: Ui, page: PeoplePage) -> None:
    def write(file: TextIO, _: bool) -> None:
        # Without the byte order mark, Excel reads the file in the machine's old code page.
        file.writelines(["\ufeff", *people_lines(ui.desk.impact(page.memory, through=page.through).people)])

    save_as(ui, "Save the people", "No erasure reaches the file.", "people.csv", write)
