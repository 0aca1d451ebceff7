"""Which versions a run was shown, and in what order things happened in it."""

from collections.abc import Iterable

from sqlmodel import col

from memdesk_store.db.tables import ContactRow, StepRow
from memdesk_store.transaction import Reading
from memdesk_store.vocabulary import SHOWN


def place(step: StepRow) -> tuple[int, int]:
    """Orders the steps of one run. Imported ones may have arrived in another order than they happened."""
    return step.mark or 0, step.born


def steps_of(tx: Reading, run: str) -> list[StepRow]:
    return sorted(tx.having(StepRow, "run", run), key=place)


def contacts_in(tx: Reading, steps: Iterable[StepRow]) -> list[ContactRow]:
    """In order."""
    places = {step.id: place(step) for step in steps}
    return sorted(tx.having_any(ContactRow, "step", places), key=lambda row: (places[row.step], row.rank))


def given_in(tx: Reading, steps: Iterable[StepRow]) -> list[ContactRow]:
    """Each time that a version reached the agent. Citing one does not show that it did."""
    return [contact for contact in contacts_in(tx, steps) if is_given(contact)]


def is_given(contact: ContactRow) -> bool:
    return contact.how in SHOWN and contact.how != "cited"


def steps_before_write(tx: Reading, version: str) -> list[StepRow]:
    """What led up to a version in the run that wrote it; nothing where no step wrote it."""
    wrote = tx.where(ContactRow, ContactRow.version == version, col(ContactRow.how) == "wrote", limit=1)
    if not wrote:
        return []
    write = tx.get(StepRow, wrote[0].step)
    steps = tx.remembered(f"steps of {write.run}", lambda: steps_of(tx, write.run))
    return [step for step in steps if place(step) < place(write)]
