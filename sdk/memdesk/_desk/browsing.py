"""Reading memories as a reviewer. No agent is shown anything, so nothing is logged."""

from __future__ import annotations

import builtins
from datetime import datetime
from typing import Any, Unpack

from memdesk._desk.part import DeskPart
from memdesk_store.core.views import Memory, MemoryHistory
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.memory import browse, filters
from memdesk_store.recall import search
from memdesk_store.review import inbox as inbox_
from memdesk_store.tracing import context as context_


class Browsing(DeskPart):
    """Lists filter by `subject`, `project`, `state`, `layer`, `kind`, `agent`, `run`, `source` and `flagged`.

    `since` and `until` keep what was written in that period. `list` and `search` also take `filters`, as a
    recall does.
    """

    def inbox(
        self,
        *,
        group: str | None = None,
        flag: FlagKind | None = None,
        query: str | None = None,
        snoozed: bool = False,
        limit: int | None = None,
        after: str | None = None,
        **where: Unpack[filters.Where],
    ) -> builtins.list[Memory]:
        """The versions that wait for review, riskiest first. `after` is the last id on the previous page.

        `query` keeps those that have each of its words.
        """
        return self._call(
            inbox_.inbox,
            group=group,
            flag=flag,
            query=query,
            snoozed=snoozed,
            limit=limit,
            after=after,
            **where,
        )

    def groups(
        self,
        by: inbox_.Grouping = "duplicate",
        *,
        snoozed: bool = False,
        limit: int | None = None,
        offset: int = 0,
        **where: Unpack[filters.Where],
    ) -> builtins.list[inbox_.Group]:
        """The inbox in groups. `inbox(group=...)` lists the members of one."""
        return self._call(inbox_.groups, by, snoozed=snoozed, limit=limit, offset=offset, **where)

    def list(
        self,
        *,
        at: datetime | str | None = None,
        limit: int | None = None,
        after: str | None = None,
        filters: dict[str, Any] | None = None,
        **where: Unpack[filters.Where],
    ) -> builtins.list[Memory]:
        """Memories, newest first, now or as they stood `at` a time. Erased ones only if `state` asks."""
        return self._call(browse.listing, at=at, limit=limit, after=after, filters=filters, **where)

    def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        offset: int = 0,
        filters: dict[str, Any] | None = None,
        **where: Unpack[filters.Where],
    ) -> builtins.list[Memory]:
        """Memories in any state and scope, best match first."""
        return self._call(search.search, query, limit=limit, offset=offset, filters=filters, **where)

    def show(self, memory: str, *, limit: int | None = None, before: int | None = None) -> MemoryHistory:
        """A memory with its versions and events, or only the newest `limit`, `before` a version."""
        return self._call(browse.show, memory, limit=limit, before=before)

    def context(self, memory: str) -> context_.Context:
        """A memory's evidence in its conversation, and the recent questions that would recall it."""
        return self._call(context_.context, memory)
