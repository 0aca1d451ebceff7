"""What records read like once a mention is redacted. The preview shows this, and the erasure seals it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from memdesk_store.core.display import in_a_list
from memdesk_store.core.ids import Ref, note_id
from memdesk_store.memory import browse
from memdesk_store.privacy.erasure import ownership
from memdesk_store.privacy.erasure.cascade import Cascade
from memdesk_store.privacy.erasure.mentions import Candidate, Finder
from memdesk_store.storage.db.tables import EventRow, MemoryRow, RunRow, SealedRow, StepRow, VersionRow
from memdesk_store.storage.record_fields import content_fields, texts_in, with_texts
from memdesk_store.storage.records import EventNote, MemoryContent, Record, RecordKind
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.text.mention_matcher import REDACTED, excerpt, redacted

_SHOWN_WHOLE, _CONTEXT = 1_000, 250  # characters
_MOST_NAMED = 5  # versions


def of(cascade: Cascade, candidate: Candidate, *, sentences: bool) -> dict[str, Record]:
    """Return each of a mention's records as it will be sealed, by its id."""
    return {
        record: _redacted(cascade, record, finder, sentences) for record, finder in candidate.records.items()
    }


def shown(tx: ReadTransaction, candidate: Candidate, records: dict[str, Record]) -> str:
    """Return the changed texts of the excerpt's record, one to a line, or else its main text."""
    content, before = records[candidate.quoted_from], set(texts_in(tx.require(Record, candidate.quoted_from)))
    # A redacted label would pass for a memory's text, so it is shown only if the mention is nowhere else.
    unscoped = replace(content, scope={}) if isinstance(content, MemoryContent) else content
    changed = [text for text in texts_in(unscoped) if text not in before]
    if not changed and candidate.reason != "written_in_run":
        changed = [text for text in texts_in(content) if text not in before]
    return "\n".join(dict.fromkeys(map(_shortened, changed or islice(texts_in(content), 1))))


def remark(tx: ReadTransaction, candidate: Candidate, records: dict[str, Record]) -> str | None:
    """Say which parts of a memory change and how it reads now, unless the excerpt shows as much."""
    if candidate.kind != "memory":
        return None
    changes = {version: _changed_fields(tx.require(Record, version), records[version]) for version in records}
    current = browse.shown(tx, tx.get(MemoryRow, candidate.id))
    said = []
    if any(changes.values()) and changes != {current: ("text",)}:
        said.append(f"A redaction changes {'; '.join(_places(changes))}.")
    is_text = candidate.reason == "written_in_run" or "text" in changes.get(current, ())
    content = ownership.read(tx, tx.get(SealedRow, current))
    if isinstance(content, MemoryContent) and not (is_text and candidate.quoted_from == current):
        said.append(f"The memory now reads: {excerpt(content.text)}")
    return " ".join(said) or None


def without_fingerprints(tx: ReadTransaction, record_ids: list[str]) -> dict[str, Record]:
    """Return the notes that hold a hash of these records' old words, as they are to be sealed without it.

    A write with an idempotency key leaves such a hash, which would confirm a guess at what was redacted.
    """
    seqs = [row.created_seq for model in (StepRow, RunRow) for row in tx.having_any(model, "id", record_ids)]
    written = set(record_ids)
    memories = {Ref.parse(record).id for record in written if RecordKind.of(record) is RecordKind.VERSION}
    events = tx.having_any(EventRow, "memory", memories)
    seqs += [event.seq for event in events if f"{event.memory}@{event.version}" in written]
    notes = {row.id: ownership.read(tx, row) for row in tx.having_any(SealedRow, "id", map(note_id, seqs))}
    return {
        key: replace(note, request=None)
        for key, note in notes.items()
        if isinstance(note, EventNote) and note.request
    }


def _redacted(cascade: Cascade, record: str, finder: Finder, sentences: bool) -> Record:
    tx = cascade.tx
    content = with_texts(
        tx.require(Record, record), lambda text: redacted(text, finder(text), sentences=sentences)
    )
    if isinstance(content, EventNote):
        return replace(content, request=None)
    if not isinstance(content, MemoryContent):
        return content
    flags = content.flags and [replace(flag, span=None) for flag in content.flags]  # spans of the old text
    is_the_runs = tx.get(VersionRow, record).run in cascade.content  # its evidence is then that run's words
    scope = content.scope | dict.fromkeys(cascade.labels_in_scope([record])[record], REDACTED)
    return replace(content, flags=flags, evidence=None if is_the_runs else content.evidence, scope=scope)


def _changed_fields(old: Record, new: Record) -> tuple[str, ...]:
    return tuple(name for name in content_fields(type(old)) if getattr(old, name) != getattr(new, name))


def _places(changes: dict[str, tuple[str, ...]]) -> Iterator[str]:
    """Such as "the text and evidence of versions 1 and 3"."""
    numbers: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for version in sorted(changes, key=lambda each: Ref.parse(each).version or 0):
        if changes[version]:
            numbers[changes[version]].append(version.partition("@")[2])
    for fields, some in numbers.items():
        named = f"versions {in_a_list(some)}" if len(some) > 1 else f"version {some[0]}"
        versions = named if len(some) <= _MOST_NAMED else f"{len(some):,} versions"
        yield f"the {in_a_list(fields)} of {versions}"


def _shortened(text: str) -> str:
    """A long text is cut down to the stretches around its redactions."""
    if len(text) <= _SHOWN_WHOLE:
        return text
    stretches: list[list[int]] = []
    for start, end in [found.span() for found in re.finditer(re.escape(REDACTED), text)] or [(0, 0)]:
        if stretches and start - stretches[-1][1] <= 2 * _CONTEXT:
            stretches[-1][1] = end
        else:
            stretches.append([start, end])
    return " ".join(excerpt(text, start, end, _CONTEXT) for start, end in stretches)
