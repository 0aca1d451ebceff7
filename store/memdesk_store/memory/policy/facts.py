"""A stored version as the policy's rules see it."""

from memdesk_store.core.views import Actor
from memdesk_store.memory import competing_proposals, screening
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.document import Facts, Proposed
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def facts_of(tx: ReadTransaction, version: VersionRow) -> Facts:
    memory, content = tx.get(MemoryRow, version.memory), tx.unseal(version.id) or {}
    agent = tx.actor(version.agent).name if version.agent else None
    return Facts.of(content, agent, screening.raised(tx, version), _proposed(tx, memory, version))


def _proposed(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> Proposed:
    if memory.layer != "long_term":
        return "other"
    is_first = version.number == 1 and all(
        competitor.created_seq > memory.created_seq for competitor in competing_proposals.of(tx, memory)
    )
    return "new" if is_first else "edit"


def demand_two(tx: WriteTransaction, version: VersionRow) -> bool:
    """Apply the rules that ask for two reviewers to a version that no rule may approve or reject."""
    policy = in_force(tx)
    rule = policy.asks_for_two(facts_of(tx, version)) if policy.rule else None
    if rule:
        tx.update(VersionRow, version.id, needs_two=True, referred_by=tx.enrol(Actor("policy", rule.name)))
    return rule is not None
