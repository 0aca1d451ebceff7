from dataclasses import replace
from types import SimpleNamespace

import pytest

from memdesk import ConflictError, Desk, NotFoundError
from tests.support import ALICE, propose, recalled, remember


@pytest.fixture
def made(desk):
    desk.apply_policy('[[rule]]\nname = "lessons"\naction = "approve"\nkind = "lesson"\nsample = 0\n')
    active = desk.edit(remember(desk, "Likes tea").id, "Likes green tea")
    doubted = remember(desk, "Flies from Oslo")
    with desk.run("ticket-2", agent="support", subject=ALICE) as run:
        run.report(doubted.id, "wrong")
        yield SimpleNamespace(
            active=active.id,
            doubted=doubted.id,
            run=run.id,
            note=run.note("Is in a hurry").id,
            first=run.propose("Likes cycling").ref,
            second=run.propose("Owns a tandem").ref,
            derived=desk.approve(run.propose("Send samples", derived_from=[active.id]).ref).id,
            ruled=run.propose("Ask for a photo", kind="lesson").id,
            opposed=desk.approve(run.propose("The plan is Gold").ref).id,
            fact=run.observe("The plan is Silver", system="crm", reference="7").ref,
        )
    assert desk.verify()


ACTS = {
    "approve": lambda desk, m: desk.approve(m.first),
    "approve until": lambda desk, m: desk.approve(m.first, expires_at="3d"),
    "narrow": lambda desk, m: desk.approve(m.first, scope=["agent"]),
    "supersede": lambda desk, m: desk.approve(m.first, supersedes=[m.active, m.second]),
    "approve a fact": lambda desk, m: desk.approve(m.fact),
    "approve a retraction": lambda desk, m: desk.approve(m.doubted),
    "reject a retraction": lambda desk, m: desk.reject(m.doubted),
    "reject": lambda desk, m: desk.reject(m.first),
    "snooze": lambda desk, m: desk.snooze(m.first),
    "edit a proposal": lambda desk, m: desk.edit(m.first, "Likes rowing"),
    "edit and approve": lambda desk, m: desk.edit(m.first, "Likes rowing", approve=True),
    "edit with its chain": lambda desk, m: desk.edit(m.active, "Likes coffee", chain=True),
    "edit a note": lambda desk, m: desk.edit(m.note, "Has time"),
    "rollback": lambda desk, m: desk.rollback(m.active),
    "expire": lambda desk, m: desk.expire(m.active),
    "expire later": lambda desk, m: desk.expire(m.active, at="3d"),
    "confirm": lambda desk, m: desk.confirm(m.active),
    "pin": lambda desk, m: desk.pin(m.active),
    "promote": lambda desk, m: desk.promote(m.note),
    "merge": lambda desk, m: desk.merge([m.first, m.second, m.active], text="Likes tandems"),
    "bulk": lambda desk, m: desk.decide("approve", [m.first, m.second]),
    "quarantine": lambda desk, m: desk.quarantine(m.active, chain=True),
    "quarantine a run": lambda desk, m: desk.quarantine(run=m.run),
    "revoke": lambda desk, m: desk.revoke_rule("lessons"),
}


def standing(desk):
    """What agents and reviewers find. Flags are advice, and an undo does not take them back."""
    active = [replace(memory, flags=[]) for memory in desk.list(state="active")]
    return active, desk.inbox(), desk.list(state="quarantined"), [run.quarantined for run in desk.runs()]


@pytest.mark.parametrize("act", ACTS)
@pytest.mark.sqlite
def test_every_act_is_undone_by_new_events(desk, made, act):
    before, checkpoint = standing(desk), desk.checkpoint()
    ACTS[act](desk, made)
    assert standing(desk) != before
    events = desk.pulse().events
    assert desk.undo(reason="A slip")
    assert standing(desk) == before
    assert desk.pulse().events > events
    assert desk.verify(checkpoint=checkpoint)


@pytest.mark.contract
def test_acts_are_undone_one_after_another(desk, made):
    acts = ["snooze", "pin", "rollback", "edit with its chain", "approve a fact", "promote", "revoke"]
    acts += ["approve a retraction", "merge", "quarantine a run"]
    stack = []
    for act in acts:
        stack.append(standing(desk))
        ACTS[act](desk, made)
    desk.release(run=made.run)
    desk.undo()
    while stack:
        desk.undo()
        assert standing(desk) == stack.pop()


def test_what_was_undone_can_be_decided_again(desk):
    memory = propose(desk, "Likes tea")
    desk.edit(memory.ref, "Likes coffee", approve=True)
    desk.undo()
    assert recalled(desk, "likes") == []
    desk.approve(memory.id)
    assert recalled(desk, "likes") == ["Likes tea"]


def test_you_undo_your_own_last_act_unless_you_name_a_memory(desk, store):
    memory, colleague = remember(desk, "Likes tea"), Desk(store, actor="colleague")
    with pytest.raises(NotFoundError, match="colleague has made no decision"):
        colleague.undo()
    assert [undone.state for undone in colleague.undo(memory.id)] == ["pending"]
    with pytest.raises(NotFoundError):
        desk.undo()


def test_an_undo_does_not_overwrite_a_later_change(desk):
    memory = remember(desk, "Likes tea")
    propose(desk, "Likes coffee", replaces=memory.id)
    with pytest.raises(ConflictError, match="has changed since it was approved"):
        desk.undo()


def test_an_undo_brings_back_nothing_that_was_erased(desk):
    memory = remember(desk, "The code is zebra")
    desk.edit(memory.ref, "Has a code")
    desk.erase(version=memory.ref)
    with pytest.raises(ConflictError):
        desk.undo()
    assert recalled(desk, "code") == ["Has a code"]


def test_a_bare_id_is_refused_for_a_replaced_proposal_after_an_undone_edit_too(desk):
    memory = propose(desk, "Likes tea")
    desk.edit(memory.ref, "Likes green tea")
    desk.undo()
    propose(desk, "Likes coffee", replaces=memory.id)
    with pytest.raises(ConflictError, match="Read version 3"):
        desk.approve(memory.id)
