"""Taking the corrected text that a memory's flags offer."""

from memdesk_store.core.errors import ConflictError
from memdesk_store.core.views import Memory
from memdesk_store.memory import browse, checked_flags
from memdesk_store.review import decisions
from memdesk_store.storage.store import Caller


def correct(caller: Caller, memory: str, *, reason: str | None = None) -> Memory:
    """Make the replacements that the flags offer, in the text, description and hint, as one edit.

    That approves it too, unless it waits for review and has a flag that the correction does not answer.
    """
    caller.require("reviewer")
    shown = browse.show(caller, memory, limit=1)
    if shown.corrected is None:
        raise ConflictError(f"No correction is offered for {shown.ref}.")
    is_answered = all(flag.replacement is not None for flag in shown.flags)
    old = checked_flags.wordings(shown.text, shown.details)
    changed = {
        name: new for name, new in checked_flags.corrected(old, shown.flags).items() if new != old[name]
    }
    return decisions.edit(
        caller,
        shown.ref,
        shown.corrected,
        description=changed.get("description"),
        hint=changed.get("index"),
        approve=is_answered,
        state=shown.state,
        reason=reason,
    )
