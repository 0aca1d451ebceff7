"""Reading entries. Each read is logged as a recall, and `place` names the part of the agent that asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from memdesk_store.connectors.entries import paths
from memdesk_store.connectors.entries.visibility import EntryLayer, Visibility, VisibleEntry
from memdesk_store.core import conditions, inputs
from memdesk_store.core.display import entry_key
from memdesk_store.core.views import VersionRef
from memdesk_store.core.vocabulary import Withheld
from memdesk_store.memory import json_values, reads, runs, sealed, versions
from memdesk_store.memory.runs import MemoryUse
from memdesk_store.recall import embeddings, matching, recall, scores
from memdesk_store.storage.db.tables import MemoryRow, RunRow
from memdesk_store.storage.records import StepContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.ranking import Match

MOST_RANKED = 1_000


@dataclass(frozen=True)
class Entry(VersionRef):
    """A value under its namespace and key."""

    namespace: list[str]
    key: str
    value: Any
    draft: bool  # it waits for review, and only this conversation sees it
    created_at: datetime
    updated_at: datetime
    score: float | None


@dataclass(frozen=True)
class Name:
    """An entry's namespace and key, without its value."""

    namespace: list[str]
    key: str
    size: int  # of its text, in characters


def get(
    caller: Caller,
    run: str,
    namespace: Sequence[str],
    key: str,
    *,
    layer: EntryLayer = "long_term",
    shared: bool = False,
    place: str | None = None,
    idempotency_key: str | None = None,
) -> list[Entry]:
    """Return the entry under a key, in a list that is empty if there is none."""
    path = paths.join(namespace, key)
    with runs.recording(caller, run) as (tx, row):
        visibility = Visibility(tx, row, shared)
        groups = [visibility.under_key(layer, path)]
        found = _visible(visibility, groups)
        _log(
            tx,
            row,
            _step("get", entry_key(path), place),
            found,
            {},
            _withheld(visibility, groups),
            idempotency_key,
        )
        return [_entry(tx, seen, None) for seen in found]


def search(
    caller: Caller,
    run: str,
    namespace: Sequence[str] = (),
    *,
    query: str | None = None,
    where: dict[str, Any] | None = None,
    limit: int = 10,
    offset: int = 0,
    layer: EntryLayer | None = None,
    shared: bool = False,
    place: str | None = None,
    idempotency_key: str | None = None,
) -> list[Entry]:
    """Return the entries in and below a namespace: matches for the query, best first, then the newest."""
    within, passes = paths.of_namespace(namespace), conditions.parse(where)
    asked, start = recall.checked(query or "", limit, None), inputs.offset(offset)
    ranked = recall.rank(caller, run, asked, MOST_RANKED) if asked else None
    with runs.recording(caller, run) as (tx, row):
        visibility = Visibility(tx, row, shared)
        groups = visibility.under_prefix(layer, inputs.several(namespace))
        found = [s for s in _visible(visibility, groups) if not where or passes(_value(tx, s))]
        matches: dict[str, Match] = {}
        if ranked:
            ranked = matching.as_of_now(tx, ranked, recall.visible_scopes(tx, row), asked, MOST_RANKED)
            embeddings.keep(tx, ranked.made)
            matches = {match.version: match for match in (*ranked.approved, *ranked.waiting)}
            found.sort(key=lambda seen: -(_score(matches, seen) or 0))
        found = found[start : start + limit]
        step = replace(_step(f"search {entry_key(within)}".strip(), query, place), limit=limit)
        left_out = (use for use in _withheld(visibility, groups) if not asked or use.version in matches)
        _log(tx, row, step, found, matches, left_out, idempotency_key)
        return [_entry(tx, seen, _score(matches, seen)) for seen in found]


def names(
    caller: Caller,
    run: str,
    namespace: Sequence[str] = (),
    *,
    layer: EntryLayer | None = None,
    shared: bool = False,
    place: str | None = None,
    idempotency_key: str | None = None,
) -> list[Name]:
    """Return the keys in and below a namespace, without their values."""
    step = _step(f"list {entry_key(paths.of_namespace(namespace))}".strip(), None, place)
    with runs.recording(caller, run) as (tx, row):
        visibility = Visibility(tx, row, shared)
        found = _visible(visibility, visibility.under_prefix(layer, inputs.several(namespace)))
        reads.add_step(tx, row, "recall", step, [], idempotency_key)
        contents = (versions.readable(tx, seen.version) for seen in found)
        return [Name(*paths.split(str(content.key)), len(content.text)) for content in contents]


def _visible(visibility: Visibility, groups: list[list[MemoryRow]]) -> list[VisibleEntry]:
    """Return the entry that the run sees under each key, newest first, without those it has deleted."""
    seen = filter(None, map(visibility.seen, groups))
    kept = (each for each in seen if not sealed.is_retraction(visibility.tx, each.version.id))
    return sorted(kept, key=lambda each: (each.version.created_at, each.memory.created_seq), reverse=True)


def _withheld(visibility: Visibility, groups: list[list[MemoryRow]]) -> Iterator[MemoryUse]:
    tx = visibility.tx
    reasons: tuple[Withheld, ...] = ("pending", "expired", "quarantined")
    for memory in (memory for same in groups for memory in same if not visibility.draft(memory)):
        for number in filter(None, (memory.live, memory.pending)):
            version = versions.get(tx, memory, number)
            state = versions.state_of(tx, memory, version)
            if not sealed.is_retraction(tx, version.id):
                yield from (MemoryUse(version.id, reason) for reason in reasons if reason == state)


def _step(name: str, text: str | None, place: str | None) -> StepContent:
    return StepContent(text=text, name=f"{name}, in {inputs.name(place, 'place')}" if place else name)


def _log(
    tx: WriteTransaction,
    run: RunRow,
    step: StepContent,
    found: list[VisibleEntry],
    matches: dict[str, Match],
    left_out: Iterator[MemoryUse],
    idempotency_key: str | None,
) -> None:
    withheld = list(islice(left_out, recall.WITHHELD_PER_REASON))
    given = [
        MemoryUse(s.version.id, "draft" if s.is_draft else "returned", _score(matches, s)) for s in found
    ]
    scored = scores.stored([matches[use.version] for use in given if use.version in matches])
    reads.add_step(tx, run, "recall", replace(step, scores=scored), [*given, *withheld], idempotency_key)


def _score(matches: dict[str, Match], seen: VisibleEntry) -> float | None:
    return matches[seen.version.id].score if seen.version.id in matches else None


def _value(tx: ReadTransaction, seen: VisibleEntry) -> Any:
    return json_values.restored(versions.readable(tx, seen.version))


def _entry(tx: ReadTransaction, seen: VisibleEntry, score: float | None) -> Entry:
    memory, version, is_draft = seen
    namespace, key = paths.split(str(versions.readable(tx, version).key))
    times = versions.get(tx, memory, 1).created_at, version.created_at
    return Entry(memory.id, version.number, namespace, key, _value(tx, seen), is_draft, *times, score)
