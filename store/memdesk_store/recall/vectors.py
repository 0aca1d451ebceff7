"""Embeddings. Each is made by the first recall that needs it, and sealed as an attachment of its version."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memdesk_store.db.tables import SealedRow
from memdesk_store.ids import attachment_id
from memdesk_store.recall.shelves import indexed_text
from memdesk_store.text.index import Shelf
from memdesk_store.transaction import Reading, Writing


class Slot(NamedTuple):
    """Where a vector belongs. A redaction rewrites a version in place, and so gives it another slot."""

    version: str
    model: str
    written: int

    @property
    def name(self) -> str:
        return f"vector-{self.model}-{self.written}"

    @property
    def id(self) -> str:
        return attachment_id(self.version, self.name)


def load(tx: Reading, shelves: Sequence[Shelf], model: str, made: Mapping[Slot, bytes]) -> list[Slot]:
    """Give the shelves the vectors that exist. Returns the slots of the others, newest first."""
    bare = {version: shelf for shelf in shelves for version in shelf.without_vectors(model)}
    slots = [Slot(row.id, model, row.written) for row in tx.having_any(SealedRow, "id", bare)]
    stored = {row.id for row in tx.having_any(SealedRow, "id", (slot.id for slot in slots))}
    missing = []
    for slot in slots:
        if slot in made:
            bare[slot.version].vectors[slot.version] = made[slot]
        elif slot.id in stored and (vector := tx.field(slot.id, "vector")):
            bare[slot.version].vectors[slot.version] = b64decode(vector)
        else:
            missing.append(slot)
    return sorted(missing, key=lambda slot: -slot.written)


def texts(tx: Reading, slots: Sequence[Slot]) -> dict[Slot, str]:
    return {slot: indexed_text(content) for slot in slots if (content := tx.unseal(slot.version))}


def keep(tx: Writing, made: Mapping[Slot, bytes]) -> None:
    """They were made outside the write lock, so any whose text has changed or gone since are dropped."""
    tx.preload(SealedRow, (slot.version for slot in made))
    stored = {row.id for row in tx.having_any(SealedRow, "id", (slot.id for slot in made))}
    new = [
        slot
        for slot in made
        if slot.id not in stored and tx.get(SealedRow, slot.version).written == slot.written
    ]
    for slot in new:
        tx.attach(slot.version, slot.name, {"vector": b64encode(made[slot]).decode()})
    if new:
        tx.log("memory.embedded", detail={"count": len(new)})
