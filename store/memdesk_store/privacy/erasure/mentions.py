"""Finding what provenance cannot: records that name the subject or repeat the erased words."""

from dataclasses import dataclass, field, replace
from typing import Literal

from memdesk_store.core.ids import Ref
from memdesk_store.memory import subjects
from memdesk_store.privacy.erasure import ownership, scanning
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.ownership import Ownership
from memdesk_store.privacy.erasure.views import Mention
from memdesk_store.storage.db.tables import HoldRow, StepRow, VersionRow
from memdesk_store.storage.record_fields import with_texts
from memdesk_store.storage.records import MemoryContent, Record, RecordKind
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import Found, MentionMatcher
from memdesk_store.tracing.impact import outputs_after

Reason = Literal["names_subject", "quotes", "was_shown", "written_in_run"]
_CONTEXT = 60


@dataclass
class Candidate:
    """A mention, with the records that it stands for: a memory is decided on as a whole."""

    mention: Mention
    records: list[str]
    hold: HoldRow | None = None  # which keeps it from being redacted


@dataclass
class Findings:
    quoting_steps: list[str] = field(default_factory=list)  # erased without asking
    candidates: dict[str, Candidate] = field(default_factory=dict)
    import_roots: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class _Hit:
    record: str
    belongs: Ownership
    found: list[tuple[str, Found]]


def search(cascade: Cascade, matcher: MentionMatcher) -> Findings:
    found, roots = scanning.scan(cascade.tx, matcher, leaving_out=cascade.content)
    findings = Findings(import_roots=roots)
    hits = [_Hit(record, ownership.of(cascade.tx, record), finds) for record, finds in found.items()]
    _sort_hits(cascade, hits, findings)
    _add_linked(cascade, findings)
    return findings


def redacted(cascade: Cascade, matcher: MentionMatcher, record_id: str) -> Record:
    """Return a record as it will read once the names and quotations in it are redacted."""
    content = with_texts(cascade.tx.require(Record, record_id), matcher.redact)
    if not isinstance(content, MemoryContent):
        return content
    was_written_in_erased_run = cascade.tx.get(VersionRow, record_id).run in cascade.content
    return replace(
        content,
        evidence=None if was_written_in_erased_run else content.evidence,  # it is that run's own words
        flags=content.flags and [replace(flag, span=None) for flag in content.flags],  # spans of the old text
    )


def _sort_hits(cascade: Cascade, hits: list[_Hit], findings: Findings) -> None:
    linked = cascade.linked_runs()
    about = {ownership.of(cascade.tx, version).subject for version in cascade.ids(RecordKind.VERSION)}

    def is_someone_elses(belongs: Ownership) -> bool:
        return belongs.subject is not None and belongs.subject not in about and belongs.run not in linked

    # Two customers may both prefer window seats. What is on record about one is no quotation of the other.
    common = {
        found.phrase
        for hit in hits
        if RecordKind.of(hit.record) is RecordKind.VERSION
        and is_someone_elses(hit.belongs)
        and None not in about
        for _, found in hit.found
    }
    for hit in hits:
        is_close = hit.belongs.run in linked or (
            hit.belongs.subject is not None and hit.belongs.subject in about
        )
        is_foreign = is_someone_elses(hit.belongs)
        named = [(text, found) for text, found in hit.found if found.phrase is None]
        quoted = [
            (text, found)
            for text, found in hit.found
            if found.phrase and (is_close or found.is_telling) and not (is_foreign and found.phrase in common)
        ]
        if quoted and RecordKind.of(hit.record) is RecordKind.STEP and not is_foreign:
            findings.quoting_steps.append(hit.record)
        elif named or quoted:
            text, found = (named or quoted)[0]
            reason: Reason = "names_subject" if named else "quotes"
            _list(
                cascade, findings, hit.record, reason, _excerpt(text, found.start, found.end), redactable=True
            )


def _add_linked(cascade: Cascade, findings: Findings) -> None:
    tx, taken = cascade.tx, {*cascade.content, *findings.quoting_steps}
    for output in outputs_after(tx, cascade.ids(RecordKind.VERSION)):
        if output.id not in taken and output.text:
            _list(
                cascade,
                findings,
                output.id,
                "was_shown",
                _excerpt(output.text, 0, _CONTEXT),
                redactable=False,
            )
    for version in tx.having_any(VersionRow, "run", cascade.ids(RecordKind.RUN)):
        if version.id not in taken and (content := tx.read(MemoryContent, version.id)):
            excerpt = _excerpt(content.text, 0, _CONTEXT)
            _list(cascade, findings, version.id, "written_in_run", excerpt, redactable=bool(content.evidence))


def _list(
    cascade: Cascade, findings: Findings, record: str, reason: Reason, excerpt: str, *, redactable: bool
) -> None:
    belongs = ownership.of(cascade.tx, record)
    key, kind = _decided_as(cascade.tx, record)
    subject = subjects.display_name(cascade.tx, belongs.subject)
    mention = Mention(key, kind, reason, excerpt, subject, belongs.run, redactable, None, None)
    candidate = findings.candidates.setdefault(key, Candidate(mention, []))
    if record not in candidate.records:
        candidate.records.append(record)


def _decided_as(tx: ReadTransaction, record: str) -> tuple[str, str]:
    """The id and the kind of the mention that a record is listed under."""
    match RecordKind.of(record):
        case RecordKind.VERSION:
            return Ref.parse(record).id, "memory"
        case RecordKind.STEP:
            return record, tx.get(StepRow, record).kind
        case kind:
            return record, kind.name.lower()


def _excerpt(text: str, start: int, end: int) -> str:
    start, end = max(0, start - _CONTEXT), end + _CONTEXT
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
