"""Where a row leads. A page posts `Follow`, and the app decides which page that opens."""

from dataclasses import dataclass

from textual.message import Message

from memdesk import Receipt


@dataclass(frozen=True)
class ToMemory:
    id: str
    version: int | None = None


@dataclass(frozen=True)
class ToRun:
    id: str


@dataclass(frozen=True)
class ToWhy:
    output: str


@dataclass(frozen=True)
class ToPreview:
    subject: str | None = None
    memory: str | None = None


@dataclass(frozen=True)
class ToReceipt:
    receipt: Receipt


Link = ToMemory | ToRun | ToWhy | ToPreview | ToReceipt


@dataclass
class Follow(Message):
    link: Link


@dataclass
class Erased(Message):
    """An erasure has finished, so any open page may hold text that no longer exists."""

    receipt: Receipt
