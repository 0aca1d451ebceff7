"""What erasure's operations take and return."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from memdesk_store.core.display import to_json
from memdesk_store.core.views import Hold, Memory, Target
from memdesk_store.privacy import documents
from memdesk_store.storage.records import ReceiptBody

Verdict = Literal["erase", "redact-sentence", "redact", "keep"]
MentionReason = Literal["names_subject", "quotes", "paraphrases", "was_shown", "written_in_run"]


@dataclass(frozen=True)
class Count:
    found: int
    erased: int
    remaining: int


@dataclass(frozen=True)
class Mention:
    """A record outside the target that may reveal some of it, and that a person should decide on."""

    id: str
    kind: str
    reason: MentionReason
    excerpt: str
    subject: str | None
    run_id: str | None
    group: str  # the id of its `MentionGroup`
    erasable: bool  # False for a receipt, a policy, or the name of a token, reviewer or agent
    redactable: bool
    after_redaction: str | None  # how it will read; None if it is not redactable
    after_sentence_redaction: str | None
    decision: Verdict | None  # what will happen: under a hold that is "keep", whatever was asked
    kept_because: str | None
    held_by: str | None  # the id of the hold that keeps it
    remark: str | None = None  # for a memory: what the excerpt does not show of it


@dataclass(frozen=True)
class MentionGroup:
    """The mentions in one conversation. A decision under its id covers them all."""

    id: str
    label: str | None
    subject: str | None
    mentions: list[str]


@dataclass(frozen=True)
class Copy:
    """A file outside the store that holds some of the text."""

    path: str
    places: list[str]  # the first few, such as "line 12" or "table history"
    matches: int


@dataclass(frozen=True)
class Residue:
    copies: list[Copy]
    scanned: list[str]
    unread: list[str]  # each a path and why it could not be read in full


@dataclass(frozen=True)
class OpenRequest:
    """An erasure request that has not been carried out in full."""

    id: str
    subject: str | None
    reference: str | None
    ground: str | None
    received: datetime
    due: datetime
    authorised_by: str | None
    overdue: bool  # not while a hold is all that keeps an erasure from being finished
    held_by: list[str]  # the active holds that keep it from being finished
    receipts: list[str]  # of the erasures that a hold has left partial, oldest first
    has_records: bool  # whether any memory or run is stored under the subject's id
    lookalikes: list[str]  # other subjects with nearly the same id
    started: bool = False  # its erasure has hidden the records, and the subject's id, but is not finished


@dataclass(frozen=True)
class Preview:
    """What an erasure would do. Passing `confirm` back makes it fail if that has changed since."""

    target: Target
    confirm: str
    names: list[str]
    lookalikes: list[str]  # other subjects with nearly the same id; they are not erased
    counts: dict[str, Count]
    versions_by_layer: dict[str, int]
    versions_by_state: dict[str, int]
    memories: list[Memory]
    derived: list[Memory]
    quoting: list[Mention]  # the same person's steps that quote the target, and go with it
    mentions: list[Mention]
    groups: list[MentionGroup]
    holds: list[Hold]
    request: OpenRequest | None
    residue: Residue
    lacks_further_names: bool = False  # none were given, though a partial erasure of this subject had some
    warnings: list[str] = field(default_factory=list)  # what the search left out
    reopened: list[Memory] = field(default_factory=list)  # an erased merge's other sources, for the inbox


@dataclass(frozen=True)
class Request:
    """Why an erasure is made, and on whose authority."""

    reference: str | None = None
    ground: str | None = None
    received: datetime | str | None = None
    due: datetime | str | None = None
    authorised_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Receipt(ReceiptBody):
    """A signed account of an erasure. It holds no content; docs/reference/formats.md describes each field."""

    proof: dict[str, Any]
    customer_code: str | None = field(default=None, repr=False, compare=False)
    """Ties the receipt to the subject. Only the erasing call gets it: it is not stored, nor in the JSON."""

    def to_json(self) -> str:
        return to_json(self) + "\n"

    def to_html(self) -> str:
        """A one-page form for the customer. It shows the customer's code where this receipt has one."""
        digest = json.loads(self.proof["event"])["detail"]["receipt"]
        return documents.render("receipt.html", vars(self) | {"digest": digest})
