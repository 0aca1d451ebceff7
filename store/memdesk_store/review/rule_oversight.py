"""Keeping rules in check: trying a policy on past proposals, and revoking all that a rule approved."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import get_args

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.display import counted
from memdesk_store.core.errors import NotFoundError
from memdesk_store.core.views import Actor, Memory
from memdesk_store.memory import apply_policy, sealed, versions
from memdesk_store.memory.mappers import memory_views
from memdesk_store.memory.policy import coverage
from memdesk_store.memory.policy.current import in_force
from memdesk_store.memory.policy.document import ModelCheck, parse
from memdesk_store.review import revocations
from memdesk_store.review.actions import acting
from memdesk_store.storage.db.rows import batches
from memdesk_store.storage.db.tables import EventRow, MemoryRow, SealedRow, VersionRow
from memdesk_store.storage.records import NewerFlags
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction

MOST_TRIED, MOST_SHOWN = 10_000, 20


@dataclass(frozen=True)
class RuleTrial:
    """What one rule would have done, compared with what people did."""

    rule: str | None  # None stands for the proposals that no rule matches
    outcomes: dict[
        str, int
    ]  # approve, sample, reject, review, two_reviewers, or check: it waits for the model
    agreed: int  # a person made the same decision
    disagreed: int  # a person made the opposite one, or corrected it
    disagreements: list[Memory]  # the newest twenty


@dataclass(frozen=True)
class CheckTrial:
    """How one of the model's checks compares with what people did, on the proposals that both have judged."""

    check: str  # a kind of flag, or "any"
    passed_approved: int
    passed_rejected: int  # a rule that trusted the check would have let these through
    flagged_approved: int
    flagged_rejected: int

    @property
    def summary(self) -> str:
        agreed = self.passed_approved + self.flagged_rejected
        both = agreed + self.passed_rejected + self.flagged_approved
        return f"They agreed with people on {agreed:,} of {counted(both, 'decision')}."


@dataclass(frozen=True)
class Trial:
    """The result of trying a policy on past proposals."""

    proposals: int
    left_to_people: int
    rules: list[RuleTrial]
    checks: list[CheckTrial] = field(default_factory=list)  # empty until the model has read a decided one


def dry_run(caller: Caller, text: str | None = None, *, since: datetime | str | None = None) -> Trial:
    """Return what a policy, by default the one in force, would have done with the last 10,000 proposals."""
    with caller.reading() as tx:
        policy = in_force(tx) if text is None else parse(text)
        outcomes: dict[str | None, Counter[str]] = {rule.name: Counter() for rule in policy.rule}
        agreed: Counter[str | None] = Counter()
        disputed: dict[str | None, list[str]] = {}
        judged: list[tuple[set[str], bool]] = []  # the model's flags, and whether a person approved
        for batch in batches(_proposals(tx, since)):
            tx.preload(SealedRow, batch)
            tx.preload(VersionRow, batch)
            for version in (tx.get(VersionRow, ref) for ref in batch if tx.is_readable(ref)):
                verdict, name = apply_policy.verdict_on(tx, policy, version)
                outcomes.setdefault(name, Counter())[verdict] += 1
                would, did = verdict in ("approve", "sample"), _person_approved(tx, version)
                if (
                    did is not None
                    and (check := tx.read(NewerFlags, version.checked))
                    and not coverage.left_out(versions.readable(tx, version))
                ):
                    judged.append(({flag.kind for flag in check.flags}, did))
                if verdict in ("approve", "sample", "reject") and did is not None:
                    if would == did:
                        agreed[name] += 1
                    else:
                        disputed.setdefault(name, []).append(version.id)
        tried = [
            RuleTrial(
                name,
                dict(counts),
                agreed[name],
                len(disputed.get(name, [])),
                memory_views(tx, disputed.get(name, [])[:MOST_SHOWN]),
            )
            for name, counts in sorted(outcomes.items(), key=lambda item: item[0] is None)
        ]
        total = sum(outcomes.values(), Counter())
        checks = [_check_trial(check, judged) for check in ("any", *get_args(ModelCheck)) if judged]
        return Trial(total.total(), total.total() - total["approve"] - total["reject"], tried, checks)


def revoke(caller: Caller, rule: str, *, reason: str | None = None) -> list[Memory]:
    """Send all that a rule approved, and that is still live, back to the inbox."""
    with acting(caller, reason) as review:
        tx = review.tx
        actor = tx.actor_id(Actor("policy", inputs.name(rule, "rule")))
        approvals = tx.where(EventRow, EventRow.actor == actor, EventRow.action == "memory.approved")
        if not approvals and rule not in [known.name for known in in_force(tx).rule]:
            raise NotFoundError(f"No rule named {rule!r} is in force or has ever approved anything.")
        by_rule, reopened = {event.seq for event in approvals}, []
        for memory in tx.having_any(MemoryRow, "id", (event.memory for event in approvals)):
            if memory.live and versions.get(tx, memory, memory.live).decided_by in by_rule:
                earlier = (versions.get(tx, memory, number) for number in range(memory.live - 1, 0, -1))
                sound = (
                    v.number
                    for v in earlier
                    if v.decision == "approved" and v.decided_by not in by_rule and tx.is_readable(v.id)
                    if not revocations.covers(tx, v)
                )
                back_to = next(sound, None)
                if back_to and sealed.is_retraction(tx, versions.get(tx, memory, back_to).id):
                    back_to = None
                version = versions.reopen(tx, memory, back_to=back_to)
                review.log(
                    "memory.reopened",
                    version,
                    detail={"rule": actor},
                    reason=review.reason or f"The rule {rule} was revoked.",
                )
                reopened.append(version.id)
        if approvals:
            review.log_revocation(actor)
        return memory_views(tx, reopened)


def _check_trial(check: str, judged: list[tuple[set[str], bool]]) -> CheckTrial:
    counts = Counter((bool(flags) if check == "any" else check in flags, did) for flags, did in judged)
    return CheckTrial(
        check, counts[False, True], counts[False, False], counts[True, True], counts[True, False]
    )


def _proposals(tx: ReadTransaction, since: datetime | str | None) -> list[str]:
    recent = [] if since is None else [EventRow.at >= inputs.moment(since, tx.now, past=True)]
    proposed = [EventRow.tenant == tx.tenant, EventRow.action == "memory.proposed", *recent]
    events = tx.stream(EventRow, *proposed, order=[col(EventRow.seq).desc()], limit=MOST_TRIED)
    return [f"{event.memory}@{event.version}" for event in events]


def _person_approved(tx: ReadTransaction, version: VersionRow) -> bool | None:
    """Whether a person approved the version, or None if none decided. An edit counts as a rejection."""
    for event in tx.having(EventRow, "seq", version.decided_by) if version.decided_by else ():
        if tx.actor(event.actor).kind == "person" and version.decision in (
            "approved",
            "rejected",
            "replaced",
        ):
            return version.decision == "approved"
    return None
