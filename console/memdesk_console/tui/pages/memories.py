"""All memories, and one with its versions and lineage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Memory, MemoryHistory
from memdesk_console import render
from memdesk_console.render.layout import bullet, lines, paragraphs
from memdesk_console.render.memories import decision_label, version_card
from memdesk_console.render.words import caution, dim, line
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages import lineage
from memdesk_console.tui.pages.entries import ago, memory_entry, numbered, row, snippet
from memdesk_console.tui.query import WINDOW, YES_NO, Filters, Query
from memdesk_store.core.display import counted
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Version
from memdesk_store.core.vocabulary import EVIDENCE_SOURCES, KINDS, LAYERS, STATES
from memdesk_store.review.stale import Offer

WHERE: Filters = {
    "state": STATES,
    "agent": (),
    "subject": (),
    "run": (),
    "layer": LAYERS,
    "kind": KINDS,
    "source": EVIDENCE_SOURCES,
    "flagged": YES_NO,
    "project": (),
    "since": (),
    "until": (),
}


@dataclass(frozen=True)
class EarlierVersion:
    """A version to which a memory can be rolled back."""

    memory: Memory
    version: int


class MemoriesPage(Page):
    NAME = "Memories"
    FILTERS = {**WHERE, "at": ()}  # noqa: RUF012

    def fetch(self, query: Query) -> Listing:
        found = self.desk.list(limit=query.limit, after=query.after, **query.where)
        entries = list(map(memory_entry, found))
        if "at" in query.where:  # no decision is made on the past
            entries = [replace(entry, record=None, versions=()) for entry in entries]
        title = "As they stood then" if "at" in query.where else "Newest first"
        return Listing(title, entries, len(found) == query.limit, "No memory is stored.")

    def search(self, query: Query) -> Listing:
        """The store finds whole words. Part of a word, or of an id, is looked for in the newest rows."""
        if "at" not in query.where and not isinstance(query.after, str):
            found = self.desk.search(query.words, limit=query.limit, offset=query.after or 0, **query.where)
            if found or query.after:
                entries = numbered(list(map(memory_entry, found)), query.after)
                return Listing("Best match first", entries, len(found) == query.limit)
        return super().search(query)


class StalePage(Page):
    NAME = "Stale"

    def fetch(self, query: Query) -> Listing:
        found = self.desk.stale(limit=query.limit, after=query.after)
        entries = [
            replace(
                memory_entry(o.memory, caution(next(iter(o.reasons)).split("_")[-1])),
                detail=partial(_stale_card, o),
            )
            for o in found
        ]
        return Listing(
            "Keep these, or let them go", entries, len(found) == query.limit, "No memory looks stale."
        )


def _stale_card(stale: Offer) -> RenderableType:
    reasons = lines(*(bullet(caution(line(reason).plain)) for reason in stale.reasons.values()))
    return paragraphs(reasons, render.memory_card(stale.memory))


@dataclass(eq=False)
class MemoryPage(Page):
    NAME = "Memory"

    ref: str

    def fetch(self, query: Query) -> Listing:
        history = self.desk.show(self.ref.partition("@")[0])
        entries = [_overview(history), *self._versions(history)]
        if history.subject:
            about = Text("Enter shows all that is held on them.")
            link = Link("subject", history.subject)
            entries.append(
                Entry(
                    "about",
                    row("about", line(history.subject)),
                    lambda: about,
                    link=link,
                    name=history.subject,
                )
            )
        entries += [self._impact(history), *lineage.entries(self.desk, history)]
        start = self.ref if self.ref != history.ref else None
        return Listing(f"Memory {history.id}", entries, start=start and f"version/{start}")

    def _versions(self, history: MemoryHistory) -> Iterator[Entry]:
        for version in history.versions[::-1][:WINDOW] if len(history.versions) > 1 else ():
            shown = row(f"version {version.version}", decision_label(version.decision), snippet(version.text))
            card = partial(version_card, version, live=version.version == history.live_version)
            entry = Entry(
                f"version/{version.ref}",
                shown,
                card,
                link=_writer(version),
                when=ago(version.created_at),
            )
            if version.version == history.pending_version:
                waiting = self.desk.show(version.ref)
                yield replace(entry, detail=partial(render.memory_card, waiting), record=waiting)
            elif version.version == history.version:
                yield replace(entry, record=history)
            elif version.decision in ("approved", "unreviewed") and version.text is not None:
                yield replace(entry, record=EarlierVersion(history, version.version))
            else:
                yield entry

    def _impact(self, history: MemoryHistory) -> Entry:
        """Of the version that the page was opened on, if that is an earlier one."""
        is_earlier = (Ref.parse(self.ref).version or history.version) < history.version
        followed = self.ref if is_earlier else history.id
        impact = self.desk.impact(followed, limit=20, people=False)
        derived = counted(len(impact.derived), "derived memory", "derived memories")
        shown = row(
            "impact",
            f"{'at least ' * impact.capped}{counted(impact.total_outputs, 'output')}, {derived}",
            dim(f"of {followed} only") if is_earlier else None,
        )
        link = lineage.ImpactPage(self.desk, followed) if impact.outputs else None
        return Entry(f"impact/{history.id}", shown, partial(render.impact, impact), link=link)


def _overview(history: MemoryHistory) -> Entry:
    entry = memory_entry(history)
    return replace(entry, detail=partial(render.memory_history, history), link=_writer(history))


def _writer(version: Memory | Version) -> Link | None:
    return Link("run", version.run_id) if version.run_id else None
