"""Finding what provenance cannot: records that name the subject, or repeat words that are being erased."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from memdesk_store.core.ids import Ref
from memdesk_store.privacy.erasure import conversations, ownership, paraphrases, scanning
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.conversations import Conversation
from memdesk_store.privacy.erasure.views import MentionReason
from memdesk_store.storage.db.tables import SealedRow, StepRow, VersionRow
from memdesk_store.storage.records import MemoryContent, RecordKind, StepContent
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import Found, MentionMatcher, Phrase, excerpt
from memdesk_store.tracing.impact import outputs_after

# A receipt is signed, the log names its actors, and past decisions rest on each policy and token.
# A channel that lost its record would fall silent unnoticed.
_UNCHANGEABLE = (
    RecordKind.RECEIPT,
    RecordKind.ACTOR_NAME,
    RecordKind.POLICY,
    RecordKind.TOKEN,
    RecordKind.CHANNEL,
)
_PARAPHRASE_SHOWN = 240  # characters
_MOST_NAMED = 5
_UNSEARCHED = "These damaged records could not be searched. They stay, and a backup may have them whole"
_UNSOUGHT = "These versions are damaged, so quotations of them could not be searched for, and may remain"


@dataclass(frozen=True)
class Finder:
    """Finds the words that count in one record. A redaction removes exactly these."""

    matcher: MentionMatcher
    short_phrases: bool = False  # whether a few words are a quotation here
    ignored: Collection[Phrase] = ()
    paraphrases: Collection[str] = ()  # passages of this record

    def counts(self, found: Found) -> bool:
        return (found.is_telling or self.short_phrases) and found.phrase not in self.ignored

    def __call__(self, text: str) -> list[Found]:
        reworded = (found for passage in self.paraphrases for found in re.finditer(re.escape(passage), text))
        return [
            *filter(self.counts, self.matcher.find(text)),
            *(Found(*each.span(), None) for each in reworded),
        ]


@dataclass
class Candidate:
    """A mention that waits for its decision. That on a memory covers several records, its versions."""

    id: str
    kind: str
    reason: MentionReason
    excerpt: str
    quoted_from: str  # the record that the reason and the excerpt are of
    group: Conversation
    records: dict[str, Finder]
    redactable: bool
    erasable: bool
    # It is a step of the same person's, or of nobody's, that quotes the target. It needs no decision.
    goes_with_target: bool = False


@dataclass
class Findings:
    candidates: dict[str, Candidate] = field(default_factory=dict)  # by id
    import_roots: set[str] = field(default_factory=set)
    flags: list[str] = field(default_factory=list)  # whose reasons have the words; they need no decision
    warnings: list[str] = field(default_factory=list)  # where the search fell short
    # Strangers' versions that have the words, but are no mentions.
    alike: list[str] = field(default_factory=list)
    damaged: set[str] = field(default_factory=set)  # records that could not be searched

    def add(self, new: Candidate) -> None:
        """What was found first stands, so that no decision changes how another mention is redacted."""
        known = self.candidates.setdefault(new.id, new)
        if new.quoted_from not in known.records and _telling(new) > _telling(known):
            known.reason, known.excerpt, known.quoted_from = new.reason, new.excerpt, new.quoted_from
        known.records |= {
            record: finder for record, finder in new.records.items() if record not in known.records
        }
        known.redactable |= new.redactable


def _telling(candidate: Candidate) -> tuple[bool, int]:
    """Of a memory's versions, one with words to lose is shown before one without, and then the newest."""
    return candidate.reason != "written_in_run", Ref.parse(candidate.quoted_from).version or 0


def search(cascade: Cascade, matcher: MentionMatcher, quoted: Collection[str]) -> Findings:
    """Search every record outside the cascade. `quoted` are the versions whose words `matcher` looks for."""
    tx = cascade.tx
    nothing = scanning.Scan({}, set(), set())
    hits, roots, damaged = scanning.scan(tx, matcher, leaving_out=cascade.content) if matcher else nothing
    flags = [record for record in hits if RecordKind.of(record) is RecordKind.FLAGS]
    findings = Findings(import_roots=roots, flags=flags, damaged=damaged)
    hits = {record: finds for record, finds in hits.items() if record not in flags}
    _add_with_words(findings, cascade, matcher, quoted, hits)
    for candidate in _linked(cascade, matcher):
        findings.add(candidate)
    return findings


def add_paraphrases(cascade: Cascade, findings: Findings) -> None:
    """Add the records that a local embedder, if set, takes for paraphrases of the cascade's versions."""
    found = paraphrases.search(cascade, listed=findings.candidates)
    findings.warnings += found.warnings
    for record, passages in found.by_record.items():
        # A short text is compared as a whole too. If one of its sentences is enough, the rest can stay.
        least = [each for each in passages if not any(part != each and part in each for part in passages)]
        finder = Finder(MentionMatcher(), paraphrases=least)
        shown = excerpt(least[0], context=_PARAPHRASE_SHOWN)
        findings.add(_candidate(cascade.tx, record, "paraphrases", shown, finder, redactable=True))


