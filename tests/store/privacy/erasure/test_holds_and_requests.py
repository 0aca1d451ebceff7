from dataclasses import replace
from datetime import timedelta

import pytest

from memdesk import ConflictError, InputError, RefusedError, Request
from tests.support import ALICE, BOB, everything, propose, recalled, remember, write_jsonl

pytestmark = pytest.mark.contract


def test_a_hold_on_a_subject_keeps_everything_and_is_on_the_receipt(desk):
    memory = remember(desk, "Likes tea")
    hold = desk.hold(subject=ALICE, reason="Open dispute", until="2099-01-31T00:00Z")
    for target in ({"memory": memory.id}, {"run": "ticket-1"}, {"subject": ALICE}):
        receipt = desk.erase(**target)
        assert (receipt.status, receipt.keys_destroyed, receipt.counts["memories"]) == (
            "partial",
            0,
            {"found": 1, "erased": 0, "remaining": 1},
        )
        assert [(k["id"], k["reason"], k["until"][:10]) for k in receipt.kept] == [
            (hold.id, "Open dispute", "2099-01-31")
        ]
    assert recalled(desk, "tea") == ["Likes tea"]


@pytest.mark.parametrize("ending", ["release", "time"])
def test_a_held_memory_outlasts_its_subjects_erasure_until_the_hold_ends(desk, clock, ending):
    held = remember(desk, "Owes 40 euros")
    remember(desk, "Likes tea")
    hold = desk.hold(memory=held.id, reason="Unpaid invoice", until="30d")
    assert desk.erase(subject=ALICE, dry_run=True).holds == desk.holds() == [hold]
    assert desk.erase(subject=ALICE).counts["memories"] == {"found": 2, "erased": 1, "remaining": 1}
    assert [memory.text for memory in desk.list(subject=ALICE)] == ["Owes 40 euros"]
    assert desk.verify()

    desk.release_hold(hold.id) if ending == "release" else clock.advance(days=31)
    assert desk.erase(subject=ALICE).status == "complete"
    assert not any(word in everything(desk) for word in ("Owes", "Unpaid", ALICE))
    assert desk.verify()


def test_a_hold_keeps_a_derived_memory_and_blocks_a_redaction(desk):
    source = remember(desk, "Likes tea")
    remember(desk, "Shares a tea subscription", BOB, "ticket-2", derived_from=[source.id])
    remember(desk, f"Lives with {ALICE}", BOB, "ticket-2")
    desk.hold(subject=BOB, reason="Open dispute")
    receipt = desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert (receipt.status, receipt.redacted) == ("partial", 0)
    assert [memory.text for memory in desk.list()] == [f"Lives with {ALICE}", "Shares a tea subscription"]


def test_do_not_remember_lets_the_agent_work_and_keeps_no_words(desk, tmp_path):
    remember(desk, "The shop opens at nine", None)
    under_way = desk.run(subject=ALICE)
    desk.do_not_remember(ALICE)
    with pytest.raises(RefusedError):
        under_way.message("marker")
    desk.erase(subject=ALICE)

    with desk.run("marker-ticket", subject=ALICE) as run:
        run.message("marker question", idempotency_key="marker")
        assert [hit.text for hit in run.recall("marker shop")] == ["The shop opens at nine"]
        run.output("marker answer")
        with pytest.raises(RefusedError, match="do not remember"):
            run.note("marker note")
    with pytest.raises(RefusedError, match="do not remember"), desk.run(subject=BOB) as other:
        other.propose("marker", subject=ALICE)
    dated = write_jsonl(
        tmp_path / "new.jsonl", {"text": "marker", "subject": ALICE, "created_at": "2099-01-01"}
    )
    assert desk.import_(dated).suppressed == 1
    assert not any(word in everything(desk) for word in ("marker", ALICE))

    desk.do_not_remember(ALICE, on=False)
    assert propose(desk, "Likes tea").subject == ALICE


