"""What the rest of the store needs from a key store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol


@dataclass(frozen=True)
class StoreIdentity:
    """A store's name and the two keys that last as long as it does. Neither key opens any content."""

    name: str
    signing_key: bytes = field(repr=False)
    lookup_key: bytes = field(repr=False)
    format: int  # of the key store


class Slot(NamedTuple):
    """A key, and the number by which sealed records refer to it."""

    number: int
    key: bytes


@dataclass(frozen=True)
class ErasureEntry:
    """The key store's own record of an erasure, which outlives any copy of the data."""

    id: str
    tenant: str
    at: datetime
    records: list[str]  # later imports skip these records, pseudonyms and locators
    slots: list[int]
    pseudonyms: list[str]
    locators: list[str]

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> "ErasureEntry":
        """An entry from its JSON form. `stored` is changed."""
        stored["at"] = datetime.fromisoformat(stored["at"])
        return cls(**stored)


@dataclass(frozen=True)
class StandingOrder:
    """The key store's own record that an order was given or ended. See `storage.standing_orders`."""

    kind: Literal["hold", "opt_out", "revocation", "request", "merge"]
    id: str  # of the hold, token, channel or request; for an opt-out, the pseudonym; else the merged subject
    tenant: str
    at: datetime
    in_force: bool
    target: str | None = None  # the id of what is held, or of the subject who asked to be erased or was kept
    until: datetime | None = None
    copies: dict[str, dict[str, Any]] = field(default_factory=dict, compare=False)  # sealed, by record id

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> "StandingOrder":
        """An order from its JSON form. `stored` is changed."""
        for name in ("at", "until"):
            stored[name] = stored[name] and datetime.fromisoformat(stored[name])
        return cls(**stored)


@dataclass(frozen=True)
class RestoreEntry:
    """The key store's own record of a restore, by which it knows the histories that are the store's."""

    origin: str  # under which the log goes on
    previous: str | None  # the last checkpoint before it

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> "RestoreEntry":
        """An entry from its JSON form."""
        return cls(**stored)


class KeyStore(Protocol):
    """Numbered keys that can be destroyed one by one, and what must outlive a restore of older data.

    Callers hold the write lock for everything that changes it.
    """

    identity: StoreIdentity

    def upgrade(self) -> None:
        """Durably give it today's format. Only the number changes, which makes an older version refuse it."""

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

    def erasures(self) -> list[ErasureEntry]:
        """Every erasure that was recorded here, oldest first."""

    def add_erasure(self, entry: ErasureEntry) -> None:
        """Durably record an erasure. This comes before its keys are destroyed."""

    def receipts(self) -> list[dict[str, Any]]:
        """Copies of the signed receipts, so that restoring older data loses none."""

    def add_receipt(self, receipt: dict[str, Any]) -> None:
        """Durably keep a copy of a receipt."""

    def orders(self) -> list[StandingOrder]:
        """Every change to a standing order that was recorded here, oldest first."""

    def add_orders(self, orders: Sequence[StandingOrder]) -> None:
        """Durably record that these orders were given or ended."""

    def restores(self) -> list[RestoreEntry]:
        """Every restore that was recorded here, oldest first."""

    def add_restore(self, entry: RestoreEntry) -> None:
        """Durably record a restore. This comes before the log takes its new origin."""

    def backups(self) -> list[datetime]:
        """When the keys were copied. Each copy can undo the erasures that came after it."""

    def add_backup(self, at: datetime) -> None:
        """Durably record that the keys were copied at this time."""

    def newest_checkpoint(self) -> str | None:
        """The last checkpoint that was kept here. Data that is behind it is an older copy."""

    def keep_checkpoint(self, note: str, *, durably: bool = False) -> None:
        """Replace the newest checkpoint. Without `durably`, a crash may leave the one before."""

    def close(self) -> None:
        """Close its files or connections."""
