"""Listing runs, with filters and a search of all that they hold."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple, Unpack

import sqlalchemy as sa
from sqlmodel import col
from typing_extensions import TypedDict

from memdesk_store.core import inputs
from memdesk_store.core.views import Actor
from memdesk_store.memory import past, sealed, subjects
from memdesk_store.storage.db.tables import RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import Condition, ReadTransaction
from memdesk_store.text.tokenizer import searchable
from memdesk_store.tracing.outputs import contents
from memdesk_store.tracing.run_summaries import BY_AN_AGENT, run_views
from memdesk_store.tracing.views import RunSummary

_AT_ONCE = 200  # runs whose sealed records a search opens together


class RunFilters(TypedDict, total=False):
    """What a list of runs can be narrowed by. None stands for any."""

    query: str | None  # the start of an id, or part of a label, an agent, a subject or a step
    agent: str | None
    subject: str | None
    project: str | None
    since: datetime | str | None
    until: datetime | str | None
    recalled: bool | None
    wrote: bool | None


class Searched(NamedTuple):
    runs: list[RunSummary]
    stopped_at: RunSummary | None  # the last run that was read, if older ones were left unread


def search(
    caller: Caller,
    *,
    limit: int | None = None,
    after: str | None = None,
    most: int | None = None,
    **filters: Unpack[RunFilters],
) -> Searched:
    """List runs, newest first, reading at most `most` of them for words or a project, which are sealed."""
    limit = inputs.limit(limit)
    query, project = (inputs.optional_name(filters.get(name), name) for name in ("query", "project"))
    with caller.reading() as tx:
        conditions = list(_conditions(tx, filters))
        last = None if after is None else tx.find(RunRow, after, "run")
        if query is None and project is None:
            return Searched(run_views(tx, _older(tx, conditions, last, limit)), None)
        found: list[RunRow] = []
        read = 0
        while (limit is None or len(found) < limit) and (batch := _older(tx, conditions, last, _AT_ONCE)):
            if last and most and read >= most:
                return Searched(run_views(tx, found), run_views(tx, [last])[0])
            read, last = read + len(batch), batch[-1]
            tx.preload(SealedRow, (run.id for run in batch))
            batch = [run for run in batch if project in (None, sealed.run_labels(tx, run.id).project)]
            found += batch if query is None else _with_words(tx, batch, query)
            tx.forget()
        return Searched(run_views(tx, list(islice(found, limit))), None)


def _conditions(tx: ReadTransaction, filters: RunFilters) -> Iterator[Condition]:
    subject, agent = filters.get("subject"), filters.get("agent")
    yield tx.in_tenant(RunRow, by_index=subject is None)
    if subject is not None:
        yield subjects.is_about(tx, col(RunRow.subject), subject)
    if agent is not None:
        yield RunRow.agent == tx.actor_id(Actor("agent", inputs.name(agent, "agent")))
    yield from past.within(tx, col(RunRow.started_at), filters.get("since"), filters.get("until"))
    has_recalled = sa.exists().where(col(StepRow.run) == RunRow.id, col(StepRow.kind) == "recall")
    has_written = sa.exists().where(col(VersionRow.run) == RunRow.id, BY_AN_AGENT)
    for wanted, has in ((filters.get("recalled"), has_recalled), (filters.get("wrote"), has_written)):
        if wanted is not None:
            yield has if wanted else ~has


def _older(
    tx: ReadTransaction, conditions: Sequence[Condition], last: RunRow | None, limit: int | None
) -> list[RunRow]:
    started, created_seq = col(RunRow.started_at), col(RunRow.created_seq)
    if last:
        earlier = (started < last.started_at) | (created_seq < last.created_seq)
        conditions = [*conditions, started <= last.started_at, earlier]
    return tx.where(RunRow, *conditions, order=[started.desc(), created_seq.desc()], limit=limit)


def _with_words(tx: ReadTransaction, runs: list[RunRow], query: str) -> list[RunRow]:
    def plain(text: str | None) -> str:
        return " ".join(searchable(text or "").split())

    wanted = plain(query)
    names = {subject: subjects.names(tx, subject) for subject in {run.subject for run in runs} if subject}

    def is_named(run: RunRow) -> bool:
        labels = sealed.run_labels(tx, run.id).labels().values()
        own = [*labels, tx.actor(run.agent).name, *names.get(run.subject or "", ())]
        return run.id.startswith(wanted) or any(wanted in plain(name) for name in own)

    found = {run.id for run in runs if is_named(run)}
    rest = col(StepRow.run).in_([run.id for run in runs if run.id not in found])
    for step, content in contents(tx, tx.stream(StepRow, rest, col(StepRow.kind) != "write")):
        tool = content.name if step.kind == "tool_call" else None
        if step.run not in found and (wanted in plain(content.text) or wanted in plain(tool)):
            found.add(step.run)
    return [run for run in runs if run.id in found]
