"""Settling what an erasure does with each record: erase it, redact it or keep it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

from memdesk_store.core import inputs
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import InputError
from memdesk_store.core.ids import Ref
from memdesk_store.core.views import Target
from memdesk_store.core.vocabulary import Cause
from memdesk_store.memory import subjects
from memdesk_store.memory.mappers import memory_views
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import mentions, ownership
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.mentions import Candidate
from memdesk_store.privacy.erasure.views import Count, Mention, Preview, Residue, Verdict
from memdesk_store.recall import indexes
from memdesk_store.storage.db.tables import HoldRow, MemoryRow, SealedRow, StepRow
from memdesk_store.storage.records import EventNote, MemoryContent, RecordKind
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import MentionMatcher

Decisions = Mapping[str, str]
"""A mention's id, or "all" for the rest, to "erase", "redact" or "keep: REASON"."""

KINDS = {
    "memory": "memories",
    "version": "versions",
    "evidence": "evidence",
    "run": "runs",
    "message": "messages",
    "tool_call": "tool_calls",
    "recall": "queries",
    "output": "outputs",
    "review_note": "review_notes",
    "embedding": "embeddings",
    "snapshot": "index_snapshots",
    "name": "names",
    "other": "other_records",
}
_VERDICTS: tuple[Verdict, ...] = ("erase", "redact", "keep")


@dataclass(frozen=True)
class Plan:
    target: Target
    cascade: Cascade
    matcher: MentionMatcher
    erase: list[str]
    held: dict[str, HoldRow]
    mentions: list[Candidate]
    import_roots: set[str]

    @property
    def cause(self) -> Cause:
        """A request cascades and suppresses. Retention does neither."""
        return "retention" if self.target.kind == "retention" else "request"

    @property
    def redact(self) -> list[str]:
        chosen = (candidate for candidate in self.mentions if candidate.mention.decision == "redact")
        return [record for candidate in chosen for record in candidate.records]

    @property
    def confirm(self) -> str:
        decided = sorted((c.mention.id, c.mention.decision or "") for c in self.mentions)
        return sha256(canonical([sorted(self.erase), sorted(self.held), decided])).hexdigest()[:16]

    def counts(self) -> dict[str, Count]:
        found, remaining = (
            _tally(self.cascade, list(self.cascade.content)),
            _tally(self.cascade, list(self.held)),
        )
        snapshots = set(snapshots_with(self.cascade.tx, [*self.cascade.content, *self.redact]))
        kept = (
            snapshots.difference(snapshots_with(self.cascade.tx, [*self.erase, *self.redact]))
            if self.held
            else ()
        )
        found["snapshot"], remaining["snapshot"] = len(snapshots), len(kept)
        return {
            name: Count(found[kind], found[kind] - remaining[kind], remaining[kind])
            for kind, name in KINDS.items()
        }

    def holds(self) -> list[HoldRow]:
        keeping = (*self.held.values(), *(candidate.hold for candidate in self.mentions))
        return list({hold.id: hold for hold in keeping if hold}.values())

    def preview(self, residue: Residue) -> Preview:
        tx = self.cascade.tx
        found = memory_views(
            tx, [version for version in self.cascade.ids(RecordKind.VERSION) if self.cascade.content[version]]
        )
        newest = {
            memory.id: memory
            for memory in sorted(found, key=lambda memory: (memory.created_at, memory.version))
        }
        return Preview(
            target=self.target,
            confirm=self.confirm,
            names=self.cascade.names(),
            lookalikes=subjects.lookalikes(tx, self.target.id) if self.cascade.subject else [],
            counts=self.counts(),
            versions_by_layer=dict(Counter(memory.layer for memory in found)),
            versions_by_state=dict(Counter(memory.state for memory in found)),
            memories=[memory for memory in newest.values() if memory.ref not in self.cascade.derived],
            derived=[memory for memory in newest.values() if memory.ref in self.cascade.derived],
            mentions=[candidate.mention for candidate in self.mentions],
            holds=[holds.view(tx, hold) for hold in self.holds()],
            residue=residue,
        )


def make_plan(tx: ReadTransaction, target: Target, decisions: Decisions) -> Plan:
    verdicts = {key: _parse(key, text) for key, text in decisions.items()}
    active = {hold.target: hold for hold in holds.active(tx)}
    cascade = Cascade.of(tx, target)
    listed: dict[str, Candidate] = {}
    while True:  # erasing a memory that was mentioned can bring more quotations to light
        matcher = cascade.matcher()
        findings = mentions.search(cascade, matcher)
        cascade.add_steps(findings.quoting_steps)
        listed = {
            key: candidate for key, candidate in listed.items() if candidate.mention.decision == "erase"
        }
        fresh = [
            _decided(tx, c, verdicts, active) for key, c in findings.candidates.items() if key not in listed
        ]
        listed |= {candidate.mention.id: candidate for candidate in fresh}
        known = len(cascade.ids(RecordKind.VERSION)), len(cascade.ids(RecordKind.RUN))
        _take(cascade, [candidate.mention for candidate in fresh if candidate.mention.decision == "erase"])
        if known == (len(cascade.ids(RecordKind.VERSION)), len(cascade.ids(RecordKind.RUN))):
            break
    if unknown := sorted(verdicts.keys() - listed.keys() - {"all"} - _taken_ids(cascade)):
        raise InputError(f"{unknown[0]!r} is not one of the mentions in the preview.")
    redacted = (r for c in listed.values() if c.mention.decision == "redact" for r in c.records)
    cascade.add_records(attachment.id for attachment in tx.having_any(SealedRow, "attached_to", redacted))
    held = _held(cascade, active)
    erase = [record for record in cascade.content if record not in held]
    return Plan(target, cascade, matcher, erase, held, list(listed.values()), findings.import_roots)


