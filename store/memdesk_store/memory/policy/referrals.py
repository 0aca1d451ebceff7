"""Why a rule left a proposal to people."""

import json

from memdesk_store.memory.policy import coverage
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.facts import facts_of
from memdesk_store.storage.db.tables import EventRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction

UNREAD = "scope_unread"
"""In a `memory.referred` event: the rule would approve, but an older memory might have stopped it."""


def was_undecided(tx: ReadTransaction, version: VersionRow) -> bool:
    """Return whether the rule that referred a version did so because the scope was not yet read."""
    if not version.referred_by or version.needs_two:
        return False
    about = EventRow.memory == version.memory, EventRow.version == version.number
    events = tx.where(EventRow, *about, EventRow.action == "memory.referred")
    return any(json.loads(event.detail or "{}").get("as") == UNREAD for event in events)


def why_left(tx: ReadTransaction, version: VersionRow) -> str | None:
    """Return why the rules in force do not approve an agent's proposal, where nothing else on it says so."""
    policy = in_force(tx)
    approving = [rule for rule in policy.rule if rule.action == "approve"]
    is_explained = version.referred_by or version.awaited_by or version.needs_two
    if not approving or is_explained or tx.actor(version.author).kind != "agent":
        return None
    facts = facts_of(tx, version)
    if facts.content.absorbs:
        return "No rule decides on a text that takes the place of others."
    rule = policy.rule_for(facts)
    if rule is None:
        nearest = min(approving, key=lambda each: len(list(each.unmet(facts))))
        *others, last = nearest.unmet(facts)
        causes = f"{', '.join(others)}, and {last}" if others else last
        return f"The rule {nearest.name} does not approve this: {causes}."
    if rule.action == "review":
        return f"The rule {rule.name} leaves this to a person."
    if rule.passes_check(facts) is not False:
        return None  # it is older than the rule, or a person has taken it up
    if coverage.left_out(facts.content):
        return None
    cause = "the model flagged it" if facts.model_flags else "it has no evidence for the model to check"
    return f"The rule {rule.name} does not approve this: {cause}."
