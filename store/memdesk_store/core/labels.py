"""The fixed words that both consoles spell out, in plain English."""

SOURCE = {"user": "the user", "staff": "staff", "tool": "a tool", "web": "a web page"}

OUTCOME = {
    "approve": "approved",
    "sample": "sampled for a person",
    "reject": "rejected",
    "review": "left to a person",
    "two_reviewers": "left to two people",
}

CONTACT = {
    "returned": "returned",
    "placed": "placed in the prompt",
    "expanded": "expanded",
    "loaded": "index line loaded",
    "read": "file read",
    "draft": "own draft read",
    "cited": "cited",
    "wrote": "wrote",
    "pending": "withheld: not approved",
    "expired": "withheld: expired",
    "quarantined": "withheld: in quarantine",
    "over_budget": "withheld: over the budget",
    "below_limit": "withheld: past the limit",
}

EDGE = {
    "wrote": "wrote",
    "edited": "was edited into",
    "derived": "is a source of",
    "repeated": "is repeated by",
    "given": "was given to",
    "said": "said",
    "loop": "came back as",
}

MENTION = {
    "names_subject": "names the subject",
    "quotes": "quotes the text to be erased",
    "was_shown": "came after the agent was given a memory to be erased",
    "written_in_run": "was written in a run to be erased",
}
