"""The site's own words: its sections, its keys, and what it says after a change.

The labels for the store's values are in `memdesk_store.core.labels`.
"""

import re

from memdesk_store.core import labels

# By heading: each section's path, its name, and the key that leads there after "g".
SECTIONS = {
    "": [
        ("", "Overview", "o"),
        ("inbox", "Inbox", "i"),
        ("memories", "Memories", "m"),
        ("projects", "Projects", "d"),
    ],
    "Trace": [("runs", "Runs", "r"), ("why", "Why", "w"), ("playground", "Playground", "y")],
    "Privacy": [("subjects", "Subjects", "s"), ("erase", "Erasure", "e")],
    "Govern": [
        ("log", "Audit log", "l"),
        ("policy", "Policy", "p"),
        ("upkeep", "Upkeep", "u"),
        ("import", "Import", "f"),
        ("tokens", "Tokens", "t"),
        ("notifications", "Notifications", "n"),
    ],
}

KEYS = {
    "Decide": {
        "a": "Approve",
        "A": "Approve with limits",
        "r": "Reject: a reason, then Enter",
        "e": "Edit; Ctrl+Enter saves",
        "F": "Take the correction that the flags offer",
        "s": "Snooze for a day",
        "S": "Snooze until a time",
        "m": "Merge the repeats on the card",
        "R": "Reject a whole group",
        "Space": "Mark, for a, r or s on several",
        "*": "Mark the whole page",
        "u": "Undo",
        "W": "See what waits to be synced",
    },
    "Move": {
        "j k": "Next or previous entry that no colleague has open",
        "↓ ↑": "Next or previous entry",
        "f": "Jump to the flagged words of a long text",
        "Enter": "Open it",
        "/": "Search",
        "Esc": "Leave a field or dialog",
        "?": "This list",
    }
    | {f"g {key}": label for links in SECTIONS.values() for _, label, key in links},
}

# The fields of a decision's form, for saying what was typed into them.
TYPED = {"reason": "reason", "expires_at": "expiry", "scope": "scope", "until": "time", "kind": "kind"}

# What a page says after a change. Undo is offered for those in the first table.
DECIDED = {
    "approved": "Approved",
    "endorsed": "Endorsed. It waits for a second reviewer",
    "rejected": "Rejected",
    "snoozed": "Snoozed",
    "merged": "Merged",
    "saved": "Saved as a new version",
    "corrected": "Corrected, as a new version",
    "corrected_and_waiting": "Corrected. It still waits for a decision",
    "rolled_back": "Rolled back, as a new version",
    "revived": "Rolled back, as a new version. Its expiry is removed",
    "expired": "Expired",
    "expiry_set": "The expiry is set",
    "expiry_removed": "The expiry is removed",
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
    "undone_in_part": "Undone, but not for those that have changed since",
    "checked": "Checked against the files as they are now",
    "consolidated": "Proposed. Nothing changes until you approve it",
    "applied": "The policy is in force",
    "requested": "The request is recorded",
    "requested_without_records": "The request is recorded, but nothing is stored under that id",
    "withdrawn": "The request is withdrawn",
    "held": "The hold is placed",
    "hold_ended": "The hold has ended",
    "aliased": "The alias is added",
    "unaliased": "The alias is removed. All records stay with this subject",
    "subjects_merged": "The two subjects are now one",
    "not_remembered": "Nothing new will be stored about them",
    "remembered": "They can be remembered again",
    "token_revoked": "The token is revoked",
    "channel_added": "The channel is added. Send a test to check it",
    "channel_tested": "The test message was accepted",
    "channel_failed": "The test message was not delivered",
    "channel_removed": "The channel is removed",
}

# The store's messages name a command or an option where one helps. Here is what the site has in its place.
_IN_PLACE_OF_COMMANDS = {
    r"Run `memdesk verify`": "Verify the log, from the Audit log page",
    r"Run `memdesk restore`": "Whoever runs the server must run a restore",
    r"Run `memdesk doctor`": "Whoever runs the server must check the store",
    r"`memdesk pubkey` prints one, as": "The store's can be downloaded from a receipt's page, and reads",
    r"say which, as in --namespace '(\S+)'": r"say which in the Namespace field, as in \1",
    r"memdesk erase --(memory|run) (\w+)": r"\1 \2",
}


def for_the_web(message: object) -> str:
    """A message of the store's, without the syntax of the command line."""
    text = str(message)
    for command, words in _IN_PLACE_OF_COMMANDS.items():
        text = re.sub(command, words, text)
    return text


def facet(name: str, value: str) -> str:
    """The label for a filter's value. A name that a user chose, such as an agent's, stays as it is."""
    if name == "layer" and value in labels.LAYER_OF_MEMORY:
        return labels.LAYER_OF_MEMORY[value].capitalize()
    if name == "flagged":
        return "Yes" if value == "true" else "No"
    return value.capitalize() if name in ("state", "kind") else value
