"""The store's fixed words, in plain English."""

from datetime import timedelta

from memdesk_store.core.display import counted
from memdesk_store.core.vocabulary import KINDS
from memdesk_store.review.inbox import FLAG_KINDS

# By heading: each section's path, its name, and the key that leads there after "g".
SECTIONS = {
    "": [("", "Overview", "o"), ("inbox", "Inbox", "i"), ("memories", "Memories", "m")],
    "Trace": [("runs", "Runs", "r"), ("why", "Why", "w"), ("playground", "Playground", "y")],
    "Privacy": [("subjects", "Subjects", "s"), ("erase", "Erasure", "e")],
    "Govern": [
        ("log", "Audit log", "l"),
        ("policy", "Policy", "p"),
        ("upkeep", "Upkeep", "u"),
        ("import", "Import", "f"),
        ("tokens", "Tokens", "t"),
    ],
}

KEYS = {
    "Decide": {
        "a": "Approve",
        "A": "Approve with limits",
        "r": "Reject: a reason, then Enter",
        "e": "Edit; Ctrl+Enter saves",
        "s": "Snooze for a day",
        "S": "Snooze until a time",
        "m": "Merge a group of duplicates",
        "R": "Reject a whole group",
        "Space": "Mark, for a, r or s on several",
        "*": "Mark the whole page",
        "u": "Undo",
    },
    "Move": {
        "j k": "Next or previous entry",
        "Enter": "Open it",
        "/": "Search",
        "Esc": "Leave a field or dialog",
        "?": "This list",
    }
    | {f"g {key}": label for links in SECTIONS.values() for _, label, key in links},
}

# What a page says after a change. Undo is offered for those in the first table.
DECIDED = {
    "approved": "Approved",
    "endorsed": "Endorsed. It waits for a second reviewer",
    "rejected": "Rejected",
    "snoozed": "Snoozed",
    "merged": "Merged",
    "saved": "Saved as a new version",
    "rolled_back": "Rolled back, as a new version",
    "expired": "The expiry is set",
    "confirmed": "Confirmed as still right",
    "pinned": "Pinned",
    "unpinned": "Unpinned",
    "promoted": "Promoted. This long-term copy waits for review",
    "quarantined": "Quarantined",
    "released": "Released from quarantine",
    "revoked": "Sent back to the inbox",
}
DONE = DECIDED | {
    "undone": "Undone",
    "applied": "The policy is in force",
    "requested": "The request is recorded",
    "withdrawn": "The request is withdrawn",
    "held": "The hold is placed",
    "hold_ended": "The hold has ended",
    "aliased": "The alias is added",
    "not_remembered": "Nothing new will be stored about them",
    "remembered": "They can be remembered again",
    "token_revoked": "The token is revoked",
}

NOT_RECALLED = {
    "pending": "It waits for review.",
    "rejected": "It was rejected.",
    "quarantined": "It is in quarantine.",
    "superseded": "Another memory has taken its place.",
    "expired": "It has expired.",
    "erased": "It was erased.",
}

FLAG = {kind: kind.replace("_", " ").capitalize() for kind in FLAG_KINDS} | {
    "personal": "Personal data",
    "instruction": "Planted instruction",
    "untrusted": "Untrusted source",
    "one_off": "One-off",
}


RATE = {
    "long_term_hits": "recalls returned a long-term memory",
    "wrong_writes": "decided proposals proved wrong",
    "corrections": "decided proposals were rewritten",
    "stale_memories": "active memories may be stale",
    "external_rechecks": "old external facts were checked again",
    "traceable_outputs": "outputs lead to a memory and its run",
}


ROLE = {
    "agent": "proposes, recalls and records",
    "auditor": "reads everything",
    "reviewer": "reads and decides",
    "admin": "also erases, and sets policy and tokens",
}

IMPORTED = {
    "new": "New",
    "changed": "Changed",
    "unchanged": "Unchanged",
    "suppressed": "Erased before",
    "deleted": "Deleted at source",
    "failed": "Failed",
    "runs": "Runs",
    "steps": "Steps",
}

KIND = {kind: kind.capitalize() for kind in KINDS}

LAYER = {"session": "Session note", "task": "Task note", "long_term": "Long-term", "external": "External"}

STEP = {
    "message": "Message",
    "tool_call": "Tool call",
    "recall": "Recall",
    "write": "Write",
    "output": "Output",
}


EVIDENCE = {"placed": "In the prompt", "supports": "Supports", "changed": "Changed it"}


VERDICT = {"erase": "Will be erased", "redact": "Will be redacted", "keep": "Will be kept", None: "Undecided"}

RECEIPT = {
    "complete": "Everything that was found is erased, except what a person chose to keep.",
    "partial": "Some records remain, under a hold or because nobody decided on them.",
    "failed": "A check failed, so some records may still be readable.",
}

KEPT = {"hold": "Legal hold", "decision": "Kept by decision", "undecided": "Undecided"}

CHECK = {
    "readable_before": "Readable before the erasure",
    "key_destroyed": "Key destroyed",
    "unreadable_after": "Unreadable afterwards",
    "absent_from_search": "Absent from search",
    "absent_from_recall": "Absent from recall",
    "absent_from_export": "Absent from export",
}


def spaced(name: str) -> str:
    """`memory.rolled_back` as "memory rolled back"."""
    return name.replace("_", " ").replace(".", " ")


def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


def span(length: timedelta) -> str:
    for unit in ("day", "hour", "minute"):
        if count := max(length, timedelta()) // timedelta(**{f"{unit}s": 1}):
            return counted(count, unit)
    return "under a minute"


def facet(name: str, value: str) -> str:
    """A filter's value. Only the store's own words are reworded."""
    fixed = {"layer": LAYER, "flagged": {"true": "Yes", "false": "No"}}.get(name, {})
    return fixed.get(value, value.capitalize() if name in ("state", "kind") else value)
