"""Finding what provenance cannot: records that name the subject or repeat the erased words."""

from dataclasses import dataclass, field
from typing import Literal

from memdesk_store import subjects
from memdesk_store.db.tables import HoldRow, VersionRow
from memdesk_store.erasure import records, scanning
from memdesk_store.erasure.reach import Reach
from memdesk_store.erasure.records import Place
from memdesk_store.erasure.views import Mention
from memdesk_store.keys.sealing import Content
from memdesk_store.provenance.impact import outputs_after
from memdesk_store.text.needles import Found, Needles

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
    place: Place
    found: list[tuple[str, Found]]


def search(reach: Reach, needles: Needles) -> Findings:
    found, roots = scanning.scan(reach.tx, needles, leaving_out=reach.content)
    findings = Findings(import_roots=roots)
    hits = [_Hit(record, records.place_of(reach.tx, record), finds) for record, finds in found.items()]
    _sort_hits(reach, hits, findings)
    _add_linked(reach, findings)
    return findings


def redacted(reach: Reach, needles: Needles, record_id: str) -> Content:
    content = records.with_texts(reach.tx.unseal(record_id) or {}, needles.redact)
    content.pop("locator", None)  # it repeats the source's path and ids
    if "flags" in content:  # their spans are those of the old text
        content["flags"] = [flag | {"span": None} for flag in content["flags"]]
    if records.kind_of(record_id) == "version" and reach.tx.get(VersionRow, record_id).run in reach.content:
        content.pop("evidence", None)  # the erased run's own words
    return content


def _sort_hits(reach: Reach, hits: list[_Hit], findings: Findings) -> None:
    linked = reach.linked_runs()
    about = {records.place_of(reach.tx, version).subject for version in reach.ids("version")}

    def is_someone_elses(place: Place) -> bool:
        return place.subject is not None and place.subject not in about and place.run not in linked

    # Two customers may both prefer window seats. What is on record about one is no quotation of the other.
    common = {
        found.phrase
        for hit in hits
        if hit.place.kind == "version" and is_someone_elses(hit.place) and None not in about
        for _, found in hit.found
    }
    for hit in hits:
        is_close = hit.place.run in linked or (hit.place.subject is not None and hit.place.subject in about)
        is_foreign = is_someone_elses(hit.place)
        named = [(text, found) for text, found in hit.found if found.phrase is None]
        quoted = [
            (text, found)
            for text, found in hit.found
            if found.phrase and (is_close or found.is_telling) and not (is_foreign and found.phrase in common)
        ]
        if quoted and records.kind_of(hit.record) == "step" and not is_foreign:
            findings.quoting_steps.append(hit.record)
        elif named or quoted:
            text, found = (named or quoted)[0]
            reason: Reason = "names_subject" if named else "quotes"
            _list(
                reach, findings, hit.record, reason, _excerpt(text, found.start, found.end), redactable=True
            )


def _add_linked(reach: Reach, findings: Findings) -> None:
    tx, taken = reach.tx, {*reach.content, *findings.quoting_steps}
    for output in outputs_after(tx, reach.ids("version")):
        if output.id not in taken and output.text:
            _list(
                reach, findings, output.id, "was_shown", _excerpt(output.text, 0, _CONTEXT), redactable=False
            )
    for version in tx.having_any(VersionRow, "run", reach.ids("run")):
        if version.id not in taken and (content := tx.unseal(version.id)):
            excerpt = _excerpt(content["text"], 0, _CONTEXT)
            _list(reach, findings, version.id, "written_in_run", excerpt, redactable="evidence" in content)


def _list(
    reach: Reach, findings: Findings, record: str, reason: Reason, excerpt: str, *, redactable: bool
) -> None:
    place = records.place_of(reach.tx, record)
    key, kind = (str(place.memory), "memory") if place.kind == "version" else (record, place.kind)
    subject = subjects.display_name(reach.tx, place.subject)
    mention = Mention(key, kind, reason, excerpt, subject, place.run, redactable, None, None)
    candidate = findings.candidates.setdefault(key, Candidate(mention, []))
    if record not in candidate.records:
        candidate.records.append(record)


def _excerpt(text: str, start: int, end: int) -> str:
    start, end = max(0, start - _CONTEXT), end + _CONTEXT
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
