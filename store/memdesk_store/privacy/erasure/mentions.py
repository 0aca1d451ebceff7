"""Finding what provenance cannot: records that name the subject or repeat the erased words."""

from dataclasses import dataclass, field
from typing import Literal

from memdesk_store.memory import subjects
from memdesk_store.privacy.erasure import ownership, scanning
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.ownership import Ownership
from memdesk_store.privacy.erasure.views import Mention
from memdesk_store.storage.db.tables import HoldRow, VersionRow
from memdesk_store.storage.keys.sealing import Content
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


def redacted(cascade: Cascade, matcher: MentionMatcher, record_id: str) -> Content:
    content = ownership.with_texts(cascade.tx.unseal(record_id) or {}, matcher.redact)
    content.pop("locator", None)  # it repeats the source's path and ids
    if "flags" in content:  # their spans are those of the old text
        content["flags"] = [flag | {"span": None} for flag in content["flags"]]
    if (
        ownership.kind_of(record_id) == "version"
        and cascade.tx.get(VersionRow, record_id).run in cascade.content
    ):
        content.pop("evidence", None)  # the erased run's own words
    return content


def _sort_hits(cascade: Cascade, hits: list[_Hit], findings: Findings) -> None:
    linked = cascade.linked_runs()
    about = {ownership.of(cascade.tx, version).subject for version in cascade.ids("version")}

    def is_someone_elses(belongs: Ownership) -> bool:
        return belongs.subject is not None and belongs.subject not in about and belongs.run not in linked

    # Two customers may both prefer window seats. What is on record about one is no quotation of the other.
    common = {
        found.phrase
        for hit in hits
        if hit.belongs.kind == "version" and is_someone_elses(hit.belongs) and None not in about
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
        if quoted and ownership.kind_of(hit.record) == "step" and not is_foreign:
            findings.quoting_steps.append(hit.record)
        elif named or quoted:
            text, found = (named or quoted)[0]
            reason: Reason = "names_subject" if named else "quotes"
            _list(
                cascade, findings, hit.record, reason, _excerpt(text, found.start, found.end), redactable=True
            )


def _add_linked(cascade: Cascade, findings: Findings) -> None:
    tx, taken = cascade.tx, {*cascade.content, *findings.quoting_steps}
    for output in outputs_after(tx, cascade.ids("version")):
        if output.id not in taken and output.text:
            _list(
                cascade,
                findings,
                output.id,
                "was_shown",
                _excerpt(output.text, 0, _CONTEXT),
                redactable=False,
            )
    for version in tx.having_any(VersionRow, "run", cascade.ids("run")):
        if version.id not in taken and (content := tx.unseal(version.id)):
            excerpt = _excerpt(content["text"], 0, _CONTEXT)
            _list(cascade, findings, version.id, "written_in_run", excerpt, redactable="evidence" in content)


def _list(
    cascade: Cascade, findings: Findings, record: str, reason: Reason, excerpt: str, *, redactable: bool
) -> None:
    belongs = ownership.of(cascade.tx, record)
    key, kind = (str(belongs.memory), "memory") if belongs.kind == "version" else (record, belongs.kind)
    subject = subjects.display_name(cascade.tx, belongs.subject)
    mention = Mention(key, kind, reason, excerpt, subject, belongs.run, redactable, None, None)
    candidate = findings.candidates.setdefault(key, Candidate(mention, []))
    if record not in candidate.records:
        candidate.records.append(record)


def _excerpt(text: str, start: int, end: int) -> str:
    start, end = max(0, start - _CONTEXT), end + _CONTEXT
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
