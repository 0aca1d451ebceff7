"""A customer who is known by an e-mail address and by a CRM id, with records under each."""

import io
import json

import pytest

from memdesk import ConflictError, Desk, InputError, NotFoundError, RefusedError, Request
from memdesk_store.connectors.entries import reading, writing
from memdesk_store.memory import credentials, runs
from memdesk_store.storage.db import copies
from memdesk_store.storage.host.home import Home
from tests.support import (
    ALICE,
    BOB,
    everything,
    propose,
    readable_with_any_key,
    recalled,
    remember,
    write_jsonl,
)

CRM = "crm-1815"
either_name = pytest.mark.parametrize("name", [ALICE, CRM])


@pytest.fixture
def customer(desk):
    remember(desk, "Bob likes mint.", BOB, "ticket-0")
    return [
        remember(desk, "Likes oolong, marker.", ALICE, "ticket-1"),
        remember(desk, "Likes cycling, marker.", CRM, "ticket-2", key="sport", evidence="marker words"),
    ]


def copy_of_data(path):
    copies.copy(Home.locate().database, path)
    return path


@pytest.mark.contract
def test_a_preview_changes_nothing_and_the_merge_does_what_it_showed(desk, customer):
    before = desk.checkpoint()
    shown = desk.merge_subjects(ALICE, CRM, dry_run=True)
    assert (shown.names, shown.other.memories, shown.other.runs) == ([ALICE, CRM], 1, 1)
    assert desk.checkpoint() == before

    propose(desk, "Has a cat.", CRM)
    with pytest.raises(ConflictError, match="changed since the preview"):
        desk.merge_subjects(ALICE, CRM, confirm=shown.confirm)
    shown = desk.merge_subjects(ALICE, CRM, dry_run=True)
    assert desk.merge_subjects(ALICE, CRM, confirm=shown.confirm) == shown
    assert {(each.subject, each.memories, each.runs) for each in desk.subjects()} == {
        (ALICE, 3, 3),
        (BOB, 1, 1),
    }
    with pytest.raises(ConflictError, match="already one subject"):
        desk.merge_subjects(CRM, ALICE)
    with pytest.raises(NotFoundError):
        desk.merge_subjects(ALICE, "nobody")
    with pytest.raises(ConflictError, match="merge the subjects"):
        desk.alias(ALICE, BOB)


def test_everything_is_found_under_either_name(desk, customer):
    assert len(recalled(desk, "likes", CRM)) == len(desk.search("likes", subject=CRM)) == 1  # builds indexes
    assert len(desk.search("likes")) == 3
    desk.export(io.StringIO(), subject=CRM)
    events = {event.seq for name in (ALICE, CRM) for event in desk.log(subject=name)}
    desk.merge_subjects(ALICE, CRM)

    texts = {memory.text for memory in customer}
    for name in (ALICE, CRM):
        assert set(recalled(desk, "likes", name)) == texts
        assert {hit.text for hit in desk.search("likes", subject=name)} == texts
        assert events < {event.seq for event in desk.log(subject=name)}
        desk.export(file := io.StringIO(), subject=name)
        exported = json.loads(file.getvalue())
        assert ({m["text"] for m in exported["memories"]}, exported["aliases"]) == (texts, [CRM])
        assert exported["recipients"]["exports"]
    assert len(desk.search("likes")) == 3
    assert recalled(desk, "likes", BOB) == ["Bob likes mint."]
    assert desk.show(customer[1].id).scope == {"user": ALICE}
    desk.verify()


