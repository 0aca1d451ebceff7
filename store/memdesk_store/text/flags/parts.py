"""The flags on an imported memory's title, section, description and index line."""

from memdesk_store.core.views import Flag
from memdesk_store.core.vocabulary import FlagKind, Part
from memdesk_store.text.flags.examine import FlagFinder
from memdesk_store.text.flags.instructions import planted
from memdesk_store.text.flags.patterns import Passage
from memdesk_store.text.flags.personal import identifier
from memdesk_store.text.flags.secrets import secret

_FINDERS: dict[FlagKind, FlagFinder] = {"secret": secret, "personal": identifier, "instruction": planted}


def examine_part(name: Part, value: str) -> list[Flag]:
    """Return the flags that a part raises. Its tool may load it even where it does not load the text."""
    passage = Passage(value)
    return [Flag(kind, *found, field=name) for kind, find in _FINDERS.items() if (found := find(passage))]
