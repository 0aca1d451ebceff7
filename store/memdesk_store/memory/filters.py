"""The filters that every list of memories shares, and how many memories each value would leave."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypedDict

import sqlalchemy as sa
from sqlalchemy.orm import Mapped
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Actor
from memdesk_store.core.vocabulary import EVIDENCE_SOURCES, KINDS, LAYERS, STATES, State
from memdesk_store.memory import projects, runs, subjects
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.transaction import Condition, ReadTransaction

MOST_COUNTED = 10_000


class Where(TypedDict, total=False):
    """The filters that a caller can give. One that is None or left out matches everything."""

    subject: str | None
    state: str | None
    layer: str | None
    kind: str | None
    agent: str | None
    run: str | None  # an id or a label
    source: str | None  # where the evidence came from, or an import's format
    flagged: bool | None
    project: str | None
    since: datetime | str | None  # when its text was written; a day counts whole, at both ends
    until: datetime | str | None


@dataclass(frozen=True)
class Facets:
    """For each filter, its values and their counts, among the newest ten thousand matches."""

    total: int
    capped: bool
    counts: dict[str, dict[str, int]]


def conditions(
    tx: ReadTransaction, where: Where, *, of_pending: bool = False, among: Condition | None = None
) -> list[Condition]:
    """Return the SQL conditions for every filter but the state.

    They test each memory's current version or, with `of_pending`, its pending one. `among` is one more
    condition, which an index can answer with few rows.
    """
    if unknown := sorted(where.keys() - Where.__optional_keys__):
        raise InputError(
            f"There is no filter {unknown[0]!r}. The filters are: {', '.join(Where.__annotations__)}."
        )
    is_narrow = among is not None or where.get("subject") is not None or where.get("run") is not None
    found: list[Condition] = [tx.in_tenant(MemoryRow, by_index=not is_narrow)]
    if among is not None:
        found.append(among)
    of_version: list[Any] = []
    if (subject := where.get("subject")) is not None:
        found.append(subjects.is_about(tx, col(MemoryRow.subject), subject))
    if (project := where.get("project")) is not None:
        found.append(projects.has_memory(tx, project))
    start, end = period(where.get("since"), where.get("until"), tx.now)
    if start:
        of_version.append(VersionRow.created_at >= start)
    if end:
        of_version.append(VersionRow.created_at < end)
    if (layer := where.get("layer")) is not None:
        found.append(MemoryRow.layer == inputs.choice(layer, "layer", LAYERS))
    if (kind := where.get("kind")) is not None:
        of_version.append(VersionRow.kind == inputs.choice(kind, "kind", KINDS))
    if (agent := where.get("agent")) is not None:
        of_version.append(VersionRow.agent == tx.actor_id(Actor("agent", inputs.name(agent, "agent"))))
    if (run := where.get("run")) is not None:
        by_run = col(VersionRow.run).in_([row.id for row in runs.labelled(tx, run) or [runs.find(tx, run)]])
        found.append(col(MemoryRow.id).in_(sa.select(col(VersionRow.memory)).where(by_run)))
        of_version.append(by_run)
    if (source := where.get("source")) in EVIDENCE_SOURCES:
        of_version.append(VersionRow.evidence_from == source)
    elif source is not None:
        of_version.append(VersionRow.author == tx.actor_id(Actor("import", inputs.name(source, "source"))))
    if (flagged := where.get("flagged")) is not None:
        of_version.append(VersionRow.risk > 0 if flagged else VersionRow.risk == 0)
        if flagged and of_pending:  # flagged proposals come first in the inbox, so the scan can stop early
            found.append(MemoryRow.priority < 0)
    number = col(MemoryRow.pending) if of_pending else col(MemoryRow.current)
    return [*found, version_is(number, *of_version)] if of_version else found


def period(
    since: datetime | str | None, until: datetime | str | None, now: datetime
) -> tuple[datetime | None, datetime | None]:
    """Return when a period begins and ends. Raises InputError for unreadable or swapped times."""
    start = None if since is None else inputs.period_start(since, now)
    end = None if until is None else inputs.period_end(until, now)
    if start and end and start >= end:
        raise InputError("The period ends before it begins.")
    return start, end


def listed(tx: ReadTransaction, where: Where) -> list[Condition]:
    """Return the SQL conditions for all the filters, the state included."""
    wanted = state_in(where)
    return [*conditions(tx, where, of_pending=wanted == "pending"), in_state(tx, wanted)]


def state_in(where: Where) -> State | None:
    """Return the state that the filters ask for, checked."""
    return inputs.optional_choice(where.get("state"), "state", STATES)


def version_is(number: Mapped[Any], *wanted: Any) -> sa.ColumnElement[bool]:
    """Return the condition that a memory's version, named by the column `number`, meets the others."""
    return sa.exists().where(its_version(number), *wanted).correlate(table_of(MemoryRow))