@either_name
def test_one_erasure_takes_the_records_of_both_from_every_copy(desk, customer, home, tmp_path, name):
    source = write_jsonl(tmp_path / "crm.jsonl", {"text": "Owns a marker pen.", "subject": CRM})
    desk.import_(source)
    remember(desk, "Likes marker rain.", "shop-7")
    before = copy_of_data(tmp_path / "before.db")
    desk.merge_subjects(CRM, "shop-7")
    desk.merge_subjects(ALICE, CRM)
    desk.edit(customer[1].id, "Likes rowing, marker.")
    after = copy_of_data(tmp_path / "after.db")

    receipt = desk.erase(subject=name)
    assert (receipt.status, receipt.counts["memories"]["erased"], receipt.counts["names"]["erased"]) == (
        "complete",
        4,
        3,
    )
    for copy in (before, after):
        left = readable_with_any_key(copy, home / "keys")
        assert "Bob likes mint" in left
        assert [word for word in ("marker", ALICE, CRM, "shop-7") if word in left] == []
    assert [each.subject for each in desk.subjects()] == [BOB]
    again = write_jsonl(
        tmp_path / "again.jsonl", *({"text": "A marker.", "subject": s} for s in (ALICE, CRM))
    )
    assert (desk.import_(source).suppressed, desk.import_(again).suppressed) == (1, 2)
    assert desk.receipts(subject=CRM) == desk.receipts(subject=ALICE) != []
    assert desk.log(subject=CRM) == desk.log(subject=ALICE)
    desk.verify()


@pytest.mark.parametrize("erased", ["before the restore", "after the restore"])
def test_a_backup_from_before_the_merge_does_not_part_them(tmp_path, home, erased):
    with Desk() as desk:
        remember(desk, "Likes marker tea.")
        remember(desk, "Likes marker rain.", CRM)
        desk.backup(tmp_path / "backup")
        desk.merge_subjects(ALICE, CRM)
        desk.hold(subject=CRM, reason="A dispute.")
        if erased == "before the restore":
            desk.release_hold(desk.holds()[0].id)
            desk.erase(subject=ALICE)
    Desk.restore(tmp_path / "backup")
    with Desk() as desk:
        if erased == "after the restore":
            assert len(recalled(desk, "likes", CRM)) == 2
            desk.release_hold(desk.holds()[0].id)
            desk.erase(subject=ALICE)
        assert desk.subjects() == []
        assert "marker" not in everything(desk)
        desk.verify()
    [backup] = (tmp_path / "backup").rglob("*.db")
    assert "marker" not in readable_with_any_key(backup, home / "keys")


def test_a_backup_that_lacks_the_kept_subject_is_merged_into_them_again(tmp_path):
    with Desk() as desk:
        remember(desk, "Likes rain.", CRM)
        desk.backup(tmp_path / "backup")
        remember(desk, "Likes tea.")
        desk.merge_subjects(ALICE, CRM)
    for _ in range(2):
        Desk.restore(tmp_path / "backup")
        with Desk() as desk:
            assert (recalled(desk, "likes"), desk.subject(CRM).subject) == (["Likes rain."], ALICE)


def test_a_run_that_is_under_way_goes_on_and_its_repeated_writes_are_stored_once(desk, customer):
    def deliver():
        run = desk.run("call", subject=CRM, idempotency_key="run")
        said = run.message("Hello", idempotency_key="message")
        return run, [run.id, said.id, run.note("Wants a window", idempotency_key="note").id]

    run, first = deliver()
    run.checkpoint({"step": 1})
    desk.merge_subjects(ALICE, CRM)
    assert deliver()[1] == first
    assert [hit.text for hit in run.recall("window")] == ["Wants a window"]
    assert desk.run("call", subject=ALICE).resume().state == {"step": 1}
    desk.approve(desk.promote(first[-1]).ref)
    assert recalled(desk, "window") == ["Wants a window"]


def test_an_earlier_proposal_is_reviewed_as_the_merged_subjects(desk, customer):
    waiting = propose(desk, "Likes oolong, marker.", CRM, "call")
    desk.merge_subjects(ALICE, CRM)
    desk.scan()
    assert [flag.kind for flag in desk.show(waiting.id).flags if flag.kind != "no_evidence"] == ["duplicate"]
    narrowed = desk.approve(waiting.ref, scope=["agent"])
    assert (narrowed.subject, len(recalled(desk, "oolong"))) == (ALICE, 2)


