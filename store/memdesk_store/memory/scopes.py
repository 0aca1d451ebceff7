"""Scopes: who may recall a memory.

A scope is a set of labels, such as a user and a project. A run may recall a memory when every label of the
memory's scope equals the run's. A memory stores the keyed hash of its scope, so a run can see the hashes of
all subsets of its own labels. The hash of a scope with a user depends on that subject's key.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import SCOPE_LABELS, Layer, ScopeLabel
from memdesk_store.memory import moves, subjects
from memdesk_store.storage.db.tables import MemoryColumns
from memdesk_store.storage.transaction import ReadTransaction

Labels = dict[ScopeLabel, str]
"""`user` holds the subject's internal id, so that aliases match."""

ERASED = ""
"""What an erased memory stores in place of its scope's hash."""

_DEFAULT: tuple[ScopeLabel, ...] = ("user", "project")
_ALWAYS: dict[Layer, ScopeLabel] = {"session": "conversation", "task": "task"}


def choose(
    offered: Mapping[ScopeLabel, str | None], layer: Layer, wanted: Sequence[str] | None = None
) -> Labels:
    """Return the scope of a new memory: the `wanted` labels of its run, by default its user and project.

    A note is always bound to its conversation or task too.
    """
    if wanted is None:
        labels = [label for label in _DEFAULT if offered.get(label)]
    else:
        labels = [inputs.choice(label, "scope", SCOPE_LABELS) for label in inputs.several(wanted)]
    if layer in _ALWAYS:
        labels.append(_ALWAYS[layer])
    chosen: Labels = {}
    for label in labels:
        if not (value := offered.get(label)):
            missing = "no subject" if label == "user" else f"no {label}"
            raise InputError(f"The memory cannot be bound to its {label}, because it has {missing}.")
        chosen[label] = value
    return chosen


def for_tags(offered: Mapping[ScopeLabel, str | None], tags: Mapping[str, str]) -> list[str] | None:
    """Return the `wanted` labels for a memory that has mem0's tags.

    Without a user it is bound to its agent or else its conversation, and never to everyone.
    """
    if offered.get("user") or not tags:
        return None
    return [
        "agent" if "agent_id" in tags else "conversation",
        *(["project"] if offered.get("project") else []),
    ]


def current(tx: ReadTransaction, labels: Labels) -> Labels:
    """Return a sealed scope as it applies now: its user may have been merged into another subject."""
    return labels | {"user": subjects.current(tx, labels["user"])} if "user" in labels else labels


def scope_id(tx: ReadTransaction, labels: Labels) -> str:
    """Return the keyed hash that a memory stores for its scope."""
    return tx.lookup_for(labels.get("user"), "scope", labels)


def visible_to(tx: ReadTransaction, labels: Mapping[ScopeLabel, str | None]) -> list[str]:
    """Return the id of every scope that a run with these labels may recall from, its very own last.

    A project that was renamed keeps the memories from under its former names.
    """
    given = [(label, value) for label, value in labels.items() if value]
    former = moves.project_names(tx, project)[1:] if (project := labels.get("project")) else []
    key, known = (scope_id(tx, dict(given)), *former), tx.cache.hashes.visible
    if (visible := known.get(key)) is None:
        subsets = [dict(some) for size in range(len(given) + 1) for some in combinations(given, size)]
        renamed: list[Labels] = [
            {**some, "project": name} for name in former for some in subsets if "project" in some
        ]
        visible = known[key] = [scope_id(tx, some) for some in (*subsets[:-1], *renamed, subsets[-1])]
    return visible.copy()


def are_alike(memory: MemoryColumns, other: MemoryColumns) -> bool:
    """Return whether two memories have the same layer, subject and scope, so that one can stand for both."""
    return (memory.layer, memory.subject, memory.scope) == (other.layer, other.subject, other.scope)
