"""The plan of an erasure: what happens to each record. A preview shows it, and an erasure does exactly it.

1. Follow provenance from the target: those records go.
2. Search all the others for mentions, and give each the decision that a person made on it.
3. A mention that is erased takes what derives from it, and its own words are searched for in turn. Nothing
   that this brings to light is changed without a decision of its own.
4. Leave out what a legal hold keeps.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256

from memdesk_store.core import inputs
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Target
from memdesk_store.core.vocabulary import ErasureCause
from memdesk_store.memory import subjects
from memdesk_store.memory.mappers import memory_views
from memdesk_store.privacy import holds
from memdesk_store.privacy.erasure import (
    counts,
    earlier,
    mentions,
    merges,
    ownership,
    progress,
    redaction,
    requests,
)
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.decisions import REDACTIONS, Decided, Decision, Decisions
from memdesk_store.privacy.erasure.held import Held
from memdesk_store.privacy.erasure.mentions import Candidate, Findings
from memdesk_store.privacy.erasure.views import Count, Mention, MentionGroup, Preview, Residue
from memdesk_store.storage.db.tables import HoldRow, SealedRow, VersionRow
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.records import Record, RecordKind, RequestContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import MentionMatcher

MOST_FURTHER_NAMES = 100


@dataclass(frozen=True)
class Outcome:
    """What will happen to one mention."""

    candidate: Candidate
    decision: Decision
    hold: HoldRow | None = None  # which keeps it, whatever was decided


@dataclass(frozen=True)
class Plan:
    target: Target
    cascade: Cascade
    held: dict[str, HoldRow]  # those of the cascade's records that stay
    matcher: MentionMatcher = field(default_factory=MentionMatcher)  # finds all that is erased
    also: Sequence[str] = ()
    mentions: Sequence[Outcome] = ()
    quoting: Sequence[Candidate] = ()
    rewritten: dict[str, Record] = field(default_factory=dict)  # the new content of the records that change
    import_roots: set[str] = field(default_factory=set)
    warnings: Sequence[str] = ()
    on_damage: Sequence[str] = ()  # warnings that the receipt repeats

    @property
    def cause(self) -> ErasureCause:
        """A request also takes what is derived, and keeps it out of imports. Retention does neither."""
        return "retention" if self.target.kind == "retention" else "request"

    @property
    def erase(self) -> list[str]:
        return [record for record in self.cascade.content if record not in self.held]

    @property
    def redact(self) -> list[str]:
        """The records that are sealed anew, under new keys."""
        return list(self.rewritten)

    @property
    def reopen(self) -> list[str]:
        """The other sources of the merged texts that are erased, which go back to the inbox."""
        return merges.survivors(self.cascade.tx, set(self.erase)) if self.cause == "request" else []

    @property
    def redacted_mentions(self) -> int:
        """How many records of mentions lose words. Other records in `redact` lose only a hash."""
        return sum(
            len(each.candidate.records) for each in self.mentions if each.decision.verdict in REDACTIONS
        )

    @property
    def confirm(self) -> str:
        """A digest of all that the plan does. It is derived from content, so it is never stored."""
        decided = sorted((each.candidate.id, each.decision.verdict or "") for each in self.mentions)
        rewritten = {record: to_stored(content) for record, content in self.rewritten.items()}
        whole = [sorted(self.erase), sorted(self.held), decided, rewritten, self.reopen]
        return sha256(canonical(whole)).hexdigest()[:16]

    def counts(self) -> dict[str, Count]:
        return counts.of(self.cascade, self.held, self.redact)

    def holds(self) -> list[HoldRow]:
        """Return the holds that keep something from this erasure."""
        keeping = (*self.held.values(), *(each.hold for each in self.mentions))
        return list({hold.id: hold for hold in keeping if hold}.values())

    def preview(self, residue: Residue) -> Preview:
        cascade, tx = self.cascade, self.cascade.tx
        versions = [version for version in cascade.ids(RecordKind.VERSION) if cascade.content[version]]
        ownership.pass_over_damage(tx, (row.run for row in tx.having_any(VersionRow, "id", versions)))
        found = memory_views(tx, versions)
        newest = {
            memory.id: memory for memory in sorted(found, key=lambda each: (each.created_at, each.version))
        }
        waiting = requests.open_for(tx, cascade.subject)
        return Preview(
            target=self.target,
            confirm=self.confirm,
            names=cascade.names(),
            lookalikes=subjects.lookalikes(tx, self.target.id) if cascade.subject else [],
            counts=self.counts(),
            versions_by_layer=dict(sorted(Counter(memory.layer for memory in found).items())),
            versions_by_state=dict(sorted(Counter(memory.state for memory in found).items())),
            memories=[memory for memory in newest.values() if memory.ref not in cascade.derived],
            derived=[memory for memory in newest.values() if memory.ref in cascade.derived],
            quoting=[self._view(each, Decision("erase")) for each in self.quoting],
            mentions=[
                self._view(each.candidate, each.decision, each.hold)
                for each in progress.counting("wording", self.mentions, len(self.mentions))
            ],
            groups=self._groups(),
            holds=[holds.view(tx, hold) for hold in self.holds()],
            request=requests.view(tx, waiting) if waiting else None,
            residue=residue,
            lacks_further_names=not self.also and bool(earlier.with_further_names(tx, cascade.subject)),
            warnings=[*self.warnings, *self.on_damage],
            reopened=memory_views(tx, self.reopen),
        )

    def _view(self, candidate: Candidate, decision: Decision, hold: HoldRow | None = None) -> Mention:
        tx = self.cascade.tx
        belongs = ownership.of(tx, next(iter(candidate.records)))
        by_words, by_sentence = (
            redaction.of(self.cascade, candidate, sentences=sentences) if candidate.redactable else {}
            for sentences in (False, True)
        )
        return Mention(
            id=candidate.id,
            kind=candidate.kind,
            reason=candidate.reason,
            excerpt=candidate.excerpt,
            subject=subjects.display_name(tx, belongs.subject),
            run_id=belongs.run,
            group=candidate.group.id,
            erasable=candidate.erasable,
            redactable=candidate.redactable,
            after_redaction=redaction.shown(tx, candidate, by_words) if by_words else None,
            after_sentence_redaction=redaction.shown(tx, candidate, by_sentence) if by_sentence else None,
            decision=decision.verdict,
            kept_because=decision.kept_because,
            held_by=hold.id if hold else None,
            remark=redaction.remark(tx, candidate, by_words),
        )

    def _groups(self) -> list[MentionGroup]:
        groups: dict[str, MentionGroup] = {}
        for candidate in (each.candidate for each in self.mentions):
            key, label, subject = candidate.group
            if key not in groups:
                groups[key] = MentionGroup(key, label, subjects.display_name(self.cascade.tx, subject), [])
            groups[key].mentions.append(candidate.id)
        return list(groups.values())


def make_plan(tx: ReadTransaction, target: Target, decisions: Decisions, also: Sequence[str] = ()) -> Plan:
    """Plan the erasure of a target. `also` are further names or numbers to search for."""
    decided, also, held = Decided(decisions), _further_names(also), Held(tx)
    cascade = Cascade.of(tx, target)
    quoted = cascade.ids(RecordKind.VERSION)
    findings = mentions.search(cascade, cascade.matcher(quoted, [*cascade.names(), *also]), quoted)
    quoting = _take_quoting(cascade, findings, decided, held)
    mentions.add_paraphrases(cascade, findings)
    while True:
        outcomes = [_outcome(tx, candidate, decided, held) for candidate in findings.candidates.values()]
        known = set(cascade.content)
        _take_erased(cascade, outcomes)
        taken = [record for record in cascade.content if record not in known]
        quoted = [record for record in taken if RecordKind.of(record) is RecordKind.VERSION]
        if not (quoted or any(RecordKind.of(record) is RecordKind.RUN for record in taken)):
            break
        further = mentions.search(cascade, cascade.matcher(quoted), quoted)
        findings.damaged |= further.damaged
        for candidate in further.candidates.values():
            findings.add(candidate)

    listed = {key for each in outcomes for key in (each.candidate.id, each.candidate.group.id)}
    decided.check_all_apply(listed, taken={record.partition("@")[0] for record in cascade.content})
    rewritten = _rewritten(cascade, outcomes)
    cascade.add_records(attachment.id for attachment in tx.having_any(SealedRow, "attached_to", rewritten))
    cascade.add_records(findings.flags)
    matcher = cascade.matcher(cascade.ids(RecordKind.VERSION), [*cascade.names(), *also])
    kept = _kept_by_holds(cascade, held, [each.hold for each in outcomes if each.hold])
    return Plan(
        target,
        cascade,
        kept,
        matcher,
        also,
        outcomes,
        quoting,
        rewritten,
        findings.import_roots,
        mentions.warnings(cascade, findings) + ([] if kept else _on_held_mentions(cascade, outcomes)),
        mentions.on_damage(cascade, findings),
    )


def retention_plan(tx: ReadTransaction, due: Sequence[str]) -> Plan:
    """Plan to erase these memories or steps alone: what was derived from them has a retention of its own."""
    cascade = Cascade(tx, "policy", takes_derived=False)
    cascade.add_memories(record for record in due if RecordKind.of(record) is RecordKind.VERSION)
    cascade.add_steps(record for record in due if RecordKind.of(record) is RecordKind.STEP)
    return Plan(Target("retention", "policy"), cascade, _kept_by_holds(cascade, Held(tx), []))


def _further_names(given: Sequence[str]) -> list[str]:
    names = [inputs.name(name, "further name").strip() for name in inputs.several(given)]
    if len(names) > MOST_FURTHER_NAMES:
        raise InputError(f"That is {len(names):,} further names; the limit is {MOST_FURTHER_NAMES}.")
    if any(len(name) < 2 and name.isascii() for name in names):
        raise InputError("A further name needs two characters or more: one would be found everywhere.")
    return names


def _take_quoting(cascade: Cascade, findings: Findings, decided: Decided, held: Held) -> list[Candidate]:
    """Take the steps that go with the target. One with a hold or its own decision stays a mention."""
    quoting = [
        candidate
        for candidate in findings.candidates.values()
        if candidate.goes_with_target and not (decided.names(candidate.id) or held.by(candidate.id))
    ]
    for candidate in quoting:
        del findings.candidates[candidate.id]
    cascade.add_steps(candidate.id for candidate in quoting)
    return quoting


def _outcome(tx: ReadTransaction, candidate: Candidate, decided: Decided, held: Held) -> Outcome:
    decision, records = decided.on(candidate), list(candidate.records)
    if decision.verdict == "erase" and candidate.kind == "memory":
        records = [version.id for version in tx.having(VersionRow, "memory", candidate.id)]
    if hold := next(filter(None, map(held.by, records)), None):
        return Outcome(candidate, Decision("keep", f"Under legal hold {hold.id}."), hold)
    return Outcome(candidate, decision)


def _take_erased(cascade: Cascade, outcomes: list[Outcome]) -> None:
    """Take the mentions that are to be erased, and with them no mention that is not."""

    def chosen(*kinds: RecordKind) -> list[str]:
        erased = (each.candidate.id for each in outcomes if each.decision.verdict == "erase")
        return [key for key in erased if RecordKind.of(key) in kinds]

    cascade.spared |= {each.candidate.id for each in outcomes if each.decision.verdict != "erase"}
    cascade.add_memories(chosen(RecordKind.VERSION))
    cascade.add_runs(chosen(RecordKind.RUN))
    cascade.add_steps(chosen(RecordKind.STEP))
    cascade.add_records(chosen(RecordKind.NOTE, RecordKind.HOLD, RecordKind.IMPORT_ROOT))


def _rewritten(cascade: Cascade, outcomes: list[Outcome]) -> dict[str, Record]:
    tx, rewritten = cascade.tx, dict[str, Record]()
    for outcome in progress.counting("wording", outcomes, len(outcomes)):
        candidate, verdict = outcome.candidate, outcome.decision.verdict
        if verdict in REDACTIONS:
            rewritten |= redaction.of(cascade, candidate, sentences=verdict == "redact-sentence")
        elif verdict == "erase" and RecordKind.of(candidate.id) is RecordKind.REQUEST:
            # The request is someone else's, so it loses its words and stays open.
            request = tx.require(RequestContent, candidate.id)
            rewritten[candidate.id] = replace(request, reference=None, ground=None, authorised_by=None)
    hashes = redaction.without_fingerprints(tx, list(rewritten))
    return {note: content for note, content in hashes.items() if note not in cascade.content} | rewritten


def _kept_by_holds(cascade: Cascade, held: Held, on_mentions: list[HoldRow]) -> dict[str, HoldRow]:
    tx, subject = cascade.tx, cascade.subject
    kept = {record: hold for record in cascade.content if (hold := held.by(record))}
    if subject is None:
        return kept
    # Without the subject's names and key, nobody could read what a hold keeps, or finish the request later.
    waiting, slots = requests.open_for(tx, subject), subjects.key_slots(tx, subject)
    reasons = [
        hold
        for record, hold in kept.items()
        if waiting
        or tx.get(SealedRow, record).owner_slot in slots
        or ownership.of(tx, record).subject == subject
    ] + (on_mentions if waiting else [])
    needed = [*cascade.ids(RecordKind.SUBJECT_NAME), *([waiting.id] if waiting else [])]
    return dict.fromkeys(needed, reasons[0]) | kept if reasons else kept


def _on_held_mentions(cascade: Cascade, outcomes: list[Outcome]) -> list[str]:
    """The warning for an erasure that leaves nothing of its target, and so cannot be repeated."""
    if not any(each.hold for each in outcomes):
        return []
    warning = "A hold keeps mentions, and this erasure cannot be repeated for them when the hold ends."
    remedy = (
        "Open an erasure request first, and it can." if cascade.subject else "Erase them by their ids then."
    )
    return [f"{warning} {remedy}"]
