"""Embeddings. Each is made by the first recall that needs it, and sealed as an attachment of its version."""

from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memdesk_store.core.ids import attachment_id
from memdesk_store.recall.indexes import indexed_text
from memdesk_store.storage.db.tables import SealedRow
from memdesk_store.storage.records import Embedding, MemoryContent
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction
from memdesk_store.text.search_index import SearchIndex


class EmbeddingId(NamedTuple):
    """Identifies a vector. A redaction rewrites a version in place, so `updated_seq` is part of it."""

    version: str
    model: str
    updated_seq: int

    @property
    def name(self) -> str:
        return f"vector-{self.model}-{self.updated_seq}"

    @property
    def id(self) -> str:
        return attachment_id(self.version, self.name)


def load(
    tx: ReadTransaction, indexes: Sequence[SearchIndex], model: str, made: Mapping[EmbeddingId, bytes]
) -> list[EmbeddingId]:
    """Put the vectors that exist into the indexes, and return the ids of the missing ones, newest first."""
    bare = {version: index for index in indexes for version in index.without_vectors(model)}
    wanted = [EmbeddingId(row.id, model, row.updated_seq) for row in tx.having_any(SealedRow, "id", bare)]
    stored = {row.id for row in tx.having_any(SealedRow, "id", (embedding.id for embedding in wanted))}
    missing = []
    for embedding in wanted:
        if embedding in made:
            bare[embedding.version].vectors[embedding.version] = made[embedding]
        elif embedding.id in stored and (sealed := tx.read(Embedding, embedding.id)):
            bare[embedding.version].vectors[embedding.version] = b64decode(sealed.vector)
        else:
            missing.append(embedding)
    return sorted(missing, key=lambda embedding: -embedding.updated_seq)


def texts(tx: ReadTransaction, wanted: Sequence[EmbeddingId]) -> dict[EmbeddingId, str]:
    """Return the text to embed for each id, unless it has been erased."""
    return {
        embedding: indexed_text(content)
        for embedding in wanted
        if (content := tx.read(MemoryContent, embedding.version))
    }


def keep(tx: WriteTransaction, made: Mapping[EmbeddingId, bytes]) -> None:
    """Store new vectors. They were made outside the write lock, so drop any whose text has changed since."""
    tx.preload(SealedRow, (embedding.version for embedding in made))
    stored = {row.id for row in tx.having_any(SealedRow, "id", (embedding.id for embedding in made))}
    new = [
        embedding
        for embedding in made
        if embedding.id not in stored
        and tx.get(SealedRow, embedding.version).updated_seq == embedding.updated_seq
    ]
    for embedding in new:
        tx.attach(embedding.version, embedding.name, Embedding(b64encode(made[embedding]).decode()))
    if new:
        tx.log("memory.embedded", detail={"count": len(new)})
