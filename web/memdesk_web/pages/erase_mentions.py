"""An erasure's mentions, a page at a time, under their conversations."""

from collections.abc import Collection
from itertools import groupby
from typing import NamedTuple

from memdesk_store.privacy.erasure import choices
from memdesk_store.privacy.erasure.views import Mention, MentionGroup, Preview
from memdesk_web import paging


class Conversation(NamedTuple):
    group: MentionGroup | None  # None for the steps that go with the target
    mentions: list[Mention]
    shown: list[Mention]  # those on this page


class MentionPages:
    """A long conversation runs over several pages, and its decision is offered on each."""

    def __init__(self, preview: Preview) -> None:
        self._groups: list[tuple[MentionGroup | None, list[Mention]]] = [
            *choices.grouped(preview),
            (None, preview.quoting),
        ]
        self._rows = [(index, each) for index, (_, mentions) in enumerate(self._groups) for each in mentions]
        self.ids = [each.id for _, each in self._rows]
        self.total = len(self._rows)
        self.last = paging.number_of(max(self.total - 1, 0))

    def conversations(self, number: int) -> list[Conversation]:
        listed = []
        for index, rows in groupby(paging.by_number(self._rows, number).rows, lambda row: row[0]):
            group, mentions = self._groups[index]
            listed.append(Conversation(group, mentions, [mention for _, mention in rows]))
        return listed

    def first_with(self, keys: Collection[str]) -> int | None:
        """The first page with one of these mentions or groups."""
        found = (n for n, (_, each) in enumerate(self._rows) if each.id in keys or each.group in keys)
        return next(map(paging.number_of, found), None)

    def next_undecided(self, after: int = 0) -> int | None:
        """The next page with an undecided mention. After the last page comes the first."""
        pages = {paging.number_of(n) for n, (_, each) in enumerate(self._rows) if each.decision is None}
        return min(pages, key=lambda number: (number <= after, number), default=None)
