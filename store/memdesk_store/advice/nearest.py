"""Choosing the few memories that the model compares a text with, and asking how the text stands to them."""

from collections.abc import Callable
from itertools import chain, compress, islice
from typing import NamedTuple

from sqlmodel import col

from memdesk_store.advice.questions import CONTRADICTS, POSSIBLE, REPEATS
from memdesk_store.advice.sitting import Sitting
from memdesk_store.core.ids import version_id
from memdesk_store.core.vocabulary import REVIEWED_LAYERS
from memdesk_store.memory import disclosures, scopes, versions
from memdesk_store.memory.policy.coverage import MOST_CHARACTERS
from memdesk_store.memory.policy.current import in_force
from memdesk_store.recall import matching
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent

_CANDIDATES = 50


class Neighbour(NamedTuple):
    """A version that may repeat or contradict a text."""

    version: str
    text: str


def nearest(
    sitting: Sitting,
    labels: scopes.Labels,
    text: str,
    *,
    counts: Callable[[MemoryRow], bool] = lambda _: True,
    waiting_too: bool = False,
) -> list[Neighbour]:
    """Return the active memories that a recall of the text ranks first, among those that `counts`.

    A contradiction need share no word with its victim. So the newest of the text's own scope fill the places
    that are left, and wider scopes get only one place while that has more to offer.
    """
    caller, query = sitting.caller, text[:MOST_CHARACTERS]
    with caller.store.reading(caller.tenant) as tx:
        labels = scopes.current(tx, labels)
        own, visible = scopes.scope_id(tx, labels), scopes.visible_to(tx, labels)
    found = matching.with_models(caller, visible, query, _CANDIDATES)
    with caller.store.reading(caller.tenant) as tx:
        newest = tx.where(
            MemoryRow, MemoryRow.scope == own, order=[col(MemoryRow.updated_seq).desc()], limit=_CANDIDATES
        )
        ranked = sorted(found.approved + (found.waiting if waiting_too else []), key=lambda m: -m.score)
        candidates = chain(
            (match.version for match in ranked[:_CANDIDATES]),
            (version_id(memory.id, memory.current) for memory in newest),
        )
        near, wider = list[Neighbour](), list[Neighbour]()
        for version in (tx.get(VersionRow, ref) for ref in dict.fromkeys(candidates)):
            memory, content = tx.get(MemoryRow, version.memory), tx.read(MemoryContent, version.id)
            state = versions.state_of(tx, memory, version)
            is_in_use = state == "active" or (waiting_too and state == "pending")
            is_comparable = memory.layer in REVIEWED_LAYERS and memory.scope in visible and counts(memory)
            if is_in_use and is_comparable and content and not content.retraction:
                (near if memory.scope == own else wider).append(Neighbour(version.id, content.text))
        places = in_force(tx).model.compare_with
        first = max(places - 1, 1)
        in_order = *near[:first], *wider[:1], *near[first:], *wider[1:]
        chosen = list(islice((n for n in in_order if not disclosures.is_withheld(tx, n.version)), places))
        sitting.note_read(tx, (neighbour.version for neighbour in chosen))
        return chosen


def contradicted(sitting: Sitting, text: str, near: list[Neighbour]) -> list[Neighbour]:
    """Return the neighbours that the model finds a text to contradict, also when it is asked another way.

    False alarms add up over the neighbours, and a small model's two answers are seldom wrong together.
    """
    suspects = list(compress(near, sitting.answers([(CONTRADICTS, text, other.text) for other in near])))
    answers = sitting.answers([(POSSIBLE, text, other.text) for other in suspects])
    return [other for other, is_possible in zip(suspects, answers, strict=True) if not is_possible]


def repeats_nearest(sitting: Sitting, text: str, near: list[Neighbour], opposed: list[Neighbour]) -> bool:
    """Return whether the model finds that a text repeats its first neighbour, unless that is `opposed`.

    A repeat is dropped or merged, which would lose a text that in truth contradicts.
    """
    return any(sitting.answers([(REPEATS, text, other.text) for other in near[:1] if other not in opposed]))
