"""What the rest of the store needs from a key store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol


@dataclass(frozen=True)
class Identity:
    """The keys that last as long as the store does. Neither opens any content."""

    name: str
    signing_key: bytes = field(repr=False)
    lookup_key: bytes = field(repr=False)


class Slot(NamedTuple):
    number: int
    key: bytes


@dataclass(frozen=True)
class ErasureEntry:
    """The key store's own memory of an erasure, which outlives any copy of the data."""

    id: str
    tenant: str
    at: datetime
    records: list[str]  # these, the pseudonyms and the locators are kept out of later imports
    slots: list[int]
    pseudonyms: list[str]
    locators: list[str]

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> "ErasureEntry":
        stored["at"] = datetime.fromisoformat(stored["at"])
        return cls(**stored)


class KeyStore(Protocol):
    """Callers hold the write lock for everything that changes it."""

    @property
    def identity(self) -> Identity: ...

    def fresh(self) -> Slot:
        """A durable random key, in a slot that was never handed out before."""

    def key(self, slot: int) -> bytes | None:
        """The slot's key, or None if it was destroyed. A missing key raises: that is damage."""

    def many(self, slots: Sequence[int]) -> Iterator[bytes | None]:
        """What `key` gives for each. Quickest when they are in order."""

    def preload(self, slots: Iterable[int]) -> None:
        """A hint that these keys are about to be read."""

    def master_key(self) -> str | None:
        """The id of the master key that can still open a destroyed key. None where keys are overwritten."""

    def size(self) -> int:
        """How many slots exist, durably."""

    def destroy(self, slots: Iterable[int]) -> None:
        """Durably replace these keys with tombstones. Once it returns, no process reads one of them."""

    def erasures(self) -> list[ErasureEntry]: ...

    def add_erasure(self, entry: ErasureEntry) -> None: ...

    def receipts(self) -> list[dict[str, Any]]:
        """Copies of the signed receipts, so that restoring older data loses none."""

    def add_receipt(self, receipt: dict[str, Any]) -> None: ...

    def backups(self) -> list[datetime]:
        """When the keys were copied. Each copy can undo the erasures that came after it."""

    def add_backup(self, at: datetime) -> None: ...

    def newest_checkpoint(self) -> str | None: ...

    def keep_checkpoint(self, note: str, *, durably: bool = False) -> None: ...

    def close(self) -> None: ...
