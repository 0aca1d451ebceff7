"""A reviewer's decisions. Each raises ConflictError if the memory is no longer the version that was named."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from memdesk._desk.part import DeskPart
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import Kind, ScopeLabel
from memdesk_store.review import bulk, corrections, decisions, merging, presence, quarantine, undoing


class Reviewing(DeskPart):
    def approve(
        self,
        memory: str,
        *,
        scope: Sequence[ScopeLabel] | None = None,
        expires_at: datetime | str | None = None,
        supersedes: Sequence[str] = (),
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Make the pending version live, or endorse it as the first of two reviewers.

        `scope` adds labels that a run must share to recall it; the result is then a narrower copy, with
        an id of its own. `supersedes` names memories whose place it takes.
        """
        return self._call(
            decisions.approve,
            memory,
            scope=scope,
            expires_at=expires_at,
            supersedes=supersedes,
            reason=reason,
            idempotency_key=idempotency_key,
        )

    def reject(self, memory: str, *, reason: str | None = None, idempotency_key: str | None = None) -> Memory:
        """Turn down the pending version. An approved one stays live."""
        return self._call(decisions.reject, memory, reason=reason, idempotency_key=idempotency_key)

    def snooze(
        self,
        memory: str,
        *,
        until: datetime | str = "1d",
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Keep a proposal out of the inbox until a time."""
        return self._call(
            decisions.snooze, memory, until=until, reason=reason, idempotency_key=idempotency_key
        )

    def edit(
        self,
        memory: str,
        text: str | None = None,
        *,
        description: str | None = None,
        hint: str | None = None,
        approve: bool = False,
        kind: Kind | None = None,
        state: str | None = None,
        chain: bool | Sequence[str] = False,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Write a new version. It is live at once if the memory is active, or if `approve` is set.

        Of its text, its description and its hint in Claude Code's index, what is not given stays. With
        `state`, nothing is done unless the memory is still in it. `chain` sends what was derived
        from the memory back to review or, as a list, exactly those versions of its chain.
        """
        return self._call(
            decisions.edit,
            memory,
            text,
            description=description,
            hint=hint,
            approve=approve,
            kind=kind,
            state=state,
            chain=chain,
            reason=reason,
            idempotency_key=idempotency_key,
        )

    def correct(self, memory: str, *, reason: str | None = None) -> Memory:
        """Take a memory's `corrected` text as an edit. That approves it, unless another flag is left."""
        return self._call(corrections.correct, memory, reason=reason)

    def rollback(
        self,
        memory: str,
        *,
        to: int | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Make an earlier approved text live again: version `to`, else the one before."""
        return self._call(decisions.rollback, memory, to=to, reason=reason, idempotency_key=idempotency_key)

    def expire(
        self,
        memory: str,
        *,
        at: datetime | str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Stop recalling a memory, now or `at` a time such as "2031-01-31", "30d" or "never"."""
        return self._call(decisions.expire, memory, at=at, reason=reason, idempotency_key=idempotency_key)

    def confirm(
        self, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Memory:
        """Say that an active memory is still right, so that `stale` leaves it out for a while."""
        return self._call(decisions.confirm, memory, reason=reason, idempotency_key=idempotency_key)

    def pin(
        self, memory: str, *, on: bool = True, reason: str | None = None, idempotency_key: str | None = None
    ) -> Memory:
        """Have every recall in the memory's scope return it. A scope has at most five pins."""
        return self._call(decisions.pin, memory, on=on, reason=reason, idempotency_key=idempotency_key)

    def promote(
        self, memory: str, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Memory:
        """Propose a session or task note as a long-term memory. Returns the pending copy."""
        return self._call(decisions.promote, memory, reason=reason, idempotency_key=idempotency_key)

    def merge(
        self,
        memories: Sequence[str],
        *,
        text: str | None = None,
        include_flagged: bool = True,
        dry_run: bool = False,
        reason: str | None = None,
    ) -> Memory:
        """Keep the first, approved and with `text` if that is given, in place of the others.

        If the first only repeats an active memory, that one is kept. A dry run returns what would be kept.
        """
        return self._call(
            merging.merge,
            memories,
            text=text,
            include_flagged=include_flagged,
            dry_run=dry_run,
            reason=reason,
        )

    def decide(
        self,
        action: Literal["approve", "reject", "snooze", "correct"],
        memories: Sequence[str],
        *,
        include_flagged: bool = False,
        until: datetime | str = "1d",
        reason: str | None = None,
    ) -> bulk.Batch:
        """One decision on many `ID@VERSION`s. It skips changed ones, and approves no flagged one."""
        return self._call(
            bulk.decide, action, memories, include_flagged=include_flagged, until=until, reason=reason
        )

    def quarantine(
        self,
        memory: str | None = None,
        *,
        run: str | None = None,
        chain: bool | Sequence[str] = False,
        reason: str | None = None,
    ) -> list[Memory]:
        """Take a memory, or all that a run writes, out of recall.

        `chain` adds what was derived from it or, as a list, exactly those versions of a memory's chain.
        """
        return self._call(quarantine.quarantine, memory, run=run, chain=chain, reason=reason)

    def release(
        self,
        memory: str | None = None,
        *,
        run: str | None = None,
        chain: bool = False,
        reason: str | None = None,
    ) -> list[Memory]:
        """End a quarantine."""
        return self._call(quarantine.release, memory, run=run, chain=chain, reason=reason)

    def undo(
        self, memory: str | None = None, *, decision: str | None = None, reason: str | None = None
    ) -> list[Memory]:
        """Take back your last decision, or anyone's last on one memory. An erasure cannot be undone.

        With `decision`, an id from `last_decision`, nothing is done unless that one is still the last.
        """
        return self._call(undoing.undo, memory, decision=decision, reason=reason)

    def last_decision(self, memory: str | None = None) -> undoing.LastDecision | None:
        """What `undo` would take back, if anything."""
        return self._call(undoing.last, memory)

    def look_at(self, memory: str | None = None) -> list[presence.Viewer]:
        """Tell other reviewers which memory you have open, for 30 seconds. Returns what they have open."""
        return self._call(presence.look_at, memory)
