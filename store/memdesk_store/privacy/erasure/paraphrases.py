"""With a local embedder: finding the memories and messages that say in other words what is being erased.

An embedding costs a hundred times as much as a search for words, so this looks first where a paraphrase is
likeliest, and stops at a limit.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from sqlmodel import col

from memdesk_store.core.ids import Ref
from memdesk_store.memory import sealed
from memdesk_store.privacy.erasure import ownership, progress
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.storage.db.tables import MemoryRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.records import MemoryContent, Record, RecordKind, StepContent
from memdesk_store.text.mention_matcher import is_small_talk
from memdesk_store.text.models import EMBEDDER, Embedder
from memdesk_store.text.paraphrases import ParaphraseFinder, names, passages

MOST_SOUGHT, MOST_COMPARED = 1_000, 3_000  # passages: of what is erased, and of other records
NEWEST = 2_000  # memories, and steps of each kind, that are read beside those close to the target

_SPEECH = ("message", "output")


@dataclass
class Paraphrases:
    """What the search found, and where it fell short."""

    by_record: dict[str, list[str]] = field(default_factory=dict)  # the passages, as they stand in it
    warnings: list[str] = field(default_factory=list)


class _Passage(NamedTuple):
    record: str
    text: str
    # For a stranger's record: the names that it shares with what is erased. Otherwise None.
    names: set[str] | None


def search(cascade: Cascade, listed: Container[str]) -> Paraphrases:
    """Search outside the cascade, except in the memories and steps that are `listed` already."""
    warnings: list[str] = []
    return EMBEDDER.attempt(partial(_search, cascade, listed), warnings) or Paraphrases(warnings=warnings)


def _search(cascade: Cascade, listed: Container[str], embedder: Embedder) -> Paraphrases:
    tx, found = cascade.tx, Paraphrases()
    erased = (
        text for version in cascade.ids(RecordKind.VERSION) for text in _texts(cascade.content[version])
    )
    named = {passage: names(text) for text in erased for passage in passages(text)}
    sought = list(named)[:MOST_SOUGHT]
    if not sought:
        return found
    records, has_older = _records(cascade, listed)
    compared = list(_passages(cascade, records, {name for passage in sought for name in named[passage]}))
    if has_older or len(named) > MOST_SOUGHT or len(compared) > MOST_COMPARED:
        found.warnings.append(
            "The search for paraphrases reached its limit, so it covered only the nearest and newest "
            "records. The search for names and quotations covered all."
        )
    del compared[MOST_COMPARED:]

    progress.report("comparing")
    finder = ParaphraseFinder(embedder, sought, tx.caches.passage_vectors.get(embedder.id, {}))
    for passage in progress.counting("comparing", compared, len(compared)):
        resembled = finder.resembled(passage.text)
        if any(passage.names is None or passage.names & named[other] for other in resembled):
            found.by_record.setdefault(passage.record, []).append(passage.text)
    tx.caches.passage_vectors = {embedder.id: finder.vectors}  # each decision brings another preview
    return found


def _records(cascade: Cascade, listed: Container[str]) -> tuple[list[str], bool]:
    """The records to read, the likeliest first, and whether older ones are left out."""
    tx, about = cascade.tx, _about(cascade)
    runs = cascade.linked_runs() | {run.id for run in tx.having_any(RunRow, "subject", about)}
    own = [memory.id for memory in tx.having_any(MemoryRow, "subject", about)]
    near = [version.id for version in tx.having_any(VersionRow, "memory", own)]
    near += sorted(version.id for version in tx.having_any(VersionRow, "run", runs))
    steps = sorted(tx.having_any(StepRow, "run", runs), key=lambda step: -step.created_seq)
    near += [step.id for step in steps if step.kind in _SPEECH]

    memories = tx.where(
        MemoryRow, MemoryRow.tenant == tx.tenant, order=[col(MemoryRow.created_seq).desc()], limit=NEWEST + 1
    )
    newest = [version for memory in memories[:NEWEST] for version in sealed.version_ids(memory)]
    has_older = len(memories) > NEWEST
    for kind in _SPEECH:
        order = col(StepRow.at).desc(), col(StepRow.created_seq).desc()
        steps = tx.where(
            StepRow, StepRow.tenant == tx.tenant, StepRow.kind == kind, order=order, limit=NEWEST + 1
        )
        newest += [step.id for step in steps[:NEWEST]]
        has_older |= len(steps) > NEWEST

    # What an erased version's memory says in its other versions is meant to stay.
    edited = {Ref.parse(version).id for version in cascade.ids(RecordKind.VERSION)}
    return [
        record
        for record in dict.fromkeys(near + newest)
        if record not in cascade.content
        and (key := record.partition("@")[0]) not in listed
        and key not in edited
    ], has_older


def _passages(cascade: Cascade, records: list[str], sought_names: set[str]) -> Iterator[_Passage]:
    """Two customers may both prefer window seats, so a stranger's words count only if they share a name."""
    tx, about, linked = cascade.tx, _about(cascade), cascade.linked_runs()
    tx.preload(SealedRow, records)
    tx.preload(VersionRow, (record for record in records if RecordKind.of(record) is RecordKind.VERSION))
    for record in records:
        texts = _texts(ownership.read(tx, tx.get(SealedRow, record)))
        subject, memory, run = ownership.of(tx, record)
        is_linked = (tx.get(VersionRow, record).run if memory else run) in linked
        is_close = None in about or subject is None or subject in about or is_linked
        for text in texts:
            shared = None if is_close else names(text) & sought_names
            if is_close or shared:
                yield from (_Passage(record, passage, shared) for passage in passages(text))


def _about(cascade: Cascade) -> set[str | None]:
    """The subjects of what is erased. None stands for a memory about nobody."""
    own = (version for version in cascade.ids(RecordKind.VERSION) if version not in cascade.derived)
    return {ownership.of(cascade.tx, version).subject for version in own}


def _texts(content: Record | None) -> list[str]:
    if isinstance(content, MemoryContent) and content.is_index:  # its lines are other memories'
        return []
    texts = [content.text] if isinstance(content, MemoryContent | StepContent) else []
    texts += [content.evidence] if isinstance(content, MemoryContent) else []
    return [text for text in texts if text and not is_small_talk(text)]