def retention_plan(tx: ReadTransaction, due: Sequence[str]) -> Plan:
    """These memories or steps and nothing else: what was derived from them has a retention of its own."""
    cascade = Cascade(tx, "policy", cascades=False)
    cascade.add_memories(record for record in due if RecordKind.of(record) is RecordKind.VERSION)
    cascade.add_steps(record for record in due if RecordKind.of(record) is RecordKind.STEP)
    held = _held(cascade, {hold.target: hold for hold in holds.active(tx)})
    erase = [record for record in cascade.content if record not in held]
    return Plan(Target("retention", "policy"), cascade, MentionMatcher(), erase, held, [], set())


def snapshots_with(tx: ReadTransaction, record_ids: Iterable[str]) -> list[Path]:
    memories = {Ref.parse(record).id for record in record_ids if RecordKind.of(record) is RecordKind.VERSION}
    tx.preload(MemoryRow, memories)
    return indexes.snapshots_with(tx, (tx.get(MemoryRow, memory) for memory in memories))


def _parse(key: str, text: str) -> tuple[Verdict, str | None]:
    word, _, reason = inputs.name(text, "decision").partition(":")
    verdict = inputs.choice(word.strip(), "decision", _VERDICTS)
    if verdict == "keep" and not reason.strip():
        raise InputError(f"Keeping {key} needs a reason, as in 'keep: needed for an open invoice'.")
    return verdict, reason.strip() if verdict == "keep" else None


def _decided(
    tx: ReadTransaction,
    candidate: Candidate,
    verdicts: Mapping[str, tuple[Verdict, str | None]],
    active: Mapping[str, HoldRow],
) -> Candidate:
    mention = candidate.mention
    verdict, reason = verdicts.get(mention.id) or verdicts.get("all") or (None, None)
    if verdict == "redact" and (hold := _hold_on(tx, candidate.records[0], active)):
        kept = replace(mention, decision="keep", kept_because=f"Under legal hold {hold.id}.")
        return Candidate(kept, candidate.records, hold)
    if verdict == "redact" and not mention.redactable:
        if mention.id in verdicts:
            raise InputError(f"{mention.id} has no words that can be picked out. Erase it, or keep it.")
        verdict = None
    return Candidate(replace(mention, decision=verdict, kept_because=reason), candidate.records)


def _take(cascade: Cascade, chosen: list[Mention]) -> None:
    def ids(kind: RecordKind) -> list[str]:
        return [mention.id for mention in chosen if RecordKind.of(mention.id) is kind]

    cascade.add_memories(ids(RecordKind.VERSION))
    cascade.add_runs(ids(RecordKind.RUN))
    cascade.add_steps(ids(RecordKind.STEP))
    cascade.add_records(ids(RecordKind.NOTE))


def _taken_ids(cascade: Cascade) -> set[str]:
    return {record.partition("@")[0] for record in cascade.content}


def _hold_on(tx: ReadTransaction, record: str, active: Mapping[str, HoldRow]) -> HoldRow | None:
    if RecordKind.of(record) is RecordKind.HOLD:
        return active.get(tx.get(HoldRow, record).target)
    belongs = ownership.of(tx, record)
    return next(
        (active[key] for key in (belongs.subject, belongs.memory, belongs.run) if key and key in active), None
    )


def _held(cascade: Cascade, active: Mapping[str, HoldRow]) -> dict[str, HoldRow]:
    if not active:
        return {}
    held = {record: hold for record in cascade.content if (hold := _hold_on(cascade.tx, record, active))}
    for record, hold in held.items():
        if cascade.subject and ownership.of(cascade.tx, record).subject == cascade.subject:
            # Without the subject's names, nobody could find what the hold keeps, or erase it later.
            return dict.fromkeys(cascade.ids(RecordKind.SUBJECT_NAME), hold) | held
    return held


def _tally(cascade: Cascade, record_ids: list[str]) -> Counter[str]:
    memories = {Ref.parse(record).id for record in record_ids if RecordKind.of(record) is RecordKind.VERSION}
    kinds = Counter(kind for record in record_ids for kind in _kinds(cascade, record))
    return kinds + Counter(memory=len(cascade.wholly_taken(memories)))


def _kinds(cascade: Cascade, record: str) -> Iterator[str]:
    """What a record counts as, among `KINDS`. A version's evidence is counted apart."""
    content = cascade.content[record]
    match RecordKind.of(record):
        case RecordKind.VERSION:
            yield "version"
            yield from ["evidence"] if isinstance(content, MemoryContent) and content.evidence else []
        case RecordKind.RUN:
            yield "run"
        case RecordKind.STEP if (kind := cascade.tx.get(StepRow, record).kind) in KINDS:
            yield kind
        case RecordKind.NOTE if isinstance(content, EventNote) and content.reason:
            yield "review_note"
        case RecordKind.EMBEDDING:
            yield "embedding"
        case RecordKind.SUBJECT_NAME if record != cascade.subject:  # that is a second copy of the first name
            yield "name"
        case _:
            yield "other"
