"""Taking a decision back. Unless it is a single one that was just made here, it is named first."""

from memdesk import Memory, NotFoundError
from memdesk_console.render.layout import lines
from memdesk_console.render.words import actor, caution, joined
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.dialogs.form import REASON, Form
from memdesk_console.tui.model import Done
from memdesk_store.core.display import counted
from memdesk_store.review import undoing


def undo_last(ui: Ui, memory: str | None = None) -> None:
    entered_at = ui.entered_at

    def begin() -> Done | Form:
        last = ui.desk.last_decision(memory)
        if last is None or not (last.memories or last.changed):
            raise NotFoundError("No decision is left to undo.")

        def submit(reason: str = "") -> Done:
            restored = ui.desk.undo(memory, decision=last.id, reason=reason or None)
            return Done(undoing.summary(last, restored), restored[0].ref if restored else None)

        is_fresh = memory is None and len(last.memories) == 1 and last.seq >= entered_at
        if is_fresh or not last.memories:  # with none left as it was, the store says what has changed
            return submit()
        returning = counted(len(last.memories), "memory", "memories")
        staying = f"{len(last.changed):,} that have changed since stay as they are."
        question = lines(
            joined("Decided by ", actor(last.by), f". Undoing it puts back {returning}.", by=""),
            caution(staying) if last.changed else None,
        )
        return Form(f"Undo {last.label}", question, submit, REASON)

    ui.change(begin)


@action("U", None, "Undo anyone's last decision on this memory", Memory, lambda m: m.state != "erased")
def undo_here(ui: Ui, memory: Memory) -> None:
    undo_last(ui, memory.id)