def warnings(cascade: Cascade, findings: Findings) -> list[str]:
    """Return what a person should know of the search, once nothing more is to be taken or listed."""
    staying = dict.fromkeys(Ref.parse(each).id for each in findings.alike if each not in cascade.content)
    if not (alike := [memory for memory in staying if memory not in findings.candidates]):
        return findings.warnings
    said = "Memories about other people have the same words. They count as theirs, and stay"
    return [*findings.warnings, f"{said}: {_first_few(alike)}."]


def on_damage(cascade: Cascade, findings: Findings) -> list[str]:
    """Return what a preview and its receipt say of damaged records, once nothing more is to be taken."""
    unsearched = sorted(findings.damaged.difference(cascade.content))
    unsought = [version for version in cascade.ids(RecordKind.VERSION) if cascade.content[version] is None]
    return [
        f"{words}: {_first_few(ids)}."
        for words, ids in ((_UNSEARCHED, unsearched), (_UNSOUGHT, unsought))
        if ids
    ]


def _first_few(ids: list[str]) -> str:
    more = f" and {len(ids) - _MOST_NAMED:,} more" if len(ids) > _MOST_NAMED else ""
    return ", ".join(ids[:_MOST_NAMED]) + more


def _add_with_words(
    findings: Findings,
    cascade: Cascade,
    matcher: MentionMatcher,
    quoted: Collection[str],
    hits: scanning.Hits,
) -> None:
    tx, linked = cascade.tx, {*cascade.linked_runs(), *cascade.ids(RecordKind.RUN)}
    own = (version for version in quoted if version not in cascade.derived and cascade.quotable(version))
    about = {ownership.of(tx, version).subject for version in own} | ({cascade.subject} - {None})

    def is_linked(record: str) -> bool:
        """Whether its run wrote or was given one of the erased versions."""
        is_version = RecordKind.of(record) is RecordKind.VERSION
        return (tx.get(VersionRow, record).run if is_version else ownership.of(tx, record).run) in linked

    def is_strangers(record: str) -> bool:
        return ownership.of(tx, record).subject not in (None, *about) and not is_linked(record)

    # Two customers may both prefer window seats. What is on record about one is no quotation of the other.
    shared = {
        found.phrase
        for record, finds in hits.items()
        if None not in about and RecordKind.of(record) is RecordKind.VERSION and is_strangers(record)
        for _, found in finds
        if found.phrase and not found.is_code
    }
    for record, finds in hits.items():
        subject = ownership.of(tx, record).subject
        is_close = is_linked(record) or (subject is not None and subject in about)
        finder = Finder(matcher, is_close, shared if is_strangers(record) else ())
        counted = sorted(
            (pair for pair in finds if finder.counts(pair[1])), key=lambda pair: bool(pair[1].phrase)
        )
        if not counted:
            if RecordKind.of(record) is RecordKind.VERSION and any(found.is_telling for _, found in finds):
                findings.alike.append(record)
            continue
        text, first = counted[0]
        reason: MentionReason = "quotes" if first.phrase else "names_subject"
        candidate = _candidate(
            tx, record, reason, excerpt(text, first.start, first.end), finder, redactable=True
        )
        is_own = subject in about or (subject is None and is_linked(record))
        quotes = any(found.phrase for _, found in counted)
        candidate.goes_with_target = RecordKind.of(record) is RecordKind.STEP and is_own and quotes
        findings.add(candidate)


def _linked(cascade: Cascade, matcher: MentionMatcher) -> Iterator[Candidate]:
    """What may hold the erased data in other words: later outputs, and what an erased run wrote."""
    tx, finder = cascade.tx, Finder(matcher)
    later = [
        each for each in outputs_after(tx, cascade.ids(RecordKind.VERSION)) if each not in cascade.content
    ]
    tx.preload(SealedRow, later)
    for output in later:
        if isinstance(step := ownership.read(tx, tx.get(SealedRow, output)), StepContent) and step.text:
            yield _candidate(tx, output, "was_shown", excerpt(step.text), finder, redactable=False)
    written = {row.id: row.memory for row in tx.having_any(VersionRow, "run", cascade.ids(RecordKind.RUN))}
    surviving = cascade.surviving_versions(written.values())
    bound = cascade.labels_in_scope([version.id for version in surviving])  # a later version keeps the scope
    for version in surviving:
        content, is_bound = ownership.read(tx, version), bool(bound[version.id])
        if isinstance(content, MemoryContent) and (version.id in written or is_bound):
            redactable = is_bound or bool(version.id in written and content.evidence)
            yield _candidate(
                tx, version.id, "written_in_run", excerpt(content.text), finder, redactable=redactable
            )


def _candidate(
    tx: ReadTransaction, record: str, reason: MentionReason, shown: str, finder: Finder, *, redactable: bool
) -> Candidate:
    kind = RecordKind.of(record)
    key, name = record, kind.name.lower()
    if kind is RecordKind.VERSION:
        key, name = Ref.parse(record).id, "memory"
    elif kind is RecordKind.STEP:
        name = tx.get(StepRow, record).kind
    erasable = kind not in _UNCHANGEABLE
    redactable &= erasable and kind is not RecordKind.IMPORT_ROOT  # sync could not follow half a path
    return Candidate(
        key, name, reason, shown, record, conversations.of(tx, record), {record: finder}, redactable, erasable
    )
