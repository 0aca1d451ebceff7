"""Every route of /api/v1. An operation's parameter names are the API's field names: never rename one."""

from memdesk_store.advice import backlog, remembering, work
from memdesk_store.connectors import turns
from memdesk_store.connectors.claude_code_hooks import capture, copies
from memdesk_store.connectors.codex_hooks.capture import capture_codex
from memdesk_store.connectors.entries import reading as entries
from memdesk_store.connectors.entries.writing import write as write_entries
from memdesk_store.connectors.folders import checking, crowding, overview
from memdesk_store.connectors.mem0 import adding, changing, reading
from memdesk_store.memory import browse, credentials, fact_checks, projects, propose, runs, subjects, tasks
from memdesk_store.memory.policy import current
from memdesk_store.privacy import holds, opt_outs, retention, subject_list, subject_merging
from memdesk_store.privacy.erasure import job, progress, receipts, requests
from memdesk_store.privacy.exports import lessons, streaming
from memdesk_store.privacy.report import signing
from memdesk_store.recall import disclosure, recall, search
from memdesk_store.review import (
    bulk,
    corrections,
    decisions,
    inbox,
    merging,
    presence,
    quarantine,
    rule_oversight,
    stale,
    undoing,
)
from memdesk_store.service import health
from memdesk_store.service.api import uploads
from memdesk_store.service.api.route import Paging, Route
from memdesk_store.service.notifications import channels
from memdesk_store.tracing import (
    browse_runs,
    compare,
    context,
    graph,
    impact,
    record_steps,
    removal_tests,
    why,
    why_not,
)
from memdesk_store.tracing.audit import proofs, trail, verify

BY_ID, BY_COUNT = Paging(), Paging("offset", None)
BY_SEQ, BY_MEMORY = Paging("before", lambda event: event.seq), Paging(of=lambda item: item.memory.id)

