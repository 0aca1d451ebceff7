"""A stored version as the policy's rules see it."""

from memdesk_store.db.tables import MemoryRow, VersionRow
from memdesk_store.memories import rivals, screening
from memdesk_store.policy.current import in_force
from memdesk_store.policy.document import Facts, Proposed
from memdesk_store.transaction import Reading, Writing
from memdesk_store.views import Actor


def facts_of(tx: Reading, version: VersionRow) -> Facts:
    memory, content = tx.get(MemoryRow, version.memory), tx.unseal(version.id) or {}
    agent = tx.actor(version.agent).name if version.agent else None
    return Facts.of(content, agent, screening.raised(tx, version), _proposed(tx, memory, version))


def _proposed(tx: Reading, memory: MemoryRow, version: VersionRow) -> Proposed:
    if memory.layer != "long_term":
        return "other"
    is_first = version.number == 1 and all(rival.born > memory.born for rival in rivals.of(tx, memory))
    return "new" if is_first else "edit"


def demand_two(tx: Writing, version: VersionRow) -> bool:
    """Apply the rules that ask for two reviewers to a version that no rule may approve or reject."""
    policy = in_force(tx)
    rule = policy.asks_for_two(facts_of(tx, version)) if policy.rule else None
    if rule:
        tx.update(VersionRow, version.id, needs_two=True, referred_by=tx.enrol(Actor("policy", rule.name)))
    return rule is not None
