"""Whether a path names a subject. A file's name runs words together, so this is stricter than `Needles`."""

import re
from collections.abc import Iterable

from memdesk_store.text.needles import REDACTED, Needles

_SHORT = 5  # an id no longer than this turns up inside other words by chance


def without_names(path: str, names: Iterable[str]) -> str:
    """A short id goes where it stands as a word, and any other wherever it stands."""
    longest_first = sorted(names, key=len, reverse=True)
    anywhere = "|".join(re.escape(name) for name in longest_first if len(name) > _SHORT) or "(?!)"
    return re.sub(anywhere, REDACTED, Needles(longest_first).redact(path), flags=re.IGNORECASE)


def has_name(path: str, names: Iterable[str]) -> bool:
    return without_names(path, names) != path
