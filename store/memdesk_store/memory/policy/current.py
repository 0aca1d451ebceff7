"""The policy in force. It is kept in the store, so all hosts obey the same and each change is logged."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from importlib.resources import files
from typing import Literal

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import new_id
from memdesk_store.core.views import Actor
from memdesk_store.memory.policy.document import Policy, parse
from memdesk_store.storage.db.tables import ActorRow, EventRow, MemoryRow, PolicyRow, VersionRow
from memdesk_store.storage.records import EventNote, PolicyContent
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

_parsed = lru_cache(maxsize=16)(parse)


@dataclass(frozen=True)
class PolicyText:
    """A policy as it was written, and who applied it."""

    text: str
    rules: list[str]
    applied_by: Actor | None  # None while the defaults hold
    applied_at: datetime | None
    version: int  # how many policies have been applied, so 0 for the defaults
    other_rules: list[str]  # not in `rules`, yet with live approvals: removed rules, and `external.NAME`


def in_force(tx: ReadTransaction) -> Policy:
    """Return the tenant's policy, or the defaults if none has been applied."""
    if tx.tenant not in tx.cache.policies:
        tx.cache.policies[tx.tenant] = _text(tx, _newest(tx))
    return _parsed(tx.cache.policies[tx.tenant])


def bundled(name: Literal["default", "example"]) -> str:
    """Return the text of a policy that ships with Memdesk."""
    return files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8")


def show(caller: Caller) -> PolicyText:
    """Return the policy in force."""
    with caller.reading() as tx:
        return _view(tx)


def apply(caller: Caller, text: str, *, reason: str | None = None, replaces: int | None = None) -> PolicyText:
    """Put a policy in force for all later proposals. What already waits is left as it is.

    `replaces` is the version that the text was written from. If another is in force, that is a conflict.
    """
    caller.require()
    policy, note = parse(text), EventNote(reason=inputs.remark(reason, "reason"))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    with caller.administering() as tx:
        newest = _newest(tx)
        if newest is None or _text(tx, newest) != text:
            if replaces is not None:
                _check_version(_view(tx), replaces)
            row = tx.insert(PolicyRow, id=new_id("y"))
            tx.seal(row.id, PolicyContent(text), tx.project_owner())
            tx.cache.policies[tx.tenant] = text
            tx.log("policy.applied", note=note, detail={"policy": row.id, "rules": len(policy.rule)})
        return _view(tx)


def _check_version(policy: PolicyText, expected: int) -> None:
    if policy.version != expected:
        whose = f", which {policy.applied_by.name} applied," if policy.applied_by else ""
        raise ConflictError(
            f"Not applied: version {policy.version} of the policy{whose} is in force, not version {expected}."
        )


def _newest(tx: ReadTransaction) -> PolicyRow | None:
    rows = tx.having(PolicyRow, "tenant", tx.tenant)
    return max(rows, key=lambda row: row.created_seq, default=None)


def _text(tx: ReadTransaction, row: PolicyRow | None) -> str:
    return tx.require(PolicyContent, row.id).text if row else ""


def _view(tx: ReadTransaction) -> PolicyText:
    row = _newest(tx)
    if row is None:
        return PolicyText(bundled("default"), [], None, None, 0, [])
    [event], text = tx.having(EventRow, "seq", row.created_seq), _text(tx, row)
    rules = [rule.name for rule in _parsed(text).rule]
    version = tx.count(PolicyRow, PolicyRow.tenant == tx.tenant)
    return PolicyText(text, rules, tx.actor(event.actor), event.at, version, _other_rules(tx, rules))


def _other_rules(tx: ReadTransaction, rules: list[str]) -> list[str]:
    others = {actor.id for actor in tx.where(ActorRow, ActorRow.kind == "policy")}
    others -= {tx.actor_id(Actor("policy", rule)) for rule in rules}
    if not others:
        return []
    is_live = (col(VersionRow.memory) == MemoryRow.id) & (col(VersionRow.number) == MemoryRow.live)
    approvers = (
        sa.select(col(EventRow.actor))
        .join_from(MemoryRow, VersionRow, is_live)
        .join(EventRow, col(EventRow.seq) == VersionRow.decided_by)
        .where(col(MemoryRow.tenant) == tx.tenant, col(EventRow.action) == "memory.approved")
        .where(col(EventRow.actor).in_(others))
        .distinct()
    )
    return sorted(tx.actor(actor).name for actor in tx.connection.scalars(approvers).all())