@either_name
def test_a_key_leads_to_one_memory_and_no_memory_is_lost(desk, customer, clock, name):
    def put(subject, value):
        change = writing.EntryChange(["notes"], "profile", {"tea": value}, layer="task")
        desk._call(writing.write, desk.run("task", subject=subject).id, [change])

    older = remember(desk, "Allergic to nuts.", ALICE, key="allergy")
    put(CRM, "green")
    clock.advance(minutes=1)
    newer = remember(desk, "Allergic to shellfish.", CRM, key="allergy")
    put(ALICE, "black")
    merged = desk.merge_subjects(ALICE, CRM)

    assert len(merged.unkeyed) == 2
    assert older.id in [memory.id for memory in merged.unkeyed]
    assert len(recalled(desk, "allergic", name)) == 2
    assert propose(desk, "Allergic to prawns.", name, key="allergy").ref == f"{newer.id}@2"
    assert propose(desk, "Likes rowing.", name, key="sport").ref == f"{customer[1].id}@2"
    [entry] = desk._call(reading.get, desk.run("task", subject=name).id, ["notes"], "profile", layer="task")
    assert entry.value == {"tea": "black"}


@either_name
def test_a_hold_and_do_not_remember_on_one_cover_both(desk, customer, name):
    hold = desk.hold(subject=name, reason="A dispute.")
    desk.do_not_remember(name)
    merged = desk.merge_subjects(ALICE, CRM)
    assert ([each.id for each in merged.holds], merged.do_not_remember) == ([hold.id], True)
    for each in (ALICE, CRM):
        with pytest.raises(RefusedError, match="do not remember"):
            propose(desk, "Has moved.", each)
    assert desk.erase(subject=CRM).counts["memories"]["remaining"] == 2
    assert desk.subject(CRM).aliases == [CRM]
    desk.release_hold(hold.id)
    assert desk.erase(subject=CRM).status == "complete"
    assert "marker" not in everything(desk)


def test_of_two_requests_the_more_urgent_stays_and_one_erasure_answers_it(desk, customer):
    later = desk.open_request(ALICE, Request(reference="letter-1", due="20d"))
    sooner = desk.open_request(CRM, Request(reference="letter-2", due="10d"))
    merged = desk.merge_subjects(ALICE, CRM)
    assert (merged.request.id, merged.closed_request.id) == (sooner.id, later.id)
    assert [(each.id, each.subject) for each in desk.requests()] == [(sooner.id, ALICE)]
    assert "letter-1" in desk.log(action="erasure.withdrawn")[0].reason
    assert desk.erase(subject=ALICE).request["reference"] == "letter-2"
    assert desk.requests() == []


@either_name
def test_a_token_for_one_name_serves_both_and_nobody_else(desk, store, customer, name):
    agent = credentials.authenticate(store, desk.create_token("bot", "agent", subjects=[name]).token)
    desk.merge_subjects(ALICE, CRM)
    assert all(runs.start(agent, runs.NewRun(subject=each)) for each in (ALICE, CRM))
    with pytest.raises(RefusedError, match="certain subjects"):
        runs.start(agent, runs.NewRun(subject=BOB))


@pytest.mark.contract
def test_a_removed_alias_leaves_its_records_and_can_be_added_again(desk, customer, home, tmp_path):
    desk.merge_subjects(ALICE, CRM)
    with pytest.raises(InputError, match="own id"):
        desk.unalias(CRM, ALICE)
    with pytest.raises(NotFoundError, match="not an alias"):
        desk.unalias(ALICE, BOB)
    assert desk.unalias(ALICE, CRM) == [ALICE]
    assert desk.alias(ALICE, CRM) == [ALICE, CRM]
    assert desk.unalias(CRM, CRM) == [ALICE]
    assert len(recalled(desk, "likes")) == 2

    copy = copy_of_data(tmp_path / "copy.db")
    remember(desk, "Likes chess.", CRM)
    assert recalled(desk, "likes", CRM) == ["Likes chess."]
    desk.erase(subject=ALICE)
    assert recalled(desk, "likes", CRM) == ["Likes chess."]
    assert CRM not in readable_with_any_key(copy, home / "keys")
    desk.verify()


def test_an_earlier_export_does_not_bring_a_removed_alias_back(desk, tmp_path):
    remember(desk, "Likes tea")
    desk.alias(ALICE, "someone-else@example.com")
    desk.export(tmp_path / "export.jsonl")
    desk.unalias(ALICE, "someone-else@example.com")
    desk.import_(tmp_path / "export.jsonl")
    assert desk.erase(subject=ALICE, dry_run=True).names == [ALICE]
