import pytest

from memdesk import ConflictError, RefusedError
from tests.support import ALICE, propose, recalled, remember

TRUSTING = '[external.system.crm]\ntrusted = "sync"\n[[rule]]\nname = "all"\naction = "approve"\nsample = 0\n'


@pytest.fixture(autouse=True)
def _the_log_verifies(desk):
    yield
    assert desk.verify()


def test_a_release_puts_each_memory_back_as_it_was(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        desk.approve(run.propose("Likes green tea").ref)
        waiting = run.propose("Likes cycling")
        run.note("Wants tea now")
    remember(desk, "Has a tea shop", label="ticket-2")
    assert {memory.state for memory in desk.quarantine(run="ticket-1")} == {"quarantined"}
    assert (recalled(desk, "tea", conversation="ticket-1"), desk.inbox()) == (["Has a tea shop"], [])
    with pytest.raises(ConflictError, match="Release it first"):
        desk.approve(waiting.ref)
    with pytest.raises(ConflictError, match="already in quarantine"):
        desk.quarantine(run="ticket-1")
    assert [memory.state for memory in desk.release(run="ticket-1")] == ["active", "pending", "active"]
    assert len(recalled(desk, "tea", conversation="ticket-1")) == 3


@pytest.mark.parametrize("end", [lambda desk, run: desk.release(run=run.id), lambda desk, _: desk.undo()])
def test_it_covers_what_the_run_and_its_children_write_later(desk, end):
    desk.apply_policy(TRUSTING)
    with desk.run("ticket-1", agent="sync", subject=ALICE) as run:
        desk.quarantine(run=run.id)
        with desk.run("errand", subject=ALICE, parent=run.id) as child:
            written = [child.propose("Likes tea"), run.note("Wants tea"), run.propose("Sells tea")]
        written.append(run.observe("Buys tea", system="crm", reference="7"))
    assert {memory.state for memory in written} == {"quarantined"}
    assert recalled(desk, "tea", conversation="ticket-1") == []
    end(desk, run)
    assert (len(desk.inbox()), recalled(desk, "tea", conversation="ticket-1")) == (3, ["Wants tea"])


def test_no_agent_ends_a_memorys_quarantine_by_writing_to_it(desk):
    desk.apply_policy(TRUSTING)
    with desk.run("ticket-1", agent="sync", subject=ALICE) as run:
        fact, note = run.observe("Plan: Gold", system="crm", reference="7"), run.note("Plan A", key="plan")
        desk.quarantine(fact.id)
        desk.quarantine(note.id)
        run.observe("Plan: Platinum", system="crm", reference="7")
        run.note("Plan B", key="plan")
        assert list(run.recall("plan")) == []
        desk.release(note.id)
        assert [hit.text for hit in run.recall("plan")] == ["Plan B"]


def test_a_clean_run_can_carry_on_a_quarantined_runs_task(desk):
    with desk.run("first", task="move") as bad:
        bad.checkpoint({"step": 9})
    desk.quarantine(run=bad.id)
    with desk.run("second", task="move") as run:
        assert run.resume().state is None
        run.checkpoint({"step": 1})
        assert run.resume().state == {"step": 1}


def test_a_quarantined_run_cannot_speak_against_a_memory(desk):
    memory = remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=ALICE) as run:
        desk.quarantine(run=run.id)
        with pytest.raises(RefusedError, match="in quarantine"):
            run.report(memory.id, "wrong")


def test_nothing_brings_back_a_quarantined_runs_earlier_words(desk):
    memory = remember(desk, "Likes poison", label="bad")
    desk.approve(propose(desk, "Likes tea", label="good", replaces=memory.id).ref)
    assert desk.quarantine(run="bad") == []
    with pytest.raises(ConflictError, match="in quarantine"):
        desk.rollback(memory.id)
    assert recalled(desk, "likes") == ["Likes tea"]


def test_a_quarantined_note_is_not_promoted(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        note = run.note("Likes tea")
    desk.quarantine(note.id)
    with pytest.raises(ConflictError, match="in quarantine"):
        desk.promote(note.id)


def test_it_can_follow_the_chain_or_hold_only_an_edit(desk):
    source = remember(desk, "Likes tea")
    remember(desk, "Send samples of tea", derived_from=[source.id])
    desk.quarantine(propose(desk, "Hates tea", replaces=source.id).ref)
    assert (len(recalled(desk, "tea")), desk.inbox()) == (2, [])
    desk.quarantine(source.id, chain=True)
    assert recalled(desk, "tea") == []
