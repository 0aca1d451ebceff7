"""Checking which matches may be recalled, and fitting those into a limit and a token budget."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core.display import one_line
from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import Withheld
from memdesk_store.memory import overrides, parts, versions
from memdesk_store.memory.mappers import external_view
from memdesk_store.recall.matching import Matches
from memdesk_store.recall.scores import explained
from memdesk_store.recall.views import Hit
from memdesk_store.storage.db.rows import Among
from memdesk_store.storage.db.tables import MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text import prompt
from memdesk_store.text.ranking import Match
from memdesk_store.text.tokenizer import estimate_tokens

MOST_PINS = 10  # in one recall, from all of its scopes
INDEX_LINE = 80
_MOST_LAPSED = 20

_PINNED = Among(MemoryRow, "scope", col(MemoryRow.pinned).is_not(sa.null()))


class Omitted(NamedTuple):
    """A match that a recall does not return, and why."""

    match: Match
    reason: Withheld
    rank: int | None = None  # among the matches that could be recalled


@dataclass
class Packed:
    returned: list[Match] = field(default_factory=list)
    withheld: list[Omitted] = field(default_factory=list)


def pack(
    tx: ReadTransaction,
    scope_ids: Sequence[str],
    found: Matches,
    limit: int,
    budget: int | None,
    *,
    index: bool = False,
) -> Packed:
    """Divide the matches into those to return and those to withhold.

    Pinned memories come first, and do not count towards the limit. A match that does not fit the budget is
    skipped, and later ones may still fit.
    """
    packed, pins = Packed(), _pins(tx, scope_ids, found)
    pinned = {pin.version for pin in pins}
    matches = [match for match in found.approved if match.version not in pinned]
    live = [match for match in matches if not match.lapsed]
    preload(tx, [match.version for match in (*pins, *live[:limit])])

    for candidates, room in ((pins, MOST_PINS), (live, limit)):
        for rank, match in enumerate(candidates, 1):
            if not room:
                packed.withheld.append(Omitted(match, "below_limit", rank))
            elif text := recallable_text(tx, match.version, scope_ids):
                cost = estimate_tokens(_opening(tx.require(MemoryContent, match.version)) if index else text)
                if budget is not None and cost > budget:
                    packed.withheld.append(Omitted(match, "over_budget", rank))
                else:
                    budget, room = budget and budget - cost, room - 1
                    packed.returned.append(match)
            elif tx.maybe(VersionRow, match.version) and overrides.applies(
                tx, memory_of(tx, match.version), scope_ids
            ):
                packed.withheld.append(Omitted(match, "overridden"))

    lapsed = [match for match in matches if match.lapsed][:_MOST_LAPSED]
    preload(tx, [match.version for match in lapsed])
    for match in lapsed:
        if version := tx.maybe(VersionRow, match.version):
            expired = versions.has_expired(tx, tx.get(MemoryRow, version.memory))
            packed.withheld.append(Omitted(match, "expired" if expired else "quarantined"))
    packed.withheld += [
        Omitted(match, "pending") for match in found.waiting if tx.maybe(VersionRow, match.version)
    ]
    packed.returned.sort(key=lambda match: memory_of(tx, match.version).layer != "external")
    return packed


def recallable_text(tx: ReadTransaction, version: str, scope_ids: Sequence[str]) -> str | None:
    """Return a version's text if it is active and in one of these scopes, and not overridden there.

    This is the check that keeps unapproved text from agents. It reads the rows, since an index may be behind.
    """
    row = tx.maybe(VersionRow, version)
    if row is None or row.decision not in ("approved", "unreviewed"):
        return None
    memory = tx.get(MemoryRow, row.memory)
    passes = memory.scope in scope_ids and versions.state_of(tx, memory, row) == "active"
    content = (
        tx.read(MemoryContent, version) if passes and not overrides.applies(tx, memory, scope_ids) else None
    )
    return parts.recalled(content) if content else None


def preload(tx: ReadTransaction, version_ids: list[str]) -> None:
    """Read at once the rows that `recallable_text` needs for these versions."""
    tx.preload(MemoryRow, [row.memory for row in tx.having_any(VersionRow, "id", version_ids)])
    tx.preload(SealedRow, version_ids)


def memory_of(tx: ReadTransaction, version: str) -> MemoryRow:
    """Return the memory that a version belongs to."""
    return tx.get(MemoryRow, tx.get(VersionRow, version).memory)


def hits(tx: ReadTransaction, matches: Sequence[Match], query: str, *, index: bool = False) -> list[Hit]:
    """Return the views of matches that `recallable_text` has accepted."""
    found = []
    for match in matches:
        memory, content = memory_of(tx, match.version), tx.require(MemoryContent, match.version)
        text = parts.recalled(content)
        found.append(
            Hit(
                id=memory.id,
                version=tx.get(VersionRow, match.version).number,
                text=_opening(content) if index else text,
                score=match.score,
                layer=memory.layer,
                external=external_view(tx, memory, content),
                pinned=bool(memory.pinned),
                tokens=estimate_tokens(text),
                parts=explained(match, query, content.text),
                metadata=deepcopy(content.metadata or {}),
            )
        )
    return found


def record_of(tx: ReadTransaction, version: str, *, index: bool = False) -> prompt.PromptMemory:
    """Return a version as it goes into a prompt block."""
    memory, content = memory_of(tx, version), tx.require(MemoryContent, version)
    fact = external_view(tx, memory, content)
    notes = {
        "an unreviewed note": memory.layer in ("session", "task"),
        "from a system of record; it outranks the others": fact,
        "may be out of date: check it again": fact and fact.check_again,
    }
    text = _opening(content) if index else parts.recalled(content)
    return prompt.PromptMemory(memory.id, text, "; ".join(note for note, applies in notes.items() if applies))


def _opening(content: MemoryContent) -> str:
    return one_line(parts.recalled(content, brief=True), INDEX_LINE)


def _pins(tx: ReadTransaction, scope_ids: Sequence[str], found: Matches) -> list[Match]:
    """The pinned memories that pass the filter: those that match the query first, then the oldest."""
    rows = sorted(_PINNED(tx.connection, scope_ids), key=lambda row: row.created_seq)
    live = [version_id(row.id, row.live) for row in rows if row.live]
    if found.wanted:
        live = list(filter(found.wanted.keeps(tx, live).__contains__, live))
    scored = {match.version: match for match in found.approved} if live else {}
    pins = [scored.get(pin, Match(pin, False, 0.0)) for pin in live if recallable_text(tx, pin, scope_ids)]
    return sorted(pins, key=lambda match: -match.score)