def its_version(number: Mapped[Any]) -> sa.ColumnElement[bool]:
    """Return the condition that joins a memory to its version named by the column `number`."""
    return (col(VersionRow.memory) == MemoryRow.id) & (col(VersionRow.number) == number)


def unexpired(tx: ReadTransaction) -> sa.ColumnElement[bool]:
    """Return the condition that a memory has not expired, whether or not a sweep has run."""
    expires_at = col(MemoryRow.expires_at)
    return (col(MemoryRow.state) != "expired") & (expires_at.is_(None) | (expires_at > tx.now))


def waiting(tx: ReadTransaction) -> sa.ColumnElement[bool]:
    """Return the condition that a memory is in the inbox, snoozed or not."""
    return (col(MemoryRow.waiting) == sa.true()) & unexpired(tx)


def in_state(tx: ReadTransaction, wanted: State | None) -> sa.ColumnElement[bool]:
    """Return the condition that a memory is in a state. None stands for any but erased."""
    state = col(MemoryRow.state)
    match wanted:
        case None:
            return state != "erased"
        case "pending":
            return waiting(tx)
        case "active":
            return (state == "active") & unexpired(tx)
        case "quarantined":  # the memory, or only its pending edit
            quarantined_edit = col(MemoryRow.pending).is_not(None) & ~col(MemoryRow.waiting)
            return ((state == "quarantined") | quarantined_edit) & unexpired(tx)
        case "expired":
            return state.in_(["pending", "active", "quarantined", "expired"]) & ~unexpired(tx)
        case _:
            return state == wanted


def facets(tx: ReadTransaction, where: Where, *also: Condition) -> Facets:
    """Count the memories that the filters match, by the values of each filter."""
    number = col(MemoryRow.pending) if state_in(where) == "pending" else col(MemoryRow.current)
    newest = sa.select(col(MemoryRow.id)).where(*listed(tx, where), *also)  # type: ignore[arg-type]
    newest = newest.order_by(col(MemoryRow.created_seq).desc()).limit(MOST_COUNTED).correlate(None)
    matches = (
        sa.select(
            sa.case((in_state(tx, "expired"), "expired"), else_=col(MemoryRow.state)).label("state"),
            waiting(tx).label("waits"),
            col(MemoryRow.layer),
            col(VersionRow.kind),
            col(VersionRow.agent),
            (col(VersionRow.risk) > 0).label("flagged"),
        )
        .join_from(table_of(MemoryRow), table_of(VersionRow), its_version(number))
        .where(col(MemoryRow.id).in_(newest))
        .subquery()
    )
    counts: dict[str, Counter[str]] = {
        name: Counter() for name in ("state", "layer", "kind", "agent", "flagged")
    }
    total = 0
    rows: Sequence[Any] = tx.connection.execute(
        sa.select(*matches.c, sa.func.count()).group_by(*matches.c)
    ).all()
    for state, waits, layer, kind, agent, flagged, count in rows:
        total += count
        values = [("state", state), ("state", waits and state != "pending" and "pending"), ("layer", layer)]
        values += [("kind", kind), ("agent", agent and tx.actor(agent).name), ("flagged", flagged and "true")]
        for name, value in values:
            if value:
                counts[name][value] += count
    return Facets(total, total == MOST_COUNTED, {name: dict(c.most_common()) for name, c in counts.items()})
