"""The people whom records are about, with their requests, holds and receipts."""

from dataclasses import dataclass, replace
from functools import partial

from rich.console import RenderableType
from rich.text import Text

from memdesk import Receipt
from memdesk_console import render
from memdesk_console.render.erasure import hold_card, receipt_status, request_card, request_state
from memdesk_console.render.layout import fields, lines, listed, paragraphs, section
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.subjects import subject_merge
from memdesk_console.render.words import caution, dim, ident, joined, line, when
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import link_entry, memory_entry, row
from memdesk_console.tui.pages.erasure import PreviewPage, ReceiptPage
from memdesk_console.tui.query import Query
from memdesk_store.core.display import counted
from memdesk_store.core.views import Hold, Target
from memdesk_store.privacy.erasure.views import OpenRequest
from memdesk_store.privacy.subject_list import Profile, Subject


class SubjectsPage(Page):
    NAME = "Subjects"

    def fetch(self, query: Query) -> Listing:
        subjects = self.desk.subjects(containing=query.words or None, limit=query.limit, after=query.after)
        entries = list(map(self._subject, subjects))
        if not (query.after or query.words):
            receipts = (
                link_entry(
                    "receipts", "of past erasures", ReceiptsPage(self.desk), partial(render.receipt, newest)
                )
                for newest in self.desk.receipts(limit=1)
            )
            requests, holds = map(self._request, self.desk.requests()), map(_hold, self.desk.holds())
            entries = [*requests, *holds, *receipts, *entries]
        return Listing(
            "Open requests, holds and subjects",
            entries,
            len(subjects) == query.limit,
            "No record is about a person.",
        )

    search = fetch

    def _request(self, request: OpenRequest) -> Entry:
        shown = row(caution("request"), line(request.subject), request_state(request))
        link = PreviewPage(self.desk, Target("subject", request.subject)) if request.subject else None
        return Entry(
            request.id, shown, partial(request_card, request), request, link, f"due {when(request.due)[:10]}"
        )

    def _subject(self, subject: Subject) -> Entry:
        shown = row("subject", line(subject.subject))
        held = counted(subject.memories, "memory", "memories")
        entry = Entry(
            subject.id,
            shown,
            partial(line, subject.subject),
            None,
            Link("subject", subject.subject),
            held,
            cursor=subject.id,
        )

        def in_full() -> Entry:
            profile, newest = (
                self.desk.subject(subject.subject),
                self.desk.list(subject=subject.subject, limit=10),
            )
            card = paragraphs(_profile(profile), section("Newest memories", listed(newest, memory_brief)))
            return replace(entry, detail=lambda: card, record=profile, name=profile.subject)

        return replace(entry, expand=in_full)


@dataclass(eq=False)
class SubjectPage(Page):
    NAME = "Subject"

    subject: str

    def fetch(self, query: Query) -> Listing:
        profile = self.desk.subject(self.subject)
        found = self.desk.list(subject=profile.subject, limit=query.limit, after=query.after)
        first = Entry(
            profile.id,
            row("subject", line(profile.subject)),
            partial(_profile, profile),
            profile,
            name=profile.subject,
        )
        entries = [first] * (query.after is None) + list(map(memory_entry, found))
        return Listing("All memories about them", entries, len(found) == query.limit)


@dataclass(eq=False)
class MergePage(Page):
    """The preview of a merge of two subjects."""

    NAME = "Merge"

    keep: str
    other: str

    def fetch(self, query: Query) -> Listing:
        shown = self.desk.merge_subjects(self.keep, self.other, dry_run=True)
        first = Entry("merge", row(caution("merge"), line(self.other)), partial(subject_merge, shown), shown)
        return Listing("Nothing is merged until you press M", [first, *map(memory_entry, shown.unkeyed)])


class MergedPage(SubjectPage):
    """The subject that a merge has left. There is no way back to its preview."""

    ENDS_TRAIL = True


class ReceiptsPage(Page):
    NAME = "Receipts"
    FILTERS = {"subject": ()}  # noqa: RUF012

    def fetch(self, query: Query) -> Listing:
        receipts = self.desk.receipts(limit=query.limit, after=query.after, **query.where)
        return Listing("Newest first", list(map(self._receipt, receipts)), len(receipts) == query.limit)

    def _receipt(self, receipt: Receipt) -> Entry:
        shown = row(
            receipt_status(receipt),
            ident(receipt.id),
            receipt.target["kind"],
            line(receipt.request.get("reference") or ""),
        )
        link, card = ReceiptPage(self.desk, receipt), partial(render.receipt, receipt)
        return Entry(
            receipt.id, shown, card, receipt, link, when=when(receipt.completed_at), cursor=receipt.id
        )


def _hold(hold: Hold) -> Entry:
    link = Link(hold.kind, hold.target) if hold.target else None
    shown = row(caution("legal hold"), line(hold.target), dim(line(hold.reason).plain))
    return Entry(hold.id, shown, partial(hold_card, hold), hold, link)


def _profile(profile: Profile) -> RenderableType:
    facts = fields(
        ("Aliases", joined(*map(line, profile.aliases), by=", ")),
        ("Held", f"{counted(profile.memories, 'memory', 'memories')}, {counted(profile.runs, 'run')}"),
        ("States", ", ".join(f"{n:,} {state}" for state, n in profile.facets.counts["state"].items())),
        ("Setting", caution("do not remember") if profile.do_not_remember else None),
        ("Request", caution(f"to be erased by {when(profile.request.due)}") if profile.request else None),
        ("Holds", listed(profile.holds, hold_card)),
    )
    return lines(Text(line(profile.subject).plain, "bold"), facts)
