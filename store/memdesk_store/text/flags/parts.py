"""The flags on an imported memory's title, section, description and index line, and on metadata."""

from collections.abc import Iterator
from dataclasses import replace

from memdesk_store.core.views import Flag
from memdesk_store.core.vocabulary import Aspect, FlagKind
from memdesk_store.text.flags.examine import FlagFinder
from memdesk_store.text.flags.instructions import planted
from memdesk_store.text.flags.patterns import Passage
from memdesk_store.text.flags.personal import identifier
from memdesk_store.text.flags.secrets import secret

_FINDERS: dict[FlagKind, FlagFinder] = {"secret": secret, "personal": identifier, "instruction": planted}


def examine_part(name: Aspect, value: str) -> list[Flag]:
    """Return the flags that a part raises. Its tool may load it even where it does not load the text."""
    passage = Passage(value)
    return [Flag(kind, *found, field=name) for kind, find in _FINDERS.items() if (found := find(passage))]


def examine_metadata(metadata: object) -> list[Flag]:
    """Return the flags that metadata raises. An agent is given it with the text."""
    return [replace(flag, span=None) for flag in examine_part("metadata", spelt_out(metadata))]


def spelt_out(metadata: object) -> str:
    """Return metadata as lines of text."""
    return "\n".join(_lines(metadata))


def _lines(value: object, key: str = "") -> Iterator[str]:
    """Each value after its key, which is often all that marks it as a password."""
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from [name] if isinstance(inner, dict) else []
            yield from _lines(inner, name)
    elif isinstance(value, list) and value:
        yield from (line for inner in value for line in _lines(inner, key))
    else:
        yield f"{key}: {value}"
