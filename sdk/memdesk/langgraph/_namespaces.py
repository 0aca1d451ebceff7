"""Whom a namespace is about, and which layer it is in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langgraph.store.base import InvalidNamespaceError

from memdesk_store.connectors.entries.visibility import ENTRY_LAYERS, EntryLayer
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

_SUBJECT, _ANY = "{subject}", "*"


class Place(NamedTuple):
    subject: str | None
    layer: EntryLayer


class _Pattern(NamedTuple):
    labels: list[str]
    layer: EntryLayer

    def agrees(self, namespace: Sequence[str]) -> bool:
        """As far as both go."""
        return all(own in (_SUBJECT, _ANY, label) for own, label in zip(self.labels, namespace, strict=False))

    def place(self, namespace: Sequence[str]) -> Place:
        subject = dict(zip(self.labels, namespace, strict=False)).get(_SUBJECT)
        return Place(subject and subject.replace("%2E", "."), self.layer)  # LangGraph allows no dot


class Namespaces:
    def __init__(self, layers: Mapping[str, EntryLayer]) -> None:
        if not (isinstance(layers, Mapping) and layers):
            raise InputError(
                'Give the namespaces with their layers, as in {"memories/{subject}": "long_term"}.'
            )
        self._patterns = [
            _Pattern(_labels(written), inputs.choice(layer, "layer", ENTRY_LAYERS))
            for written, layer in layers.items()
        ]

    def place(self, namespace: Sequence[str]) -> Place:
        for pattern in self._patterns:
            if len(namespace) >= len(pattern.labels) and pattern.agrees(namespace):
                return pattern.place(namespace)
        known = ", ".join("/".join(pattern.labels) for pattern in self._patterns)
        raise InvalidNamespaceError(
            f"The namespace {tuple(namespace)} fits none of this store's patterns ({known}). Add one for it, "
            "so that Memdesk knows whom it is about."
        )

    def places_below(self, prefix: Sequence[str]) -> list[Place]:
        """Where the namespaces that begin like this can be. A prefix may stop short of the subject."""
        found = []
        for pattern in self._patterns:
            if pattern.agrees(prefix):
                found.append(pattern.place(prefix))
                if len(prefix) >= len(pattern.labels):
                    break
        return found


def _labels(written: str) -> list[str]:
    labels = inputs.name(written, "namespace pattern").strip("/").split("/")
    plain = [label for label in labels if label != _SUBJECT]
    if len(labels) - len(plain) > 1 or not all(label and set(label).isdisjoint(".{}") for label in plain):
        raise InputError(
            f"The pattern {written!r} must be labels, * and at most one {_SUBJECT}, joined by /."
        )
    return labels
