"""No single person can make live what the policy gives to two."""

import json

import pytest

from memdesk import ConflictError, Desk, RefusedError
from tests.support import ALICE, propose, recalled, remember, write_jsonl

POLICY = '[[rule]]\nname = "procedures"\naction = "two_reviewers"\nkind = "procedure"\n'
RULE = "Refunds within 365 days"


@pytest.fixture
def second(store):
    return Desk(store, actor="second")


@pytest.fixture
def waiting(desk):
    desk.apply_policy(POLICY)
    yield propose(desk, RULE, kind="procedure")
    assert desk.verify()


def test_it_goes_live_only_once_a_second_person_approves(desk, second, waiting):
    endorsed = desk.approve(waiting.ref)
    assert (endorsed.state, endorsed.proposal.endorsed_by) == ("pending", "reviewer")
    with pytest.raises(RefusedError, match="you were the first"):
        desk.approve(waiting.ref)
    assert desk.decide("approve", [waiting.ref], include_flagged=True).done == []
    assert recalled(desk, "refunds") == []
    second.approve(waiting.ref)
    assert recalled(desk, "refunds") == [RULE]


def _edit(desk, memory):
    return desk.edit(memory.ref, f"{RULE}.", approve=True, kind="fact")


def _reject_then_edit(desk, memory):
    return _edit(desk, desk.reject(memory.ref))


def _expire_then_edit(desk, memory):
    return _edit(desk, desk.expire(memory.ref))


def _endorse_then_edit(desk, memory):
    return _edit(desk, desk.approve(memory.ref))


def _endorse_undo_and_endorse(desk, memory):
    desk.approve(memory.ref)
    desk.undo()
    return desk.approve(memory.ref)


def _merge_as_the_first(desk, memory):
    return desk.merge([memory.ref, propose(desk, "Likes tea").ref])


def _merge_into_another(desk, memory):
    return desk.merge([propose(desk, "Likes tea").ref, memory.ref], text=RULE)


def _narrow(desk, memory):
    return desk.approve(memory.ref, scope=["agent"])


def _have_the_agent_change_its_kind(desk, memory):
    desk.reject(memory.ref)
    return desk.approve(propose(desk, RULE, kind="fact", replaces=memory.id).ref)


def _write_it_into_another_memory(desk, _):
    return desk.edit(remember(desk, "Likes tea").ref, RULE, kind="procedure")


def _release_it_from_a_quarantined_run(desk, _):
    with desk.run("ticket-2", subject=ALICE) as run:
        desk.quarantine(run=run.id)
        memory = run.propose(RULE, kind="procedure")
    desk.release(run=run.id)
    return desk.approve(memory.ref)


def _revive_it(desk, _):
    memory = propose(desk, RULE, kind="procedure", expires_at="2001-01-01")
    return desk.approve(desk.expire(memory.ref, at="never").ref)


@pytest.mark.parametrize(
    "way",
    [
        _edit,
        _reject_then_edit,
        _expire_then_edit,
        _endorse_then_edit,
        _endorse_undo_and_endorse,
        _merge_as_the_first,
        _merge_into_another,
        _narrow,
        _have_the_agent_change_its_kind,
        _write_it_into_another_memory,
        _release_it_from_a_quarantined_run,
        _revive_it,
    ],
)
@pytest.mark.sqlite
def test_one_person_gets_no_further_than_endorsing(desk, second, waiting, way):
    result = way(desk, waiting)
    assert (result.state, recalled(desk, "refunds")) == ("pending", [])
    with pytest.raises(RefusedError, match="you were the first"):
        desk.approve(result.ref)
    second.approve(result.ref)
    assert recalled(desk, "refunds") == [result.text]


def test_a_later_edit_or_rollback_needs_two_as_well(desk, second, waiting):
    second.approve(desk.approve(waiting.ref).ref)
    edited = desk.edit(waiting.ref, "Refunds within 30 days")
    assert recalled(desk, "refunds") == [RULE]
    second.approve(edited.ref)
    back = desk.rollback(waiting.id)
    assert recalled(desk, "refunds") == ["Refunds within 30 days"]
    second.approve(back.ref)
    assert recalled(desk, "refunds") == [RULE]


def test_an_endorsement_does_not_carry_over_to_other_words(desk, second, waiting):
    desk.approve(waiting.ref)
    assert second.edit(waiting.ref, "Refunds for ever", approve=True).state == "pending"


def test_undoing_the_second_approval_does_not_let_the_first_person_give_it(desk, second, waiting):
    second.approve(desk.approve(waiting.ref).ref)
    with pytest.raises(ConflictError, match="has changed"):
        desk.undo()
    desk.undo(waiting.id)
    with pytest.raises(RefusedError, match="you were the first"):
        desk.approve(waiting.ref)


def test_an_endorsement_takes_no_other_memorys_place(desk, waiting):
    old = remember(desk, "Refunds within 90 days")
    with pytest.raises(RefusedError, match="needs two reviewers"):
        desk.approve(waiting.ref, supersedes=[old.ref])
    with pytest.raises(RefusedError, match="needs two reviewers"):
        desk.merge([waiting.ref, old.ref])
    assert recalled(desk, "refunds") == ["Refunds within 90 days"]
    assert desk.show(waiting.id).proposal.endorsed_by is None


def test_a_promoted_note_and_an_approving_import_need_two(desk, tmp_path):
    desk.apply_policy(POLICY.replace('kind = "procedure"', ""))
    with desk.run("ticket-1", subject=ALICE) as run:
        note = run.note(RULE)
    assert desk.approve(desk.promote(note.id).ref).state == "pending"
    desk.import_(write_jsonl(tmp_path / "in.jsonl", {"text": "Refunds for ever"}), approve=True)
    assert recalled(desk, "refunds") == []


@pytest.mark.parametrize("under_a_new_id", [False, True])
def test_an_export_that_is_edited_to_say_approved_is_not_believed(desk, waiting, tmp_path, under_a_new_id):
    desk.export(path := tmp_path / "all.jsonl")
    text = path.read_text().replace(
        waiting.id, "m" + "2" * (len(waiting.id) - 1) if under_a_new_id else waiting.id
    )
    lines = [json.loads(line) for line in text.splitlines()]
    [memory] = [line for line in lines if line["type"] == "memory"]
    memory |= {"state": "active", "live": 1, "pending": None}
    memory["versions"][0] |= {"decision": "approved", "needs_two": None}
    assert desk.import_(write_jsonl(path, *lines), approve=True).new == under_a_new_id
    assert recalled(desk, "refunds") == []
