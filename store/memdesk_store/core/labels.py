"""The words that people read for the store's fixed values: in the terminal, on the web and on paper.

A label is in lower case unless it is a sentence or a title; a front end capitalises it where it needs to.
Values that are plain words already, such as a memory's state or kind, are shown as they are. A table is
keyed by `str` where its values are defined above `core`.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from memdesk_store.core.display import counted, local_time, one_line
from memdesk_store.core.views import Event
from memdesk_store.core.vocabulary import (
    NOTE_LAYERS,
    Access,
    EvidenceSource,
    FlagKind,
    Layer,
    ModelFailure,
    State,
    StepKind,
    TargetKind,
    UseKind,
)


def erasure_progress(stage: str, done: int, total: int) -> str:
    return ERASURE_STAGE[stage] + (f": {done:,} of {total:,}" if total else "")


def without_records(lookalikes: Sequence[str]) -> str:
    """A warning on a request from someone who has no records, as their id may have been mistyped."""
    similar = f" Nearly the same id: {', '.join(lookalikes)}." if lookalikes else ""
    return f"No memory or run is stored under this id, so an erasure only finds mentions of it.{similar}"


def check_name(check: str) -> str:
    """Name one of the model's checks, which is a kind of flag or "any"."""
    return next((label for kind, label in FLAG.items() if kind == check), "any flag").capitalize()


def spaced(value: str) -> str:
    """A value as words, such as an event's action: `memory.rolled_back` gives "memory rolled back".

    Narrow columns use it in place of a longer label, since it is also what their filters take.
    """
    return value.replace("_", " ").replace(".", " ")


# Memories and review

LAYER: dict[Layer, str] = {
    "session": "session",
    "task": "task",
    "long_term": "long-term",
    "external": "external",
}

# For one memory, where "session" or "task" alone would not say what it is.
LAYER_OF_MEMORY: dict[Layer, str] = {
    layer: f"{label} note" if layer in NOTE_LAYERS else label for layer, label in LAYER.items()
}

# Why a memory in each state other than "active" cannot be recalled now.
NOT_RECALLED: dict[State, str] = {
    "pending": "It waits for review.",
    "rejected": "It was rejected.",
    "quarantined": "It is in quarantine.",
    "superseded": "Another memory has taken its place.",
    "expired": "It has expired.",
    "erased": "It was erased.",
}

FLAG: dict[FlagKind, str] = {
    "secret": "secret",
    "personal": "personal data",
    "instruction": "planted instruction",
    "untrusted": "untrusted source",
    "unsupported": "unsupported",
    "one_off": "one-off",
    "wide_scope": "wide scope",
    "conflict": "conflict",
    "duplicate": "duplicate",
    "echo": "echo",
    "rejected_before": "rejected before",
    "outdated": "outdated",
    "broken_link": "broken link",
    "overtaken": "undoes a decision",
    "reworded": "reworded",
}

EVIDENCE_SOURCE: dict[EvidenceSource, str] = {
    "user": "the user",
    "staff": "staff",
    "tool": "a tool",
    "web": "a web page",
}

# What a rule of the policy did with a proposal.
RULE_OUTCOME = {
    "approve": "approved",
    "sample": "sampled for a person",
    "reject": "rejected",
    "review": "left to a person",
    "two_reviewers": "left to two people",
    "check": "waiting for the model",
}

# The columns in which the model's checks are compared with people's decisions.
CHECK_TRIAL = {
    "passed_approved": "Passed, approved",
    "passed_rejected": "Passed, rejected",
    "flagged_approved": "Flagged, approved",
    "flagged_rejected": "Flagged, rejected",
}

MODEL_FAILURE: dict[ModelFailure, str] = {
    "unreachable": "The model could not be reached.",
    "slow": "The model gave no answer in time.",
    "busy": "The model's endpoint was busy, or failed.",
    "refused": "The model's endpoint refused the key, the address or the model's name.",
    "rejected": "The model's endpoint rejected a request.",
    "nonsense": "The model's last answer made no sense.",
}
MODEL_CAPPED = (
    "The model's calls for today are used up. Wait until midnight in UTC, or raise daily_calls in the policy."
)