def test_a_request_waits_by_due_date_and_is_answered_by_the_erasure(desk):
    for subject in (ALICE, BOB):
        remember(desk, "Likes tea", subject)
    hers = desk.open_request(
        ALICE, Request(f"PR-17 from {ALICE}", "Consent withdrawn", received="2021-01-01T00:00Z")
    )
    his = desk.open_request(BOB, Request(due="7d"))
    assert (desk.requests(), hers.due - hers.received) == ([hers, his], timedelta(days=30))
    with pytest.raises(ConflictError, match="still open"):
        desk.open_request(ALICE)

    receipt = desk.erase(subject=ALICE, request=Request(authorised_by="Privacy officer"))
    assert (receipt.id, desk.requests()) == (hers.id, [his])
    assert receipt.request == {
        "reference": "PR-17 from [redacted]",
        "ground": "Consent withdrawn",
        "received": "2021-01-01T00:00:00.000000Z",
        "due": "2021-01-31T00:00:00.000000Z",
        "authorised_by": "Privacy officer",
    }
    desk.withdraw_request(his.id, reason="Changed his mind")
    assert (desk.requests(), desk.receipts()) == ([], [receipt])


def test_a_bad_request_erases_nothing(desk):
    remember(desk, "Likes tea")
    with pytest.raises(InputError, match="due before it was received"):
        desk.erase(subject=ALICE, request=Request(received="2021-02-01", due="2021-01-01"))
    assert recalled(desk, "tea") == ["Likes tea"]


def test_a_request_cannot_have_been_received_in_the_future(desk):
    with pytest.raises(InputError, match="in the future"):
        desk.open_request(ALICE, Request(received="2099-01-01"))
    assert (desk.requests(), desk.subjects()) == ([], [])


def test_a_request_from_a_stranger_finds_their_mentions_and_ends_with_a_receipt(desk):
    named = remember(desk, f"Sends gifts to {ALICE}", BOB)
    request = desk.open_request(ALICE, Request("PR-18"))
    preview = desk.erase(subject=ALICE, dry_run=True)
    assert (preview.request, preview.memories, [each.id for each in preview.mentions]) == (
        request,
        [],
        [named.id],
    )
    receipt = desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert (receipt.id, receipt.status, desk.requests()) == (request.id, "complete", [])
    assert ALICE not in everything(desk)


@pytest.mark.parametrize("held", ["the subject", "a mention"])
def test_a_request_stays_open_with_its_facts_until_the_hold_has_ended(desk, held):
    remember(desk, "Likes tea")
    remember(desk, f"Sends gifts to {ALICE}", BOB, "ticket-2")
    request = desk.open_request(ALICE, Request("PR-17", "Consent withdrawn", received="2021-01-01T00:00Z"))
    hold = desk.hold(subject=ALICE if held == "the subject" else BOB, reason="Open dispute")
    partial = desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert partial.status == "partial"
    assert desk.requests() == [replace(request, overdue=False, held_by=[hold.id], receipts=[partial.id])]
    assert desk.status().attention == []

    desk.release_hold(hold.id)
    assert desk.requests() == [replace(request, receipts=[partial.id])]
    assert any(ALICE in reminder for reminder in desk.status().attention)
    final = desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert (final.id, final.status, final.request) == (request.id, "complete", partial.request)
    assert (final.request["reference"], final.request["received"][:10]) == ("PR-17", "2021-01-01")
    assert (desk.requests(), desk.status().attention, ALICE in everything(desk)) == ([], [], False)
    assert desk.verify()


def test_facts_given_with_an_erasure_that_a_hold_stops_are_kept_as_a_request(desk):
    remember(desk, "Likes tea")
    hold = desk.hold(subject=ALICE, reason="Open dispute")
    partial = desk.erase(subject=ALICE, request=Request("PR-17"))
    assert [(each.reference, each.receipts) for each in desk.requests()] == [("PR-17", [partial.id])]
    desk.release_hold(hold.id)
    assert desk.erase(subject=ALICE).request["reference"] == "PR-17"


