"""A stored version as the policy's rules see it."""

from memdesk_store.core.views import Actor
from memdesk_store.memory import competing_proposals
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.document import Facts, Proposed
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent, NewerFlags
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction


def facts_of(tx: ReadTransaction, version: VersionRow) -> Facts:
    """Return all that a rule may know of a version."""
    memory, content = (
        tx.get(MemoryRow, version.memory),
        tx.read(MemoryContent, version.id) or MemoryContent(""),
    )
    agent = tx.actor(version.agent).name if version.agent else None
    by_words, check = {flag.kind for flag in content.flags or ()}, tx.read(NewerFlags, version.checked)
    by_model = {flag.kind for flag in check.flags} if check else None
    return Facts(content, agent, by_words, _proposed(tx, memory, version), by_model)


def _proposed(tx: ReadTransaction, memory: MemoryRow, version: VersionRow) -> Proposed:
    if memory.layer != "long_term":
        return "other"
    is_first = version.number == 1 and all(
        competitor.created_seq > memory.created_seq for competitor in competing_proposals.of(tx, memory)
    )
    return "new" if is_first else "edit"


def demand_two(tx: WriteTransaction, version: VersionRow) -> bool:
    """Mark a version as needing two reviewers if a rule asks for that, and return whether one does.

    It is for versions that no rule may approve or reject, such as a person's edit.
    """
    policy = in_force(tx)
    rule = policy.asks_for_two(facts_of(tx, version)) if policy.rule else None
    if rule:
        tx.update(version, needs_two=True, referred_by=tx.enrol(Actor("policy", rule.name)))
    return rule is not None
