"""Finding the subject among a namespace's labels."""

import re
from collections.abc import Sequence
from itertools import pairwise

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

_SUBJECT = "{subject}"
_BEFORE_A_SUBJECT = ("user", "users", "actor", "actors")


def pattern(written: str) -> list[str]:
    labels = re.split("[./]", inputs.name(written, "namespace").strip("./ "))
    if labels.count(_SUBJECT) != 1:
        raise InputError(f"Mark the subject's place in the namespace once, as in memories.{_SUBJECT}")
    return labels


def subject_in(namespace: Sequence[str], written: str | None) -> str | None:
    """The subject's id in a namespace, as found by a pattern that matches the namespace's start.

    Without a pattern, only a label such as `users` shows a subject.
    """
    if written is None:
        return label_after(namespace, *_BEFORE_A_SUBJECT)
    labels = pattern(written)
    pairs = zip(labels, namespace, strict=False)
    fits = len(namespace) >= len(labels) and all(label in (_SUBJECT, "*", found) for label, found in pairs)
    return namespace[labels.index(_SUBJECT)] if fits else None


def label_after(namespace: Sequence[str], *markers: str) -> str | None:
    return next((label for before, label in pairwise(namespace) if before in markers), None)
