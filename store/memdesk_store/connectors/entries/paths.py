"""Joining a namespace and a key into a memory's one readable key, such as `users/alice: profile`."""

import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

from memdesk_store.core import inputs

_BEFORE_KEY = ": "


def join(namespace: Sequence[str], key: str) -> str:
    """Return the memory key for a namespace and a key."""
    path = of_namespace(namespace) + _BEFORE_KEY + inputs.text(key, "key", may_be_blank=True)
    return inputs.name(path, "namespace with its key")


def of_namespace(namespace: Sequence[str]) -> str:
    """Return a namespace's labels joined by slashes, with any separator in them escaped."""
    labels = (inputs.name(label, "namespace's label") for label in inputs.several(namespace))
    return "/".join(re.sub(r"[%/]|:(?= )", lambda found: quote(found[0], safe=""), label) for label in labels)


def split(path: str) -> tuple[list[str], str]:
    """Return the namespace and the key: the reverse of `join`."""
    namespace, _, key = path.partition(_BEFORE_KEY)
    return [unquote(label) for label in namespace.split("/") if label], key
