"""Decisions on one memory."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import cast

from memdesk import InputError, Memory, RunSummary
from memdesk_console.render.memories import revived
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.dialogs.editor import MemoryEditor
from memdesk_console.tui.dialogs.form import REASON, Field, Form, is_yes
from memdesk_console.tui.model import Done
from memdesk_console.tui.pages.memories import EarlierVersion
from memdesk_store.core.display import counted, is_long, local_time
from memdesk_store.core.vocabulary import NOTE_LAYERS, SCOPE_LABELS, ScopeLabel
from memdesk_store.review.decisions import expiry_warning

TIME = "such as 3d or 2031-01-31"


def _pending(memory: Memory) -> bool:
    return memory.state == "pending"


def _active(memory: Memory) -> bool:
    return memory.state == "active"


def _repeated(memory: Memory) -> str | None:
    return memory.proposal.repeats.ref if memory.proposal and memory.proposal.repeats else None


def _contradicted(memory: Memory) -> str | None:
    others = (flag.other for flag in memory.flags if flag.kind == "conflict" and flag.other)
    return next((other.ref for other in others if other.id != memory.id), None) if _pending(memory) else None


def _has_flags_out_of_sight(memory: Memory) -> bool:
    return is_long(memory.text) and any(flag.span for flag in memory.flags)


def approved(memory: Memory) -> str:
    if _pending(memory):
        return f"Endorsed {memory.ref}: it needs a second reviewer"
    return f"Approved {memory.ref}"


def _snoozed(memory: Memory) -> str:
    until = memory.proposal and memory.proposal.snoozed_until
    return f"Snoozed {memory.ref}" + (f" until {local_time(until)}" if until else "")


@action("a", "Approve", "Approve this version, so that agents recall it", Memory, _pending, approves=True)
def approve(ui: Ui, memory: Memory) -> None:
    def submit(reason: str = "") -> str:
        return approved(ui.desk.approve(memory.ref, reason=reason or None)) + note

    other = _contradicted(memory)
    note = f". {other}, which it contradicts, stays too: u, then o, replaces it" if other else ""
    if copied := _repeated(memory):
        question = f"It repeats the live {copied}. Escape, then m, merges it into that one instead."
        ui.ask(Form(f"Approve {memory.ref} as a second copy", question, submit, REASON))
    else:
        ui.change(submit, leaves=True)


@action("r", "Reject", "Reject this version, with a reason", Memory, _pending)
def reject(ui: Ui, memory: Memory) -> None:
    def submit(reason: str) -> str:
        return f"Rejected {ui.desk.reject(memory.ref, reason=reason or None).ref}"

    ui.ask(Form(f"Reject {memory.ref}", "", submit, REASON))


@action("e", "Edit", "Edit the text", Memory, lambda memory: memory.text is not None)
def edit(ui: Ui, memory: Memory) -> None:
    ui.ask(MemoryEditor(ui.desk, memory))


@action("E", None, "Edit the text in $EDITOR", Memory, lambda memory: memory.text is not None)
def edit_outside(ui: Ui, memory: Memory) -> None:
    ui.ask(MemoryEditor(ui.desk, memory, outside=True))


@action(
    "o", "Supersede", "Approve in place of the memory it contradicts", Memory, _contradicted, approves=True
)
def supersede(ui: Ui, memory: Memory) -> None:
    other = str(_contradicted(memory))
    ui.change(
        lambda: f"{approved(ui.desk.approve(memory.ref, supersedes=[other]))} in place of {other}",
        leaves=True,
    )


@action("m", "Merge", "Merge into the live memory it repeats", Memory, _repeated, approves=True)
def merge(ui: Ui, memory: Memory) -> None:
    both = [str(_repeated(memory)), memory.ref]
    ui.change(
        lambda: f"Merged {memory.ref} into {ui.desk.merge(both, include_flagged=False).ref}", leaves=True
    )


@action(
    "f", "Flagged", "Jump to the flagged words", Memory, _has_flags_out_of_sight, needs="auditor", minor=True
)
def jump_to_flagged(ui: Ui, _: Memory) -> None:
    ui.detail.jump_to_flagged()


@action("s", "Snooze", "Snooze for a day", Memory, _pending)
def snooze(ui: Ui, memory: Memory) -> None:
    ui.change(lambda: _snoozed(ui.desk.snooze(memory.ref)), leaves=True)


@action("S", None, "Snooze until a time", Memory, _pending)
def snooze_until(ui: Ui, memory: Memory) -> None:
    def submit(until: str, reason: str) -> str:
        return _snoozed(ui.desk.snooze(memory.ref, until=until, reason=reason or None))

    ui.ask(Form(f"Snooze {memory.ref}", "", submit, Field("Until", TIME, "7d"), REASON))


@action("n", None, "Narrow and approve: for fewer runs, or until a time", Memory, _pending)
def narrow(ui: Ui, memory: Memory) -> None:
    def submit(labels: str, until: str, instead: str, reason: str) -> str:
        scope = cast(list[ScopeLabel], labels.replace(",", " ").split())  # the store checks them
        return approved(
            ui.desk.approve(
                memory.ref,
                scope=scope or None,
                expires_at=until or None,
                supersedes=instead.replace(",", " ").split(),
                reason=reason or None,
            )
        )

    only = Field("Only for its", ", ".join(SCOPE_LABELS), "" if "user" in memory.scope else "user")
    fields = only, Field("Until", TIME), Field("In place of", "ids of other memories"), REASON
    question = "A run must share these with the run that wrote it."
    ui.ask(Form(f"Narrow and approve {memory.ref}", question, submit, *fields))


@action(
    "t", "Expire", "Stop recalling it, now or at a time", Memory, lambda m: m.state in ("active", "expired")
)
def expire(ui: Ui, memory: Memory) -> None:
    warned_of = set[str]()

    def submit(at: str, reason: str) -> str:
        if at not in warned_of and (warning := expiry_warning(at or None, datetime.now(UTC))):
            warned_of.add(at)
            raise InputError(f"{warning} Press Enter again if you mean that.")
        new = ui.desk.expire(memory.ref, at=at or None, reason=reason or None)
        if new.state == "expired":
            return f"Expired {new.id}"
        return (
            f"{new.id} expires {local_time(new.expires_at)}"
            if new.expires_at
            else f"{new.id} no longer expires"
        )

    ui.ask(
        Form(f"Expire {memory.ref}", "", submit, Field("When", f"now; or never, or a time {TIME}"), REASON)
    )


@action(
    "c",
    "Confirm",
    "Confirm that it is still right",
    Memory,
    lambda m: _active(m) and m.layer not in NOTE_LAYERS,
)
def confirm(ui: Ui, memory: Memory) -> None:
    ui.change(lambda: f"Confirmed {ui.desk.confirm(memory.ref).ref}")


@action(
    "p", "Promote", "Propose this note as long-term", Memory, lambda m: _active(m) and m.layer in NOTE_LAYERS
)
def promote(ui: Ui, memory: Memory) -> None:
    ui.change(lambda: f"A copy, {ui.desk.promote(memory.ref).ref}, waits in the inbox")


@action("P", None, "Pin it into every recall in its scope, or unpin it", Memory, _active)
def pin(ui: Ui, memory: Memory) -> None:
    on = not memory.pinned
    ui.change(lambda: f"{'Pinned' if on else 'Unpinned'} {ui.desk.pin(memory.ref, on=on).ref}")


@action(
    "b",
    "Roll back",
    "Make the previous approved text live again",
    Memory,
    lambda memory: memory.version > 1 and memory.state not in ("pending", "erased"),
)
def roll_back(ui: Ui, memory: Memory) -> None:
    _roll_back(ui, memory, None)


def _roll_back(ui: Ui, memory: Memory, to: int | None) -> None:
    def submit(reason: str) -> Done:
        new = ui.desk.rollback(memory.ref, to=to, reason=reason or None)
        return Done(f"Rolled back as {new.ref}, which is {new.state}{revived(memory, new)}", new.ref)

    text = f"The text of version {to}" if to else "The previous approved text"
    expired = ", and the memory's expiry is removed" * (memory.state == "expired")
    ui.ask(Form(f"Roll back {memory.ref}", f"{text} becomes live again{expired}.", submit, REASON))


@action("b", "Roll back to this", "Make this version's text live again", EarlierVersion)
def roll_back_to(ui: Ui, earlier: EarlierVersion) -> None:
    _roll_back(ui, earlier.memory, earlier.version)


@action(
    "Q",
    "Quarantine",
    "Quarantine it, with what derives from it",
    Memory,
    lambda m: _active(m) or _pending(m),
    minor=True,
)
def quarantine(ui: Ui, memory: Memory) -> None:
    _ask_about_quarantine(ui, "Quarantine", memory.ref, ui.desk.quarantine, memory=memory.ref)


@action("Q", "Release", "Release it from quarantine", Memory, lambda memory: memory.state == "quarantined")
def release(ui: Ui, memory: Memory) -> None:
    _ask_about_quarantine(ui, "Release", memory.ref, ui.desk.release, memory=memory.ref)


@action(
    "Q",
    "Quarantine",
    "Quarantine all that the run wrote",
    RunSummary,
    lambda r: not (r.quarantined or r.erased),
)
def quarantine_run(ui: Ui, run: RunSummary) -> None:
    _ask_about_quarantine(ui, "Quarantine", f"what run {run.id} wrote", ui.desk.quarantine, run=run.id)


@action("Q", "Release", "Release what the run wrote from quarantine", RunSummary, lambda run: run.quarantined)
def release_run(ui: Ui, run: RunSummary) -> None:
    _ask_about_quarantine(ui, "Release", f"what run {run.id} wrote", ui.desk.release, run=run.id)


def _ask_about_quarantine(
    ui: Ui, verb: str, what: str, call: Callable[..., list[Memory]], **target: str
) -> None:
    def submit(reason: str, derived: str) -> str:
        changed = call(**target, chain=is_yes(derived), reason=reason or None)
        return f"{verb}d {counted(len(changed), 'memory', 'memories')}"

    ui.ask(Form(f"{verb} {what}", "", submit, REASON, Field("And what derives", "yes or no", "yes")))
