"""Whom a namespace is about, and which layer it is in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langgraph.store.base import InvalidNamespaceError

from memdesk_store.connectors.entries.visibility import ENTRY_LAYERS, EntryLayer
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

_SUBJECT, _ANY = "{subject}", "*"


class Placement(NamedTuple):
    """Where a namespace's entries are kept: about which subject, if any, and in which layer."""

    subject: str | None
    layer: EntryLayer


class _Pattern(NamedTuple):
    labels: list[str]
    layer: EntryLayer

    def matches(self, namespace: Sequence[str]) -> bool:
        """Whether the labels match, up to the length of the shorter of the two."""
        return all(own in (_SUBJECT, _ANY, label) for own, label in zip(self.labels, namespace, strict=False))

    def resolve(self, namespace: Sequence[str]) -> Placement:
        subject = dict(zip(self.labels, namespace, strict=False)).get(_SUBJECT)
        return Placement(subject and subject.replace("%2E", "."), self.layer)  # a label cannot hold a dot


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

    def resolve(self, namespace: Sequence[str]) -> Placement:
        for pattern in self._patterns:
            if len(namespace) >= len(pattern.labels) and pattern.matches(namespace):
                return pattern.resolve(namespace)
        known = ", ".join("/".join(pattern.labels) for pattern in self._patterns)
        raise InvalidNamespaceError(
            f"The namespace {tuple(namespace)} fits none of this store's patterns ({known}). Add one for it, "
            "so that Memdesk knows whom it is about."
        )

    def resolve_below(self, prefix: Sequence[str]) -> list[Placement]:
        """The possible placements of namespaces with this prefix, which may end before the subject."""
        found = []
        for pattern in self._patterns:
            if pattern.matches(prefix):
                found.append(pattern.resolve(prefix))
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
