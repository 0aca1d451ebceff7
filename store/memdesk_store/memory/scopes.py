"""Scopes: who may recall a memory.

A run may recall a memory when every label set on the memory equals the run's. A memory stores the
keyed hash of its labels, so a run's reach is the hashes of all subsets of its own labels.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import SCOPE_LABELS, Layer, ScopeLabel
from memdesk_store.storage.transaction import ReadTransaction

Labels = dict[ScopeLabel, str]
"""`user` holds the subject's internal id, so that aliases match."""

_DEFAULT: tuple[ScopeLabel, ...] = ("user", "project")
_ALWAYS: dict[Layer, ScopeLabel] = {"session": "conversation", "task": "task"}


def choose(
    offered: Mapping[ScopeLabel, str | None], layer: Layer, wanted: Sequence[str] | None = None
) -> Labels:
    """Which of a run's labels a new memory is bound to."""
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


def scope_id(tx: ReadTransaction, labels: Labels) -> str:
    return tx.lookup("scope", labels)


def visible_to(tx: ReadTransaction, labels: Mapping[ScopeLabel, str | None]) -> list[str]:
    given = [(label, value) for label, value in labels.items() if value]
    return [scope_id(tx, dict(some)) for size in range(len(given) + 1) for some in combinations(given, size)]
