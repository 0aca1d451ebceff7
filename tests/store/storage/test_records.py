"""What follows from a record's model, with no list of fields kept anywhere else."""

import io
import json
from dataclasses import dataclass, field, fields, replace
from hashlib import sha256
from typing import Annotated, Literal

import pytest

from memdesk import Desk
from memdesk_store.core.canonical import canonical
from memdesk_store.core.views import Flag, Span, VersionRef
from memdesk_store.storage.record_fields import (
    Content,
    NotContent,
    Opaque,
    RepeatsContent,
    content_fields,
    from_stored,
    texts_in,
    to_stored,
    with_texts,
)
from memdesk_store.storage.records import MODELS, EventNote, MemoryContent, Origin, RecordKind, Statement
from tests.support import ALICE, BOB, propose, remember

STATED = {
    "text": "Likes oolong in the afternoon",
    "evidence": "Oolong, at three",
    "evidence_from": "user",
    "kind": "preference",
    "owner": "tea team",
    "sensitivity": "personal",
    "confidence": 0.75,
    "metadata": {"shop": {"id": 7, "teas": ["oolong"]}},
}


@dataclass(frozen=True)
class Sample:
    marked: Content = "marked"
    unmarked: str | None = "unmarked"
    listed: list[str] = field(default_factory=lambda: ["listed"])
    mapped: Annotated[dict[str, str], NotContent("id")] = field(
        default_factory=lambda: {"id": "p1", "kind": "mapped"}
    )
    nested: Origin | None = Origin(format="csv", root="root", path="path")  # noqa: RUF009
    opaque: Opaque | None = "opaque"
    fixed: Literal["fixed"] = "fixed"
    repeated: Annotated[list[str], RepeatsContent()] | None = field(default_factory=lambda: ["path"])


def test_every_string_is_content_unless_its_type_says_otherwise():
    assert list(texts_in(Sample())) == ["marked", "unmarked", "listed", "mapped", "root", "path"]
    assert with_texts(Sample(), str.upper) == Sample(
        marked="MARKED",
        unmarked="UNMARKED",
        listed=["LISTED"],
        mapped={"id": "p1", "kind": "MAPPED"},
        nested=Origin(format="csv", root="ROOT", path="PATH"),
        repeated=None,
    )


def test_a_record_is_stored_as_plain_json_and_read_back_the_same():
    flag = Flag("conflict", "Contradicts it.", Span(0, 5), other=VersionRef("m1", 2))
    content = MemoryContent("Likes tea", flags=[flag], source=Origin(format="csv", root="a", path="a/b"))
    stored = to_stored(content)
    assert (stored["flags"][0]["span"], "evidence" in stored) == ({"start": 0, "end": 5}, False)
    assert from_stored(MemoryContent, stored) == content


@pytest.mark.parametrize(
    ("record_id", "kind"),
    [
        ("m4k9x@2", RecordKind.VERSION),
        ("n17", RecordKind.NOTE),
        ("p4k9x.0af3", RecordKind.SUBJECT_NAME),
        ("x4k9x", RecordKind.REQUEST),
        ("x4k9x.draft", RecordKind.RECEIPT),
        ("t.flags12.m4k9x@2", RecordKind.FLAGS),
        ("t.vector-minilm-3.m4k9x@2", RecordKind.EMBEDDING),
        ("d0af3", RecordKind.ACTOR_NAME),
    ],
)
def test_an_id_tells_its_kind(record_id, kind):
    assert RecordKind.of(record_id) is kind


def test_every_kind_has_a_model():
    assert set(MODELS) == set(RecordKind)


def sealed(store, memory):
    with store.reading("default") as tx:
        return tx.read(MemoryContent, memory.ref)


def test_export_import_and_a_narrowed_copy_carry_every_field_of_a_statement(desk, store, tmp_path):
    assert STATED.keys() == {each.name for each in fields(Statement)}, "Give the new field a value above."
    stated = MemoryContent(**STATED)
    first = propose(desk, **STATED)
    narrowed = desk.approve(first.ref, scope=["agent"])
    assert (narrowed.id != first.id, sealed(store, narrowed).as_content()) == (True, stated)

    desk.export(exported := io.StringIO())
    (file := tmp_path / "export.jsonl").write_text(exported.getvalue(), encoding="utf-8")
    with Desk(tmp_path / "other") as other:
        other.import_(file)
        assert sealed(other._call.caller.store, narrowed).as_content() == stated


def test_a_subjects_export_has_every_field_and_another_agent_is_told_none_of_the_content(desk):
    memory = remember(desk, **STATED, key="drink")
    desk.export(exported := io.StringIO(), subject=ALICE)
    [held] = json.loads(exported.getvalue())["memories"]
    assert held["attributes"] | {
        "text": held["text"],
        "evidence": held["versions"][0]["evidence"],
    } == STATED | {"key": "drink"}
    with desk.run("ticket-2", subject=ALICE) as run:
        told = run.report(memory.id, "confirmed")
    assert [name for name in content_fields(MemoryContent) if getattr(told, name, None)] == []


@pytest.mark.parametrize("name", ["text", "evidence", "owner", "key"])
def test_an_erasure_finds_and_redacts_a_name_in_any_field(desk, store, name):
    remember(desk, "Likes tea")
    bobs = remember(desk, **{"text": "Likes jazz", "subject": BOB, name: f"Ask {ALICE}"})
    before = sealed(store, bobs)
    desk.erase(subject=ALICE, decisions={bobs.id: "redact"})
    assert replace(sealed(store, bobs), flags=None) == replace(before, flags=None, **{name: "Ask [redacted]"})


def test_a_proposal_has_the_fingerprint_that_the_first_release_gave_it(desk, store):
    propose(desk, "Likes tea", idempotency_key="first")
    said = dict.fromkeys(
        ["evidence", "evidence_from", "key", "kind", "owner", "sensitivity", "confidence"]
    ) | {"text": "Likes tea"}
    [event] = desk.log(action="memory.proposed")
    with store.reading("default") as tx:
        note = tx.read(EventNote, f"n{event.seq}")
    assert note.request == sha256(canonical(["long_term", ALICE, said, None])).hexdigest()
