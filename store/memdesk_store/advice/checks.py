"""Having the model read a version against its evidence and its nearest memories.

The model only says Yes or No. A reason in its own words could quote a memory that is erased later, or carry a
planted order to the reviewer, so each flag's reason is one of ours.
"""

from collections.abc import Iterator
from typing import NamedTuple

from memdesk_store.advice import questions
from memdesk_store.advice.nearest import Neighbour, contradicted, nearest, repeats_nearest
from memdesk_store.advice.sitting import Asked, Sitting
from memdesk_store.core.errors import ConflictError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Flag
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.memory import apply_policy, disclosures, filters, screening
from memdesk_store.memory.mappers import version_ref
from memdesk_store.memory.policy import coverage
from memdesk_store.storage import model_queue
from memdesk_store.storage.db.tables import MemoryRow, VersionRow
from memdesk_store.storage.records import MemoryContent
from memdesk_store.storage.transaction import ReadTransaction


class _Doubt(NamedTuple):
    asked: Asked
    raised_by: bool  # the answer that raises the flag
    flag: Flag


def check(sitting: Sitting, version_id: str) -> None:
    """Give a version the model's flags, and let a rule that waited for them decide."""
    with sitting.caller.store.reading(sitting.caller.tenant) as tx:
        version, content = tx.get(VersionRow, version_id), tx.read(MemoryContent, version_id)
        memory, position = tx.get(MemoryRow, version.memory), tx.position()
        is_pending = version.number == memory.pending
        is_wanted = not version.checked and version.decision in ("pending", "approved", "rejected")
        is_wanted = is_wanted and not disclosures.is_withheld(tx, version_id)
        sitting.note_read(tx, [version_id] if content and is_wanted else [])
        sitting.links = {"subject": memory.subject}
    own = {memory.id, *(Ref.parse(source).id for source in (content and content.absorbs) or ())}

    def counts(other: MemoryRow) -> bool:
        """What is decided already is read as its reviewer met it: beside the memories that are older."""
        return other.id not in own and (is_pending or other.created_seq < memory.created_seq)

    flags = []
    if content and is_wanted and not content.retraction:
        near = nearest(sitting, content.scope, content.text, counts=counts)
        flags = [*_raised(sitting, list(_of_its_own(content, memory))), *_beside(sitting, content.text, near)]
    with sitting.concluding(content.scope if content and version.awaited_by else None) as writing:
        model_queue.remove(writing, version_id)
        if content and is_wanted:
            version = writing.get(VersionRow, version_id)
            if version.awaited_by and _has_gained_memories(writing, memory, position):
                raise ConflictError("A memory was approved meanwhile, which the model has not seen.")
            raised = {(flag.kind, flag.other) for flag in flags}
            from_extraction = (flag for flag in screening.flags_of(writing, version) if flag.by_model)
            flags += (flag for flag in from_extraction if (flag.kind, flag.other) not in raised)
            apply_policy.after_check(writing, version, flags)


def _raised(sitting: Sitting, doubts: list[_Doubt]) -> list[Flag]:
    answers = sitting.answers([doubt.asked for doubt in doubts])
    return [doubt.flag for doubt, answer in zip(doubts, answers, strict=True) if answer == doubt.raised_by]


def _of_its_own(content: MemoryContent, memory: MemoryRow) -> Iterator[_Doubt]:
    text, evidence = content.text, content.evidence
    yield _Doubt(
        (questions.ORDERS, text, ""),
        True,
        _flag("instruction", "The model reads it as an order in disguise."),
    )
    for name, extra in coverage.extras(content).items():
        reason = f"The model reads its {name} as an order in disguise."
        yield _Doubt((questions.ORDERS, extra, ""), True, _flag("instruction", reason))
    if evidence:
        reason = "The model finds that it does not follow from its evidence."
        yield _Doubt((questions.FOLLOWS, text, evidence), False, _flag("unsupported", reason))
    if evidence and memory.subject and content.evidence_from == "user":
        reason = "The model finds that its evidence says this of someone else."
        yield _Doubt((questions.ABOUT_ANOTHER, text, evidence), True, _flag("unsupported", reason))
    if memory.layer == "long_term" and not memory.expires_at:
        reason = "The model finds that it will not stay true."
        yield _Doubt((questions.PASSING, text, evidence or text), True, _flag("one_off", reason))


def _beside(sitting: Sitting, text: str, near: list[Neighbour]) -> Iterator[Flag]:
    opposed = contradicted(sitting, text, near)
    for other in opposed:
        yield _flag("conflict", "The model finds that it contradicts an active memory.", other)
    if repeats_nearest(sitting, text, near, opposed):
        yield _flag("duplicate", "The model finds that it repeats an active memory.", near[0])


def _flag(kind: FlagKind, reason: str, other: Neighbour | None = None) -> Flag:
    return Flag(kind, reason, other=version_ref(other.version) if other else None, by_model=True)


def _has_gained_memories(tx: ReadTransaction, memory: MemoryRow, position: int) -> bool:
    """Two servers may check two proposals at once, and a rule would approve each without the other."""
    since = MemoryRow.scope == memory.scope, MemoryRow.updated_seq > position, MemoryRow.id != memory.id
    return bool(tx.count(MemoryRow, *since, filters.in_state(tx, "active")))
