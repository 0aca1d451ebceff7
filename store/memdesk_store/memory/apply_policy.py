"""Letting the policy decide on an agent's proposal."""

from typing import Literal

from sqlmodel import col

from memdesk_store.core import labels
from memdesk_store.core.views import Actor, Flag
from memdesk_store.core.vocabulary import GRAVE_FLAGS
from memdesk_store.memory import approval, screening, sealed, similarity, versions
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.document import Policy
from memdesk_store.memory.policy.facts import demand_two, facts_of
from memdesk_store.memory.policy.referrals import UNREAD
from memdesk_store.storage.db.tables import EventRow, MemoryRow, VersionRow
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

RuleVerdict = Literal["approve", "sample", "reject", "review", "two_reviewers", "check"]


def verdict_on(tx: ReadTransaction, policy: Policy, version: VersionRow) -> tuple[RuleVerdict, str | None]:
    """Return what a policy would do with a version, and the name of the rule that says so."""
    facts = facts_of(tx, version)
    if facts.content.absorbs:  # it changes several memories, which no rule has been written for
        return "review", None
    is_trusted = policy.external.trusts(tx.actor(version.author).name, facts.content.system)
    if is_trusted and not facts.content.retraction and set(GRAVE_FLAGS).isdisjoint(facts.flags):
        return "approve", f"external.{facts.content.system}"
    rule = policy.rule_for(facts)
    if rule is None:
        return "review", None
    if not (
        passes := rule.passes_check(facts)
    ):  # a doubt of the model's is for a person, not for later rules
        return "check" if passes is None else "review", rule.name
    # Sampled by a keyed hash, so that a dry run picks the same versions, and no agent can foresee which.
    drawn = int(tx.lookup("sample", version.id)[:8], 16) / 16**8
    return "sample" if rule.action == "approve" and drawn < rule.sample else rule.action, rule.name


def decide(tx: WriteTransaction, version: VersionRow) -> None:
    """Do with a new proposal what the policy says: approve it, reject it, or leave it to people."""
    policy, memory = in_force(tx), tx.get(MemoryRow, version.memory)
    if not (policy.rule or policy.external.system):
        return
    if not memory.waiting or versions.has_expired(tx, memory):  # it may yet be released or revived
        if demand_two(tx, version):
            with tx.acting_as(tx.actor(str(version.referred_by))):
                versions.log(tx, "memory.referred", version, detail={"as": "two_reviewers"})
        return
    verdict, name = verdict_on(tx, policy, version)
    if name is None or verdict == "review" or (verdict in ("approve", "check") and version.needs_two):
        return
    is_compared = memory.layer == "long_term" and not sealed.is_retraction(tx, version.id)
    with tx.acting_as(Actor("policy", name)):
        if verdict == "check":
            tx.update(version, awaited_by=tx.enrol(tx.acting))
            versions.log(tx, "memory.referred", version, detail={"as": verdict})
        elif (
            verdict == "approve"
            and is_compared
            and not similarity.has_read_all(tx, versions.labels_of(tx, memory))
        ):
            tx.update(version, referred_by=tx.enrol(tx.acting))
            reason = f"The rule {labels.COULD_NOT_DECIDE}"
            versions.log(tx, "memory.referred", version, detail={"as": UNREAD}, reason=reason)
        elif verdict == "approve":
            approval.approve(tx, memory)
        elif verdict == "reject":
            versions.log(tx, "memory.rejected", versions.close_pending(tx, memory, "rejected", "rejected"))
        else:
            needs_two = verdict == "two_reviewers" or version.needs_two
            tx.update(version, referred_by=tx.enrol(tx.acting), needs_two=needs_two)
            versions.log(tx, "memory.referred", version, detail={"as": verdict})


def after_check(tx: WriteTransaction, version: VersionRow, flags: list[Flag]) -> None:
    """Store the model's flags, and let the rule that waited for them decide.

    It is left to people if one of them has taken it up, or if the store has since given cause for a new flag.
    """
    memory, was_awaited = tx.get(MemoryRow, version.memory), version.awaited_by is not None
    is_untouched = version.number == memory.pending and not tx.count(
        EventRow,
        EventRow.memory == memory.id,
        EventRow.version == version.number,
        col(EventRow.review_action).is_not(None),
    )
    if may_decide := was_awaited and is_untouched:
        found = screening.screen_again(tx, memory, version, versions.readable(tx, version))
        if not (may_decide := {flag.kind for flag in found.flags} <= set(facts_of(tx, version).flags)):
            screening.record(tx, version, found)
    screening.record_check(tx, version, flags)
    versions.update_memory(tx, memory)
    versions.log(tx, "memory.checked", version)
    if may_decide and verdict_on(tx, in_force(tx), version)[0] != "reject":
        decide(tx, version)
