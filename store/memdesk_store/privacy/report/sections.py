"""Adding up a tenant's events into the decisions, policies, holds and tokens of a period."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import cached_property
from typing import Any

from memdesk_store.core.views import Actor
from memdesk_store.memory.policy.document import Policy, parse
from memdesk_store.privacy.report import policies, staff
from memdesk_store.privacy.report.period import Period, detail_of
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.records import PolicyContent, TokenContent
from memdesk_store.storage.transaction import ReadTransaction

BY_REVIEWERS = ("approved", "approved_on_import", "endorsed", "rejected", "edited", "undone", "other")
BY_RULES = ("approved", "rejected", "referred")

_DECISIONS = {
    f"memory.{name}": name for name in ("approved", "endorsed", "rejected", "edited", "undone", "referred")
}
_KEPT = ("policy.", "hold.", "token.created", "token.revoked", "erasure.")


class Sections:
    """Give every event to `add`, oldest first, and then ask for each section."""

    def __init__(self, tx: ReadTransaction, period: Period) -> None:
        self._tx, self._period = tx, period
        self._kept: dict[str, list[EventRow]] = defaultdict(list)  # by action
        # By the actor, and the number of policies that had been applied.
        self._decisions: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        self._names: dict[Actor, str] = {}

    def add(self, event: EventRow) -> None:
        """Count a decision, or keep an event that a section lists."""
        if event.action.startswith(_KEPT):
            self._kept[event.action].append(event)
        decision = _DECISIONS.get(event.action, "other" if event.review_action else None)
        if decision and self._period.since <= event.at < self._period.until:
            if decision == "approved" and detail_of(event).get("on_import"):
                decision = "approved_on_import"
            self._decisions[event.actor, len(self._kept["policy.applied"])][decision] += 1

    def name(self, who: Actor) -> str:
        """Return how the report names someone."""
        if who not in self._names:
            self._names[who] = staff.name_of(self._tx, who)
        return self._names[who]

    def erasure_events(self) -> list[EventRow]:
        """Return the events of requests and erasures, with those after the period."""
        return [e for action, events in self._kept.items() if action.startswith("erasure.") for e in events]

    def reviewers(self) -> list[dict[str, Any]]:
        """Return each reviewer's decisions."""
        totals: dict[str, Counter[str]] = defaultdict(Counter)
        for (actor_id, _), counts in self._decisions.items():
            if (actor := staff.actor(self._tx, actor_id)).kind != "policy":
                totals[self.name(actor)] += counts
        return [
            {"name": name} | {what: totals[name][what] for what in BY_REVIEWERS} for name in sorted(totals)
        ]

    def rules(self) -> list[dict[str, Any]]:
        """Return each rule's decisions. A rule is known by its policy's number and its place in that."""
        totals: dict[tuple[int, int], Counter[str]] = defaultdict(Counter)
        for (actor_id, number), counts in self._decisions.items():
            if (actor := staff.actor(self._tx, actor_id)).kind == "policy":
                names = [rule.name for rule in self._policy(number).rule]
                totals[number, names.index(actor.name) + 1 if actor.name in names else 0] += counts
        return [
            {"policy": number, "rule": place or None} | {what: counts[what] for what in BY_RULES}
            for (number, place), counts in sorted(totals.items())
        ]

    def policies(self) -> list[dict[str, Any]]:
        """Return the policies that were in force. Number 0 is the defaults."""
        applied = self._before_the_end("policy.applied")
        return [
            {"number": number, "applied": self._act(event), "replaced_at": following and following.at}
            | policies.described(self._policy(number))
            for number, (event, following) in enumerate(zip([None, *applied], [*applied, None], strict=True))
            if following is None or following.at >= self._period.since
        ]

    def holds(self) -> list[dict[str, Any]]:
        """Return the holds that were in force."""
        return [
            {"target": "memory" if event.memory else "run" if event.run else "subject"} | life
            for event, life in self._lives("hold", "hold.placed", "hold.released", "until")
        ]

    def tokens(self) -> list[dict[str, Any]]:
        """Return the tokens that were valid. An agent's may be named after the customer whom it serves."""
        found = []
        for event, life in self._lives("token", "token.created", "token.revoked", "expires_at"):
            token, role = self._tx.require(TokenContent, life["id"]), detail_of(event)["role"]
            holder = None if role == "agent" else self.name(Actor("person", token.name))
            found.append(
                {"role": role, "holder": holder, "restricted": any(vars(token.bounds).values())} | life
            )
        return found

    def _lives(self, key: str, begins: str, ends: str, expiry: str) -> list[tuple[EventRow, dict[str, Any]]]:
        """Pair the events that begin and end a hold or a token, for those that lasted into the period."""
        endings = {detail_of(event)[key]: event for event in self._before_the_end(ends)}
        lives: dict[str, tuple[EventRow, dict[str, Any]]] = {}
        for event in self._before_the_end(begins):
            detail = detail_of(event)
            ending = endings.get(detail[key])
            expires = datetime.fromisoformat(detail[expiry]) if detail.get(expiry) else None
            if self._period.overlaps(event.at, expires, ending.at if ending else None):
                life = {
                    "id": detail[key],
                    "began": self._act(event),
                    "ended": self._act(ending),
                    "expires_at": expires,
                    "in_force": ending is None and (expires is None or expires >= self._period.until),
                }
                lives.setdefault(detail[key], (event, life))  # a restore may log a hold again
        return list(lives.values())

    def _before_the_end(self, action: str) -> list[EventRow]:
        return [event for event in self._kept[action] if event.at < self._period.until]

    def _act(self, event: EventRow | None) -> dict[str, Any] | None:
        if event is None:
            return None
        act = {"at": event.at, "by": self.name(staff.actor(self._tx, event.actor))}
        is_carried_over = any(each.at == event.at and each.seq < event.seq for each in self._restores)
        return act | {"carried_over": True} if is_carried_over else act

    @cached_property
    def _restores(self) -> list[EventRow]:
        """A restore logs again, at its own time, the holds and revocations that the backup lacks."""
        return self._tx.where(EventRow, EventRow.tenant == self._tx.tenant, EventRow.action == "log.restored")

    def _policy(self, number: int) -> Policy:
        if number == 0:
            return parse("")
        policy_id = detail_of(self._kept["policy.applied"][number - 1])["policy"]
        return parse(self._tx.require(PolicyContent, policy_id).text)
