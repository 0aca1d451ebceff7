"""The fixed words of the model."""

from typing import Literal, get_args

Layer = Literal["session", "task", "long_term", "external"]
State = Literal["pending", "active", "rejected", "quarantined", "superseded", "expired", "erased"]
ScopeLabel = Literal["user", "project", "agent", "task", "conversation"]
Role = Literal["user", "assistant", "system", "tool"]
ActorKind = Literal["person", "agent", "import", "policy", "system"]
Access = Literal["agent", "auditor", "reviewer", "admin"]
TargetKind = Literal["subject", "memory", "version", "run", "retention", "project"]
ErasureCause = Literal["request", "retention"]
StepKind = Literal["message", "tool_call", "recall", "write", "output"]
Kind = Literal["preference", "fact", "decision", "lesson", "procedure"]
Sensitivity = Literal["normal", "personal", "sensitive"]
EvidenceSource = Literal["user", "staff", "tool", "web"]
Report = Literal["wrong", "confirmed"]

# The first seven are raised by a proposal's own words, the next four by comparing it with other memories, the
# next two by checking it against files, then one by an import, and the last by a model's merge.
FlagKind = Literal[
    "secret",
    "personal",
    "instruction",
    "untrusted",
    "unsupported",
    "one_off",
    "wide_scope",
    "conflict",
    "duplicate",
    "echo",
    "rejected_before",
    "outdated",
    "broken_link",
    "overtaken",
    "reworded",
]

Decision = Literal[
    "pending",
    "approved",
    "rejected",
    "unreviewed",  # a note, which needs no review
    "replaced",  # by a newer proposal, while it waited
    "merged",  # into another memory, or narrowed into one
    "lapsed",  # it waited longer than the policy allows
    "withdrawn",  # it was erased while it waited, or its conversation took it back
    "undone",  # a reviewer wrote it, and took that back
]

# How a step used a version. "loaded" is its line in an index file; "read" is the file itself.
# A "draft" is a pending version that was read back by the conversation which wrote it.
Shown = Literal["returned", "placed", "expanded", "loaded", "read", "draft", "cited"]
Withheld = Literal["pending", "expired", "quarantined", "overridden", "over_budget", "below_limit"]
UseKind = Shown | Withheld | Literal["wrote"]

# Which run was given a memory, as seen from the run that it reached. The most direct comes first.
Route = Literal["same_run", "child_run", "earlier_turn", "parent_run"]

ModelTask = Literal["extract", "check"]
# The first four are the endpoint's, whatever it is asked. The last two may be the fault of one text.
ModelFailure = Literal["unreachable", "slow", "busy", "refused", "rejected", "nonsense"]

LAYERS: tuple[Layer, ...] = get_args(Layer)
STATES: tuple[State, ...] = get_args(State)
SCOPE_LABELS: tuple[ScopeLabel, ...] = get_args(ScopeLabel)
ROLES: tuple[Role, ...] = get_args(Role)
ACCESS_ROLES: tuple[Access, ...] = get_args(Access)
KINDS: tuple[Kind, ...] = get_args(Kind)
SENSITIVITIES: tuple[Sensitivity, ...] = get_args(Sensitivity)
EVIDENCE_SOURCES: tuple[EvidenceSource, ...] = get_args(EvidenceSource)
REPORTS: tuple[Report, ...] = get_args(Report)
ROUTES: tuple[Route, ...] = get_args(Route)
MODEL_TASKS: tuple[ModelTask, ...] = get_args(ModelTask)
SHOWN: tuple[Shown, ...] = get_args(Shown)
WITHHELD: tuple[Withheld, ...] = get_args(Withheld)

GRAVE_FLAGS: tuple[FlagKind, ...] = ("secret", "instruction")
REPEAT_FLAGS: tuple[FlagKind, ...] = ("duplicate", "echo")  # a merge is the answer to these
CHECKED_FLAGS: tuple[FlagKind, ...] = ("outdated", "broken_link")
NOTE_LAYERS: tuple[Layer, ...] = ("session", "task")
REVIEWED_LAYERS: tuple[Layer, ...] = ("long_term", "external")  # a write to these waits for review

Part = Literal["title", "section", "description", "index"]
"""What an imported memory has besides its text. "index" is its line in Claude Code's MEMORY.md."""
PARTS: tuple[Part, ...] = get_args(Part)

Aspect = Literal[Part, "metadata"]
"""What a version can change, or be flagged for, besides its text and evidence."""

FlagField = Literal["text", "evidence", Aspect]

TAGS = ("agent_id", "run_id", "actor_id", "role", "attributed_to", "expiration_date")
"""The details that mem0 files a memory under. Like metadata, they outlast an edit and can be filtered by."""