# fmt: off
SECTIONS = {
    "Agents": [
        Route("POST", "/turns", turns.start, "agent", "Start a run with a message, and recall", spread="new"),
        Route("POST", "/turns/{run}/end", turns.end, "agent", "Record the answer and proposals, and end"),
        Route("POST", "/runs", runs.start, "agent", "Start a run", spread="new", named="id"),
        Route("POST", "/runs/{run}/continue", runs.resume, "agent", "Reopen a run", named="id",
              idempotent=True),
        Route("POST", "/runs/{run}/end", runs.end, "agent", "End a run", idempotent=True),
        Route("POST", "/runs/{run}/recalls", recall.recall, "agent", "Recall memories"),
        Route("POST", "/runs/{run}/summary", disclosure.summary, "agent", "Count what the run can recall"),
        Route("POST", "/runs/{run}/expansions", disclosure.expand, "agent", "See more of a memory"),
        Route("POST", "/runs/{run}/prompts", disclosure.prompt, "agent", "Make a prompt block", named="text"),
        Route("POST", "/runs/{run}/messages", record_steps.message, "agent", "Record a message"),
        Route("POST", "/runs/{run}/tool-calls", record_steps.tool_call, "agent", "Record a tool call"),
        Route("POST", "/runs/{run}/outputs", record_steps.output, "agent", "Record an output"),
        Route("POST", "/runs/{run}/notes", propose.note, "agent", "Keep a note", spread="new"),
        Route("POST", "/runs/{run}/proposals", propose.propose, "agent", "Propose a memory", spread="new"),
        Route("POST", "/runs/{run}/remember", remembering.remember, "agent",
              "Have the model propose memories from messages", slow=True),
        Route("POST", "/runs/{run}/observations", fact_checks.observe, "agent", "Record a fact",
              spread="seen"),
        Route("POST", "/runs/{run}/reports", fact_checks.report, "agent",
              "Report a memory wrong or confirmed"),
        Route("POST", "/runs/{run}/checkpoints", tasks.checkpoint, "agent", "Save the task's state"),
        Route("POST", "/runs/{run}/resume", tasks.resume, "agent", "Take up the task's state"),
        Route("POST", "/runs/{run}/entries", write_entries, "agent", "Put or delete values by key"),
        Route("POST", "/runs/{run}/entries/get", entries.get, "agent", "Get a value by its key"),
        Route("POST", "/runs/{run}/entries/search", entries.search, "agent", "Search a namespace's values"),
        Route("POST", "/runs/{run}/entries/names", entries.names, "agent", "List a namespace's keys"),
        Route("POST", "/claude-code/captures", capture.capture, "agent", "Store what a hook found",
              idempotent=True),
        Route("POST", "/claude-code/deliveries", copies.deliver, "agent", "Fetch a memory folder's copies"),
        Route("POST", "/codex/captures", capture_codex, "agent", "Store what a hook of Codex found",
              idempotent=True),
    ],
    "mem0": [
        Route("POST", "/mem0/add", adding.add, "agent", "Propose memories from messages", spread="ids"),
        Route("POST", "/mem0/search", reading.search, "agent", "Recall memories"),
        Route("POST", "/mem0/get", reading.get, "agent", "Get a memory"),
        Route("POST", "/mem0/get-all", reading.get_all, "agent", "List memories"),
        Route("POST", "/mem0/history", reading.history, "agent", "List a memory's approved changes"),
        Route("POST", "/mem0/update", changing.update, "agent", "Propose a new version", spread="change"),
        Route("POST", "/mem0/delete", changing.delete, "agent", "Propose a retraction"),
        Route("POST", "/mem0/delete-all", changing.delete_all, "agent", "Ask for a user's erasure",
              spread="ids", idempotent=True),
    ],
    "Memories": [
        Route("GET", "/inbox", inbox.inbox, "auditor", "List what waits for review", BY_ID),
        Route("GET", "/inbox/groups", inbox.groups, "auditor", "List the inbox in groups", BY_COUNT),
        Route("GET", "/memories", browse.listing, "auditor", "List memories", BY_ID),
        Route("GET", "/memories/{memory}", browse.show, "auditor", "Show a memory with its history"),
        Route("GET", "/memories/{memory}/context", context.context, "auditor", "Show a memory in context"),
        Route("POST", "/search", search.search, "auditor", "Search memories", BY_COUNT, reads=True),
        Route("POST", "/imports", uploads.import_file, "reviewer", "Import a file", slow=True),
    ],
    "Review": [
        Route("POST", "/memories/{memory}/approve", decisions.approve, "reviewer", "Approve a version"),
        Route("POST", "/memories/{memory}/reject", decisions.reject, "reviewer", "Reject a version"),
        Route("POST", "/memories/{memory}/snooze", decisions.snooze, "reviewer", "Snooze a proposal"),
        Route("POST", "/memories/{memory}/edit", decisions.edit, "reviewer", "Write a new version"),
        Route("POST", "/memories/{memory}/correct", corrections.correct, "reviewer", "Take a correction"),
        Route("POST", "/memories/{memory}/rollback", decisions.rollback, "reviewer", "Roll a memory back"),
        Route("POST", "/memories/{memory}/expire", decisions.expire, "reviewer", "Set a memory's expiry"),
        Route("POST", "/memories/{memory}/confirm", decisions.confirm, "reviewer", "Confirm a memory"),
        Route("POST", "/memories/{memory}/pin", decisions.pin, "reviewer", "Pin or unpin a memory"),
        Route("POST", "/memories/{memory}/promote", decisions.promote, "reviewer", "Promote a note"),
        Route("POST", "/decisions", bulk.decide, "reviewer", "Decide on many proposals", slow=True),
        Route("POST", "/merge", merging.merge, "reviewer", "Merge memories"),
        Route("POST", "/quarantine", quarantine.quarantine, "reviewer", "Quarantine a memory or a run"),
        Route("POST", "/release", quarantine.release, "reviewer", "End a quarantine"),
        Route("PUT", "/presence", presence.look_at, "auditor", "Say what you have open", reads=True),
        Route("GET", "/undo", undoing.last, "auditor", "Say what an undo would take back"),
        Route("POST", "/undo", undoing.undo, "reviewer", "Take back a decision"),
    ],
    "Lifecycle": [
        Route("GET", "/status", health.status, "auditor", "Measure the store's health", slow=True),
        Route("GET", "/pulse", health.queue_stats, "auditor", "Count the queue and the log"),
        Route("GET", "/stale", stale.listing, "auditor", "List what is offered for expiry", BY_MEMORY),
        Route("POST", "/scan", checking.scan, "reviewer", "Flag stored memories", local=("repo",), slow=True),
        Route("GET", "/projects", projects.listing, "auditor", "List projects"),
        Route("GET", "/folders", overview.listing, "auditor", "List memory folders", slow=True),
        Route("GET", "/folders/{folder}", overview.show, "auditor", "Show a folder's findings", slow=True),
        Route("POST", "/sweep", retention.sweep, "admin", "Apply retention", slow=True),
        Route("POST", "/lessons", lessons.lessons, "reviewer", "Export lessons", named="markdown"),
        Route("GET", "/policy", current.show, "auditor", "Show the policy"),
        Route("PUT", "/policy", current.apply, "admin", "Apply a policy"),
        Route("POST", "/policy/trial", rule_oversight.dry_run, "auditor", "Try a policy", reads=True,
              slow=True),
        Route("POST", "/policy/revoke", rule_oversight.revoke, "reviewer", "Revoke a rule's approvals",
              slow=True),
    ],
    "Model": [
        Route("POST", "/model/extractions", backlog.request_extraction, "reviewer", "Queue runs to be read",
              slow=True),
        Route("POST", "/model/checks", backlog.request_checks, "reviewer", "Queue the model's checks",
              slow=True),
        Route("POST", "/model/consolidations", crowding.consolidate, "reviewer", "Propose merges",
              slow=True),
        Route("POST", "/model/work", work.advance, "reviewer", "Do the model's next job", slow=True),
    ],
    "Provenance": [
        Route("GET", "/runs", browse_runs.listing, "auditor", "List runs", BY_ID),
        Route("GET", "/runs/{run}", browse_runs.trace, "auditor", "Show a run with its steps"),
        Route("POST", "/outputs/search", browse_runs.outputs, "auditor", "Find outputs", BY_ID, reads=True),
        Route("POST", "/why", why.why, "auditor", "Explain an output", reads=True),
        Route("GET", "/memories/{memory}/impact", impact.impact, "auditor", "Follow a memory to its outputs"),
        Route("GET", "/memories/{memory}/lineage", graph.lineage, "auditor", "Fetch a memory's lineage"),
        Route("GET", "/runs/{run}/why-not/{memory}", why_not.why_not, "auditor", "Explain a missing memory"),
        Route("GET", "/runs/{first}/compare/{second}", compare.compare, "auditor", "Compare two runs"),
        Route("POST", "/rehearsals", why_not.rehearse, "auditor", "Try a recall, unlogged", reads=True),
        Route("POST", "/outputs/{output}/replay", removal_tests.material, "reviewer", "Begin a removal test"),
        Route("POST", "/outputs/{output}/tests", removal_tests.keep, "reviewer", "Store a removal test",
              spread="test"),
    ],
    "Erasure": [
        Route("GET", "/subjects", subject_list.listing, "auditor", "List subjects", BY_ID),
        Route("POST", "/subjects/profile", subject_list.profile, "auditor", "Sum up a subject",
              local=("record",), reads=True),
        Route("POST", "/erasures/preview", job.preview, "auditor", "Preview an erasure",
              local=("scan",), reads=True, slow=True),
        Route("POST", "/erasures", job.erase, "admin", "Erase, for good", local=("scan",), slow=True),
        Route("GET", "/erasures/progress", progress.of, "auditor", "Follow your own preview or erasure"),
        Route("GET", "/receipts", receipts.listing, "auditor", "List receipts", BY_ID),
        Route("GET", "/receipts/{receipt}", receipts.by_id, "auditor", "Fetch a receipt"),
        Route("GET", "/requests", requests.listing, "auditor", "List open erasure requests"),
        Route("POST", "/requests", requests.receive, "admin", "Record an erasure request", spread="request"),
        Route("POST", "/requests/{request}/withdraw", requests.withdraw, "admin", "Withdraw a request"),
        Route("GET", "/holds", holds.listing, "auditor", "List legal holds"),
        Route("POST", "/holds", holds.place, "admin", "Place a legal hold"),
        Route("POST", "/holds/{hold}/release", holds.release, "admin", "End a legal hold"),
        Route("POST", "/aliases", subjects.add_alias, "admin", "Give a subject another id"),
        Route("POST", "/aliases/remove", subjects.remove_alias, "admin", "Take an alias from a subject"),
        Route("POST", "/subjects/merge/preview", subject_merging.preview, "auditor",
              "Preview merging two subjects", reads=True, slow=True),
        Route("POST", "/subjects/merge", subject_merging.merge, "admin", "Merge two subjects, for good",
              slow=True),
        Route("POST", "/do-not-remember", opt_outs.set_do_not_remember, "admin",
              "Stop remembering a subject"),
        Route("POST", "/exports", streaming.chunks, "admin", "Export a subject or everything", slow=True),
    ],
    "Audit": [
        Route("GET", "/events", trail.events, "auditor", "List events", BY_SEQ),
        Route("GET", "/events/{seq}/proof", proofs.inclusion, "auditor", "Prove that an event is in the log"),
        Route("GET", "/log/leaves", trail.leaves, "auditor", "Fetch the log as it is hashed", slow=True),
        Route("GET", "/log/checkpoint", trail.checkpoint, "auditor", "Fetch a checkpoint", named="note"),
        Route("GET", "/log/key", trail.public_key, None, "Fetch the public key", named="key"),
        Route("POST", "/log/verify", verify.verify, "auditor", "Verify the store", reads=True, slow=True),
        Route("GET", "/report", signing.report, "auditor", "Sign an audit report", named="html", slow=True),
    ],
    "Access": [
        Route("GET", "/whoami", credentials.whoami, None, "Name the caller"),
        Route("GET", "/tokens", credentials.listing, "admin", "List tokens", BY_ID),
        Route("POST", "/tokens", credentials.create, "admin", "Create a token"),
        Route("POST", "/tokens/{token}/revoke", credentials.revoke, "admin", "Revoke a token"),
    ],
    "Notifications": [
        Route("GET", "/channels", channels.listing, "admin", "List channels"),
        Route("POST", "/channels", channels.add, "admin", "Add a channel"),
        Route("POST", "/channels/{channel}/test", channels.send_test, "admin", "Send a test", slow=True),
        Route("POST", "/channels/{channel}/remove", channels.remove, "admin", "Remove a channel"),
    ],
}
# fmt: on

ROUTES = {route.operation: route for section in SECTIONS.values() for route in section}