AWAITS_CHECK = "will decide once the model has checked this."  # follows a rule's name
ABSORBS = "Approving it also supersedes"  # the ids of a merge's other sources follow
RELISTS = "Approving it gives each of these memories its new line, which a sync then writes to the index."
OBSTACLE = "It can no longer be approved."
BEYOND_CHECKS = "The model's checks do not read {}, so no rule that relies on them approves this."
CHECKED = "The model checked this and raised no flag."
REOPENED_BY_ERASURE = "Merged into an erased text, and sent back to the inbox"

# Follows a rule's name, on a card and in the log.
COULD_NOT_DECIDE = (
    "could not decide: the older memories in this scope had not all been read yet, and one may contradict it."
)

# What an undo would take back, by the action of its first event. A count or an id follows.
DECISION = {
    "memory.approved": "approving",
    "memory.endorsed": "endorsing",
    "memory.rejected": "rejecting",
    "memory.snoozed": "snoozing",
    "memory.edited": "editing",
    "memory.merged": "merging",
    "memory.superseded": "merging",
    "memory.rolled_back": "rolling back",
    "memory.expired": "expiring",
    "memory.expiry_set": "changing the expiry of",
    "memory.confirmed": "confirming",
    "memory.pinned": "pinning",
    "memory.unpinned": "unpinning",
    "memory.promoted": "promoting",
    "memory.reopened": "sending back",
    "memory.quarantined": "quarantining",
    "memory.released": "releasing",
    "run.quarantined": "quarantining a run with",
    "run.released": "releasing a run with",
}


def decision(action: str, texts: Sequence[str | None]) -> str:
    """A reviewer's action in a few words: "approving “Likes tea.”", or "rejecting 45 memories"."""
    only = texts[0] if len(texts) == 1 else None
    what = f"“{one_line(only, 40)}”" if only else counted(len(texts), "memory", "memories")
    return f"{DECISION.get(action, 'changing')} {what}"


def happened(event: Event) -> str:
    """An event's action as words, with what it did to a memory's expiry."""
    if event.detail.get("damaged"):
        return f"{spaced(event.action)} (altered since it was signed)"
    before = event.detail.get("before", {}).get(event.memory_id) or {}
    was, now = (state.get("expires_at") for state in (before, event.detail.get("after", {})))
    was, now = was and datetime.fromisoformat(was), now and datetime.fromisoformat(now)
    # Format 0001 logged every change of an expiry as "memory.expired".
    if event.action in ("memory.expired", "memory.expiry_set") and not (now and now <= event.at):
        return f"expiry set to {local_time(now)}" if now else "expiry removed"
    words = "memory imported and approved" if event.detail.get("imported") else spaced(event.action)
    if "expires_at" not in before or event.action == "memory.expired":
        return words
    if now:
        return f"{words}, until {local_time(now)}" if now > event.at else words
    return f"{words}, which removed its expiry of {local_time(was)}" if was else words


# Runs and tracing

STEP: dict[StepKind, str] = {
    "message": "message",
    "tool_call": "tool call",
    "recall": "recall",
    "write": "write",
    "output": "output",
}

# Why a run holds less than one would expect.
RUN_NOTE = {
    "erased": "erased",
    "no_transcript": "transcript gone",
    "memory_off": "memory off",
    "not_recorded": "not recorded",
}

USE: dict[UseKind, str] = {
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
    "overridden": "withheld: replaced in this scope",
    "over_budget": "withheld: over the budget",
    "below_limit": "withheld: past the limit",
}

# The kinds of evidence that tie a memory to an output.
EVIDENCE = {
    "returned": "returned",
    "placed": "in the prompt",
    "expanded": "expanded",
    "loaded": "loaded",
    "read": "read",
    "draft": "draft",
    "cited": "cited",
    "supports": "supports",
    "changed": "changed it",
}

# Part of JSON results, as `Evidence.label`. The other kinds get a sentence with details, in tracing.
EVIDENCE_SENTENCE = {
    "placed": "It was placed in the prompt.",
    "loaded": "Its line in the memory index was placed in the prompt.",
    "read": "The agent read its file.",
    "draft": "The agent read it as its conversation's own draft, which nobody had approved.",
    "cited": "The agent cited it.",
}

NOT_A_CAUSE = "Being given a memory does not show that it caused the answer."

NOT_RECORDED = "not recorded: the subject is set to “do not remember”"

# How closely an output is tied to a memory. The closest comes first.
TIE = {"cited": "cited", "supported": "supported by its wording", "given": "only given"}