@pytest.mark.parametrize("target", ["run", "subject", "memory"])
def test_a_hold_on_a_run_covers_its_memories_its_children_and_what_derives_from_them(desk, target):
    with desk.run("ticket-1", subject=ALICE) as run:
        written = run.propose("Likes tea")
        with desk.run("helper", parent=run.id) as child:
            child.output("Looked up the order")
    remember(desk, "Shares a tea subscription", BOB, "ticket-2", derived_from=[written.id])
    desk.hold(run=run.id, reason="Open dispute")
    receipt = desk.erase(**{target: {"run": run.id, "subject": ALICE, "memory": written.id}[target]})
    assert (receipt.status, receipt.keys_destroyed) == ("partial", 0)
    assert all(words in everything(desk) for words in ("Likes tea", "Looked up", "Shares a tea"))


@pytest.mark.parametrize("decision", ["erase", "redact", None])
def test_the_preview_says_that_a_held_mention_is_kept(desk, decision):
    remember(desk, "Likes tea")
    named = remember(desk, f"Sends gifts to {ALICE}", BOB, "ticket-2")
    hold = desk.hold(memory=named.id, reason="Open dispute")
    decisions = {named.id: decision} if decision else {}
    preview = desk.erase(subject=ALICE, decisions=decisions, dry_run=True)
    assert [(each.decision, hold.id in each.kept_because) for each in preview.mentions] == [("keep", True)]
    receipt = desk.erase(subject=ALICE, decisions=decisions, confirm=preview.confirm)
    assert ([kept["id"] for kept in receipt.kept], desk.show(named.id).text) == ([hold.id], named.text)


def test_a_hold_on_a_run_covers_what_an_erased_child_left_and_its_erasure_takes_that(desk):
    with desk.run("ticket-1") as run, desk.run("helper", parent=run.id) as child:
        left = child.propose("Pumps cannot be returned")
    on_memory = desk.hold(memory=left.id, reason="Audit")
    desk.erase(run=child.id)
    desk.release_hold(on_memory.id)
    on_run = desk.hold(run=run.id, reason="Dispute")
    assert [hold.id for hold in desk.erase(memory=left.id, dry_run=True).holds] == [on_run.id]
    desk.release_hold(on_run.id)
    for target in (run, child):
        assert [memory.id for memory in desk.erase(run=target.id, dry_run=True).memories] == [left.id]


@pytest.mark.parametrize("kind", ["run", "memory", "version"])
def test_the_end_of_a_hold_asks_for_any_partial_erasure_to_be_repeated(desk, kind):
    memory = remember(desk, "Repairs old clocks")
    target = {"run": memory.run_id, "memory": memory.id, "version": memory.ref}[kind]
    hold = desk.hold(run=memory.run_id, reason="Open dispute")
    assert (desk.erase(**{kind: target}).status, desk.status().attention) == ("partial", [])
    extension = desk.hold(memory=memory.id, reason="Appeal")
    desk.release_hold(hold.id)
    assert bool(desk.status().attention) == (kind == "run")  # whose own records are free now
    desk.release_hold(extension.id)
    [reminder] = desk.status().attention
    assert (target in reminder, reminder.endswith(f"Erase the {kind} again.")) == (True, True)
    desk.erase(subject=ALICE)
    assert desk.status().attention == []


def test_the_preview_says_that_only_a_request_leads_back_to_a_held_mention(desk):
    remember(desk, "Likes tea")
    named = remember(desk, f"Married to {ALICE}.", BOB, "ticket-2")
    hold = desk.hold(memory=named.id, reason="Open dispute")
    [warning] = desk.erase(subject=ALICE, dry_run=True).warnings
    assert "Open an erasure request first" in warning
    desk.open_request(ALICE)
    assert desk.erase(subject=ALICE, dry_run=True).warnings == []
    desk.erase(subject=ALICE)
    desk.release_hold(hold.id)
    assert any("Erase the subject again" in each for each in desk.status().attention)
    assert desk.erase(subject=ALICE, decisions={"all": "redact"}).status == "complete"
    assert desk.show(named.id).text == "Married to [redacted]."
