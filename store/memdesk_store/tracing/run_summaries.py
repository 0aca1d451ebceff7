"""A run in brief: its labels, its first message, and counts of what it did."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.display import one_line
from memdesk_store.memory import sealed, subjects
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import ActorRow, EventRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.own_words import FROM_AN_AGENT
from memdesk_store.tracing.views import RunSummary

FIRST_MESSAGE = 200  # characters
_OPENING = 5  # how many of a run's first messages are read for one of the user's

# A reviewer's edit keeps the run of the version that it builds on, but is no write of that run.
BY_AN_AGENT = sa.exists().where(col(ActorRow.id) == VersionRow.author, col(ActorRow.kind) != "person")


def run_views(tx: ReadTransaction, runs: Sequence[RunRow]) -> list[RunSummary]:
    """Return the views of these runs, using a handful of queries for all of them."""
    return [view for batch in batches(runs) for view in _views(tx, batch)]


def _views(tx: ReadTransaction, runs: Sequence[RunRow]) -> list[RunSummary]:
    ids = [run.id for run in runs]

    def by_run(
        run: sa.orm.Mapped[str] | sa.orm.Mapped[str | None], *where: sa.ColumnElement[bool]
    ) -> Counter[str]:
        counted = sa.select(run, sa.func.count()).where(run.in_(ids), *where).group_by(run)
        return Counter({str(run_id): count for run_id, count in tx.connection.execute(counted)})

    recalls = by_run(col(StepRow.run), col(StepRow.kind) == "recall")
    writes = by_run(col(VersionRow.run), BY_AN_AGENT)
    flagged = by_run(col(VersionRow.run), BY_AN_AGENT, col(VersionRow.risk) > 0)
    failed = col(EventRow.action) == "run.ended", col(EventRow.detail).contains('"failed":true')
    failures = by_run(col(EventRow.run), *failed)
    first_messages = _first_messages(tx, ids)
    tx.preload(SealedRow, (record for run in runs for record in (run.id, run.subject)))
    return [
        RunSummary(
            id=run.id,
            agent=tx.actor(run.agent).name,
            subject=subjects.display_name(tx, run.subject),
            parent_id=run.parent,
            memory=run.memory,
            recorded=run.recorded,
            started_at=run.started_at,
            ended_at=run.ended_at,
            quarantined=bool(run.quarantined),
            has_transcript=run.has_transcript,
            erased=not tx.is_readable(run.id),
            first_message=first_messages.get(run.id),
            recalls=recalls[run.id],
            writes=writes[run.id],
            flagged_writes=flagged[run.id],
            failures=failures[run.id],
            **sealed.run_labels(tx, run.id).labels(),
        )
        for run in runs
    ]


def _first_messages(tx: ReadTransaction, run_ids: list[str]) -> dict[str, str]:
    in_order = [sa.func.coalesce(col(StepRow.mark), 0), col(StepRow.created_seq)]
    place = sa.func.row_number().over(partition_by=col(StepRow.run), order_by=in_order).label("place")
    messages = (
        sa.select(col(StepRow.id), col(StepRow.run), place)
        .where(col(StepRow.run).in_(run_ids), col(StepRow.kind) == "message")
        .subquery()
    )
    opening = tx.connection.execute(
        sa.select(messages.c.id, messages.c.run)
        .where(messages.c.place <= _OPENING)
        .order_by(messages.c.place)
    ).all()
    tx.preload(SealedRow, (step for step, _ in opening))
    found: dict[str, str] = {}
    for step, run in opening:
        if run not in found and (said := sealed.step(tx, step)).name in ("user", FROM_AN_AGENT) and said.text:
            found[run] = one_line(said.text, FIRST_MESSAGE)
    return found