# How a memory came within reach of an output.
ROUTE = {
    "same_run": "given to this run",
    "child_run": "given to a child run",
    "earlier_turn": "given in an earlier turn",
    "parent_run": "given to the parent run",
}

MAY_BE_PASSED_ON = "Memdesk does not see what one run tells another, so it may have been passed on."

# Why a past recall did or did not return a memory. Part of JSON results, as `Reason.label`.
WHY_NOT = {
    "returned": "The run was given it.",
    "memory_off": "The run had memory off.",
    "no_recall": "The run made no recall.",
    "not_yet_written": "It had not been written yet.",
    "out_of_scope": "It is out of scope.",
    "pending": "It was waiting for review.",
    "rejected": "It had been rejected.",
    "quarantined": "It was in quarantine.",
    "superseded": "It had been superseded.",
    "expired": "It had expired.",
    "erased": "It had been erased.",
    "overridden": "For this run, a replacement with a narrower scope had taken its place.",
    "filtered": "It did not pass the recall's filters.",
    "over_budget": "It did not fit into what was left of the token budget.",
    "below_limit": "It matched, but ranked below the limit.",
    "no_match": "It shares no word with the query.",
    "unknown": "The record no longer shows why: the query or the memory is not readable.",
}

# Which of two compared runs was given a memory.
DIFFERENCE = {
    "only_first": "only the first",
    "only_second": "only the second",
    "other_version": "different versions",
    "same": "both",
}


class EdgeLabel(NamedTuple):
    verb: str  # between the two nodes: "SOURCE was given to TARGET"
    forwards: str  # before the target, in a tree that starts at the source
    backwards: str  # before the source, in a tree that starts at the target


EDGE = {
    "wrote": EdgeLabel("wrote", "wrote", "written in"),
    "edited": EdgeLabel("was edited into", "edited to", "edited from"),
    "derived": EdgeLabel("is a source of", "derived", "based on"),
    "repeated": EdgeLabel("is repeated by", "repeated as", "repeats"),
    "given": EdgeLabel("was given to", "given to", "was given"),
    "said": EdgeLabel("said", "said", "said in"),
    "loop": EdgeLabel("came back as", "came back as", "echoes"),
}

# Erasure

TARGET: dict[TargetKind, str] = {
    "subject": "all that was held on one person",
    "memory": "one memory",
    "version": "one version",
    "run": "one run",
    "project": "one project",
    "retention": "records whose retention had ended",
}


class Noun(NamedTuple):
    singular: str
    plural: str


# The kinds of record that a preview, a receipt and a sweep count.
RECORD = {
    "memories": Noun("memory", "memories"),
    "versions": Noun("version", "versions"),
    "evidence": Noun("piece of evidence", "pieces of evidence"),
    "runs": Noun("run", "runs"),
    "messages": Noun("message", "messages"),
    "tool_calls": Noun("tool call", "tool calls"),
    "queries": Noun("query", "queries"),
    "outputs": Noun("output", "outputs"),
    "review_notes": Noun("review note", "review notes"),
    "embeddings": Noun("embedding", "embeddings"),
    "index_snapshots": Noun("index snapshot", "index snapshots"),
    "names": Noun("name", "names"),
    "other_records": Noun("other record", "other records"),
}


def records(counts: Mapping[str, int]) -> str:
    """Counts by kind of record, as "2 memories, 1 query". A kind with none is left out."""
    return ", ".join(counted(count, *RECORD[kind]) for kind, count in counts.items() if count)


# Why a record is listed as a mention. Each follows the record's kind: "This output names the subject".
MENTION_REASON = {
    "names_subject": "names the subject",
    "quotes": "quotes the text to be erased",
    "paraphrases": "may say in other words what is to be erased",
    "was_shown": "came after the agent was given a memory to be erased",
    "written_in_run": "was written in a run to be erased",
}

ONLY_THE_RUNS_WORDS = "only its evidence from that run, and the run's label"

MENTION_VERDICT = {
    "erase": "will be erased",
    "redact-sentence": "will lose the whole sentence",
    "redact": "will be redacted",
    "keep": "will be kept",
    None: "undecided",
}

MENTION_CHOICE = {
    "redact-sentence": "Redact the sentence",
    "redact": "Redact the words",
    "erase": "Erase",
    "keep": "Keep",
}

