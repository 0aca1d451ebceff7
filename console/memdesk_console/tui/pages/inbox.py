"""The versions that wait for review, in groups that fold."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import get_args

from rich.console import RenderableType
from rich.text import Text

from memdesk import Memory
from memdesk_console.render import memory_card
from memdesk_console.render.layout import lines, listed, paragraphs, section
from memdesk_console.render.memories import flag_label, memory_brief
from memdesk_console.render.words import caution, dim, joined, line
from memdesk_console.tui.model import Entry, Listing, Page
from memdesk_console.tui.pages.entries import ago, memory_entry, row, snippet
from memdesk_console.tui.pages.importing import welcome
from memdesk_console.tui.pages.memories import WHERE
from memdesk_console.tui.query import YES_NO, Query
from memdesk_store.core.display import counted
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.review import merging
from memdesk_store.review.inbox import Group, Grouping, is_read_at_a_glance

GROUPINGS: tuple[Grouping | None, ...] = ("duplicate", "run", "subject", "source", None)
MOST_MEMBERS = 500
_NARROWEST_ROW = 60  # characters of text
_ALL_DECIDED = "Nothing waits for review. Press 2 for all memories, or u to undo your last decision."


@dataclass(frozen=True)
class Selection:
    """The exact versions that a bulk decision covers."""

    refs: list[str]


@dataclass(frozen=True)
class Duplicates(Selection):
    """Proposals that say the same, of which one is enough."""

    kept: Memory | None  # by a merge, or None if the store would refuse one


@dataclass(eq=False)
class InboxPage(Page):
    NAME = "Inbox"
    IS_QUEUE = True
    FILTERS = {**WHERE, "flag": get_args(FlagKind), "snoozed": YES_NO}  # noqa: RUF012

    by: Grouping | None = "duplicate"
    unfolded: set[str] = field(default_factory=set)

    def fetch(self, query: Query) -> Listing:
        by = self._grouping(query)
        if by is None:
            found = self.desk.inbox(
                query=query.words or None, limit=query.limit, after=query.after, **query.where
            )
            entries, more = list(map(self._waiting, found)), len(found) == query.limit
        else:
            offset = query.after or 0
            groups = self.desk.groups(by, limit=query.limit, offset=offset, **query.where)
            entries = [
                entry for n, group in enumerate(groups, offset + 1) for entry in self._rows(group, n, query)
            ]
            more = len(groups) == query.limit
        if not (entries or query.where or query.words or self.desk.list(limit=1) or self.desk.runs(limit=1)):
            return welcome()
        how = ", ungrouped" if by is None else "" if by == "duplicate" else f", by {by}"
        return Listing(f"Riskiest first{how}", entries, more, _ALL_DECIDED)

    def search(self, query: Query) -> Listing:
        return self.fetch(query)

    def _grouping(self, query: Query) -> Grouping | None:
        if query.words or "flag" in query.where or isinstance(query.after, str):
            return None
        return self.by

    def _rows(self, group: Group, number: int, query: Query) -> list[Entry]:
        if group.size == 1 and self.by == "duplicate":
            return [replace(self._waiting(group.first), cursor=number)]
        is_open = group.id in self.unfolded
        label = Text(f"{'▾' if is_open else '▸'} {group.size:,}", "bold")
        if self.by == "duplicate":
            label.append(" alike")
            flagged = next(
                (flag_label(flag, narrow=True) for flag in group.first.flags if flag.kind != "duplicate"),
                None,
            )
        else:
            flagged = caution(f"{group.flagged:,} flagged") if group.flagged else None
        header = Entry(
            group.id,
            row(label, flagged, snippet(group.label) if group.label else dim(f"no {self.by}")),
            partial(memory_card, group.first),
            when=ago(group.oldest, group.first),
            folds=True,
            proposal=group.first.id,
        )

        def members() -> list[Memory]:
            return self.desk.inbox(group=group.id, limit=MOST_MEMBERS, **query.where)

        def whole(found: list[Memory]) -> Entry:
            refs = [memory.ref for memory in found]
            is_alike = self.by == "duplicate"
            kept = merging.would_keep(self.desk.merge, refs) if is_alike else None
            card = partial(_group_card, group, found or [group.first], kept, alike=is_alike)
            return replace(
                header,
                detail=card,
                record=Duplicates(refs, kept) if is_alike else Selection(refs),
                versions=refs,
                cursor=None if is_open else number,
            )

        if not is_open:
            return [replace(header, cursor=number, expand=lambda: whole(members()))]
        found = members()
        *rest, last = whole(found), *(self._waiting(memory, inside=True) for memory in found)
        return [*rest, replace(last, cursor=number)]

    def _waiting(self, memory: Memory, *, inside: bool = False) -> Entry:
        mark = "awaits check" if memory.proposal and memory.proposal.awaited_by else ""
        is_whole = is_read_at_a_glance(memory, _NARROWEST_ROW - len(mark and f"{mark} · "))
        entry = replace(memory_entry(memory, _label(memory), mark), proposal=memory.id, is_whole=is_whole)
        if inside:
            entry = replace(entry, row=Text.assemble(dim("│ "), entry.row), cursor=None)
        return replace(
            entry,
            expand=lambda: replace(entry, detail=partial(memory_card, memory, self.desk.context(memory.ref))),
        )


def _label(memory: Memory) -> Text:
    if memory.proposal and memory.proposal.sent_back and not memory.flags:
        return caution("sent back")
    if memory.proposal and memory.proposal.endorsed_by and not memory.flags:
        return Text("endorsed")
    if memory.flags:
        return flag_label(memory.flags[0], narrow=True)
    if memory.proposal and memory.proposal.retraction:
        return caution("retraction")
    if memory.proposal and memory.proposal.absorbs:
        return Text("merge")
    if memory.proposal and memory.proposal.relists:
        return Text("index")
    return Text("edit") if memory.replaces else dim("new")


def _group_card(group: Group, members: list[Memory], kept: Memory | None, *, alike: bool) -> RenderableType:
    heading = joined(
        Text(counted(group.size, "proposal"), "bold"),
        "that say the same" if alike else line(group.label or "", 60),
        caution(f"A decision covers the first {len(members):,}.") if len(members) < group.size else None,
        by=" ",
    )
    if kept and not kept.proposal:
        heading = joined(heading, f"as the live {kept.ref}", by=" ")
    if alike:
        return paragraphs(
            lines(heading, memory_card(members[0])), section("The others", listed(members[1:], memory_brief))
        )
    return paragraphs(heading, listed(members, memory_brief, limit=50))
