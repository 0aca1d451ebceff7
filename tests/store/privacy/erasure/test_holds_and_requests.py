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
        ALICE, Request(f"PR-17 from {ALICE}", "Consent withdrawn", received="2099-01-01T00:00Z")
    )
    his = desk.open_request(BOB, Request(due="7d"))
    assert (desk.requests(), hers.due - hers.received) == ([his, hers], timedelta(days=30))
    with pytest.raises(ConflictError, match="still open"):
        desk.open_request(ALICE)

    receipt = desk.erase(subject=ALICE, request=Request(authorised_by="Privacy officer"))
    assert (receipt.id, desk.requests()) == (hers.id, [his])
    assert receipt.request == {
        "reference": "PR-17 from [redacted]",
        "ground": "Consent withdrawn",
        "received": "2099-01-01T00:00:00.000000Z",
        "due": "2099-01-31T00:00:00.000000Z",
        "authorised_by": "Privacy officer",
    }
    desk.withdraw_request(his.id, reason="Changed his mind")
    assert (desk.requests(), desk.receipts()) == ([], [receipt])


def test_a_bad_request_erases_nothing(desk):
    remember(desk, "Likes tea")
    with pytest.raises(InputError, match="due before it was received"):
        desk.erase(subject=ALICE, request=Request(received="2099-02-01", due="2099-01-01"))
    assert recalled(desk, "tea") == ["Likes tea"]
