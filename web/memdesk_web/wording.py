"""The store's fixed words, in plain English."""

from datetime import timedelta

from memdesk_store.text.display import counted

DONE = {
    "approved": "Approved.",
    "rejected": "Rejected.",
    "saved": "Saved as a new version.",
    "rolled_back": "Rolled back. The earlier text is live again, as a new version.",
    "expired": "The expiry is set.",
    "promoted": "Promoted. This long-term copy waits for review.",
}

LAYER = {"session": "Session note", "task": "Task note", "long_term": "Long-term", "external": "External"}

STEP = {
    "message": "Message",
    "tool_call": "Tool call",
    "recall": "Recall",
    "write": "Write",
    "output": "Output",
}

CONTACT = {
    "returned": "Returned",
    "placed": "Placed in the prompt",
    "expanded": "Expanded",
    "loaded": "Index line loaded",
    "read": "File read",
    "cited": "Cited",
    "wrote": "Wrote",
    "pending": "Withheld: not approved",
    "expired": "Withheld: expired",
    "quarantined": "Withheld: in quarantine",
    "over_budget": "Withheld: over the budget",
    "below_limit": "Withheld: past the limit",
}

MENTION = {
    "names_subject": "names the subject",
    "quotes": "quotes the text to be erased",
    "was_shown": "came after the agent was given a memory to be erased",
    "written_in_run": "was written in a run to be erased",
}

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


def span(length: timedelta) -> str:
    for unit in ("day", "hour", "minute"):
        if count := max(length, timedelta()) // timedelta(**{f"{unit}s": 1}):
            return counted(count, unit)
    return "under a minute"