# By a mention's kind, what erasing it takes, where that is not simply the one record.
MENTION_ERASED = {
    "run": "the whole run",
    "memory": "all its versions",
    "request": "its words only",
}

ONLY_KEPT = "No erasure changes the store's own history, so this can only be kept."

ERASURE_STAGE = {
    "gathering": "Gathering the records",
    "searching": "Searching other records for mentions",
    "comparing": "Searching other records for paraphrases",
    "wording": "Working out how the mentions will read",
    "copies": "Searching files for copies",
    "erasing": "Erasing",
    "checking": "Checking that nothing can be read",
}

KEPT_BECAUSE = {"hold": "legal hold", "decision": "kept by decision", "undecided": "undecided"}

RECEIPT_STATUS = {
    "complete": "Everything that was found is erased, except what a person chose to keep.",
    "partial": "Some records remain, under a hold or because nobody decided on them.",
    "failed": "A check failed, so some records may still be readable.",
}

LACKS_FURTHER_NAMES = (
    "An earlier erasure of this subject searched for further names, which were not kept. Give them again, or "
    "they will stay in the records that were under the hold."
)

RECEIPT = {
    "completed_at": "Completed",
    "outside": "Where else the data went",
    "agents": "Agents that received it",
    "models": "Models that were sent it",
    "sources": "Tools that it came from",
    "exports": "Exports that held it",
    "remaining": "Files that still hold a copy",
    "unread": "Files that were not searched in full",
    "key_backups": "Key backups that can undo this",
}

CHECK = {
    "readable_before": "readable before the erasure",
    "key_destroyed": "key destroyed",
    "unreadable_after": "unreadable afterwards",
    "absent_from_search": "absent from search",
    "absent_from_recall": "absent from recall",
    "absent_from_export": "absent from export",
}

# Health, imports and tokens


class RateLabel(NamedTuple):
    title: str
    column: str  # a heading in the table of agents
    counts: str  # follows the figures: "3 of 40 recalls returned a long-term memory"


RATE = {
    "long_term_hits": RateLabel("Long-term hit rate", "Hits", "recalls returned a long-term memory"),
    "wrong_writes": RateLabel("Wrong-write rate", "Wrong", "decided proposals proved wrong"),
    "corrections": RateLabel("Human correction rate", "Corrected", "decided proposals were rewritten"),
    "stale_memories": RateLabel("Stale-memory rate", "Stale", "active memories may be stale"),
    "external_rechecks": RateLabel(
        "External recheck rate", "Rechecked", "old external facts were checked again"
    ),
    "traceable_outputs": RateLabel("Traceable outputs", "Traceable", "outputs lead to a memory and its run"),
}

# The counts of an import's report.
IMPORT_COUNT = {
    "new": "new",
    "changed": "changed",
    "unchanged": "unchanged",
    "suppressed": "erased before",
    "deleted": "deleted at source",
    "failed": "failed",
    "runs": "runs",
    "steps": "steps",
}

LATER_WRITES = "A policy covers only later writes. Proposals that already wait stay as they are."
NO_CHANNELS = "There are no channels, so nobody is notified."

# What the holder of a token with each role may do.
ACCESS: dict[Access, str] = {
    "agent": "proposes, recalls and records",
    "auditor": "reads everything",
    "reviewer": "reads and decides",
    "admin": "also erases, and sets policy and tokens",
}

PART = {
    "title": "title",
    "section": "section",
    "description": "description",
    "index": "index line",
    "metadata": "metadata",
}

# What a sync did, and what a dry run says that it would do.
SYNC_OUTCOME = {
    "rewritten": ("Rewrote", "Would rewrite"),
    "removed": ("Removed", "Would remove"),
    "restored": ("Put back", "Would put back"),
    "requested": ("Asked Codex to change", "Would ask Codex to change"),
}
SYNC_ASKED_BEFORE = "Still waiting for Codex to change"
MOST_UNSYNCED = 1_000  # the count stops there
SYNC_OFFER = {
    "merged": "Memories that were merged away can be removed",
    "relinked": "Memories that link to a removed file can be mended",
}


def unsynced(count: int) -> str:
    """Return the sentence that says how many decisions their files do not have yet."""
    more = " or more" if count >= MOST_UNSYNCED else ""
    return "1 decision waits to be synced." if count == 1 else f"{count:,}{more} decisions wait to be synced."
