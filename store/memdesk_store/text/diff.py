"""The difference between two texts, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby
from operator import attrgetter

from memdesk_store.text.tokens import CJK
from memdesk_store.views import Change

_PIECE = re.compile(rf"[^\W{CJK}]+(?:['’][a-z]+)?|\s+|.", re.DOTALL)


def word_diff(old: str, new: str) -> list[Change]:
    """`same` and `removed` pieces spell `old`; `same` and `added` pieces spell `new`."""
    changes = (change for change in _changes(_PIECE.findall(old), _PIECE.findall(new)) if change.text)
    return [
        Change(kind, "".join(change.text for change in run))
        for kind, run in groupby(changes, attrgetter("kind"))
    ]


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    if len(old) * len(new) > 100_000:
        yield from (Change("removed", "".join(old)), Change("added", "".join(new)))
        return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        yield Change("same" if tag == "equal" else "removed", "".join(old[start:end]))
        if tag != "equal":
            yield Change("added", "".join(new[new_start:new_end]))
