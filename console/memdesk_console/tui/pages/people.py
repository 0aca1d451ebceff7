"""From a wrong memory to the people who got it."""

from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Impact, Memory
from memdesk_console import render
from memdesk_console.render.layout import paragraphs
from memdesk_console.render.provenance import person_card
from memdesk_console.render.runs import said
from memdesk_console.render.words import GOOD, caution, dim, line
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import ago, aside, memory_entry, row
from memdesk_console.tui.query import Query
from memdesk_store.core.display import counted
from memdesk_store.tracing.views import covered, left_out

_HOW = (
    "c corrects it, and sends the derived memories that are listed here back to review. "
    "Q puts all of them in quarantine. Either then lists the people who got it."
)


@dataclass(frozen=True)
class Remedy:
    """What the page shows, and so all that its keys act on."""

    given: str  # the version that the people got
    standing: Memory
    newest: Memory  # a version that waits for review, if there is one
    chain: list[Memory]

    @property
    def is_open(self) -> bool:
        return self.standing.state in ("active", "pending", "quarantined")


@dataclass(eq=False)
class RemedyPage(Page):
    NAME = "Correct"

    memory: str

    def fetch(self, query: Query) -> Listing:
        standing = self.desk.show(self.memory.partition("@")[0], limit=1)
        waiting = standing.pending_version
        newest = self.desk.show(f"{standing.id}@{waiting}", limit=1) if waiting else standing
        found = self.desk.impact(self.memory, limit=1, people=False, through=newest.version)
        remedy = Remedy(found.memory.ref, standing, newest, found.in_use)
        own = {memory.ref: memory for memory in (found.memory, standing, newest)}
        entries = [_entry(memory, None, remedy) for memory in own.values()]
        entries += [_entry(memory, "derived", remedy) for memory in found.in_use]
        derived = (
            f"{'at least ' * found.capped}{counted(len(found.in_use), 'derived memory', 'derived memories')}"
        )
        return Listing(f"{standing.id}, with {derived} in use", entries, record=remedy)


def _entry(memory: Memory, label: str | None, remedy: Remedy) -> Entry:
    def card() -> RenderableType:
        return paragraphs(caution(_HOW) if remedy.is_open else None, render.memory_card(memory))

    return replace(memory_entry(memory, label), record=None, versions=[], cursor=None, detail=card)


@dataclass(eq=False)
class PeoplePage(Page):
    NAME = "People"

    memory: str
    done: str = ""  # what has just been done about it
    through: int | None = None  # the version that it was done to

    def fetch(self, query: Query) -> Listing:
        found = self.desk.impact(self.memory, limit=1, through=self.through)
        now = _standing(found, self.desk.show(found.memory.id, limit=1), self.done)
        entries = [
            Entry(
                person.output,
                row(
                    line(person.subject or person.run or person.run_id),
                    dim(person.tie) if person.tie == "given" else Text(person.tie, GOOD),
                    said(person.answer, person.erased, 160),
                    width=20,
                ),
                partial(person_card, person),
                link=Link("why", person.output),
                aside=aside(person.run),
                when=ago(person.at),
            )
            for person in found.people
        ]
        count = f"{'at least ' * found.capped}{counted(len(entries), 'person', 'people')}"
        what = f"{covered(found)} of {found.memory.id}" if "@" in self.memory else self.memory
        title = f"{count} got {what}, likeliest first".capitalize()
        notes = [Entry("outcome", row("now", now), lambda: now)]
        if more := left_out(found):
            card, everyone = (
                partial(caution, f"{more} Enter lists everyone."),
                PeoplePage(self.desk, found.memory.id),
            )
            notes.append(Entry("others", row("not listed", caution(more)), card, link=everyone))
        return Listing(title, [*notes, *entries], start=entries[0].key if entries else None)


def _standing(found: Impact, standing: Memory, done: str) -> Text:
    active = sum(memory.state == "active" for memory in found.in_use)
    derived = counted(active, "derived memory", "derived memories")
    is_live = standing.state == "active" and standing.version in found.versions
    if is_live or active:
        still = [f"Version {standing.version}"] * is_live + [derived] * bool(active)
        return caution(f"{done} {' and '.join(still)} can still be recalled.".strip())
    what = (
        "these versions nor anything derived from them"
        if found.versions[1:]
        else "this version nor anything derived from it"
    )
    return Text(f"{done} Neither {what} can be recalled.".strip(), GOOD)
