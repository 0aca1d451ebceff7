import pytest

from memdesk import ConflictError, RefusedError
from tests.support import ALICE, BOB, propose

pytestmark = pytest.mark.contract


def test_every_write_that_is_delivered_twice_is_stored_once(desk):
    def deliver():
        run = desk.run("ticket-1", subject=ALICE, idempotency_key="run")
        note = run.note("Wants a window", idempotency_key="note")
        tea = run.propose("Likes tea", idempotency_key="propose")
        results = [
            run,
            note,
            run.message("Hello", idempotency_key="message"),
            run.tool_call("look_up", idempotency_key="tool"),
            run.recall("window", idempotency_key="recall"),
            run.output("Done", idempotency_key="output"),
            desk.approve(tea.ref, idempotency_key="approve"),
            desk.edit(tea.ref, "Likes green tea", idempotency_key="edit"),
            desk.rollback(tea.id, idempotency_key="rollback"),
            desk.expire(tea.id, at="30d", idempotency_key="expire"),
            desk.reject(desk.promote(note.id, idempotency_key="promote").ref, idempotency_key="reject"),
        ]
        return [result.id for result in results], desk.checkpoint()

    assert deliver() == deliver()


def test_a_key_holds_across_the_runs_of_a_retry(desk):
    assert (
        propose(desk, "Likes tea", idempotency_key="event-1").id
        == propose(desk, "Likes tea", idempotency_key="event-1").id
    )


@pytest.mark.parametrize(("text", "subject"), [("Likes coffee", ALICE), ("Likes tea", BOB)])
def test_a_key_that_is_reused_for_another_write_is_refused(desk, text, subject):
    propose(desk, "Likes tea", idempotency_key="event-1")
    with pytest.raises(ConflictError, match="different write"):
        propose(desk, text, subject, idempotency_key="event-1")


def test_a_repeat_after_an_erasure_brings_nothing_back(desk):
    desk.erase(memory=propose(desk, "Likes tea", idempotency_key="event-1").id)
    with pytest.raises(RefusedError, match="erased"):
        propose(desk, "Likes tea", idempotency_key="event-1")


def test_an_erasure_that_is_delivered_twice_returns_its_receipt_and_spares_what_came_since(desk):
    propose(desk, "Likes tea")
    receipt = desk.erase(subject=ALICE, idempotency_key="request-1")
    afresh = propose(desk, "Likes coffee")
    assert desk.erase(subject=ALICE, idempotency_key="request-1") == receipt
    assert desk.inbox() == [afresh]
    with pytest.raises(ConflictError, match="different write"):
        desk.erase(memory=afresh.id, idempotency_key="request-1")
