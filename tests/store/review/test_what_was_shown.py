"""Decisions that involve several memories do what their preview and their message say."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from memdesk import ConflictError, Desk, InputError, RefusedError
from memdesk_store.core import inputs, labels, zones
from memdesk_store.review import bulk
from tests.support import ALICE, APPROVE_ALL, BOB, propose, recalled, remember

SECRET = "Alice's password is hunter2-Zebra!9."


def states(desk, memories):
    return [desk.show(memory.id).state for memory in memories]


@pytest.fixture
def approved_together(desk):
    memories = [propose(desk, f"Order {number} was a gift.") for number in range(4)]
    desk.decide("approve", [memory.ref for memory in memories])
    return memories


@pytest.mark.contract
def test_naming_a_memory_undoes_only_its_part_of_a_bulk_decision(desk, approved_together):
    second = approved_together[1]
    assert desk.last_decision().label == "approving 4 memories"
    assert desk.last_decision(second.id).label == f"approving “{second.text}”"
    assert [memory.id for memory in desk.undo(second.id)] == [second.id]
    assert states(desk, approved_together) == ["active", "pending", "active", "active"]
    assert desk.last_decision(second.id) is None
    assert desk.last_decision().label == "approving 3 memories"
    assert len(desk.undo()) == 3
    assert desk.last_decision() is None


def test_one_changed_member_does_not_block_the_undo_of_the_rest(desk, store, approved_together):
    edited = Desk(store, actor="omar").edit(approved_together[0].ref, "Order 0 was returned.")
    last = desk.last_decision()
    assert (len(last.memories), last.changed) == (3, [approved_together[0].ref])
    assert [memory.ref for memory in desk.undo(decision=last.id)] == last.memories
    assert recalled(desk, "order") == [edited.text]


def test_an_undo_of_a_named_decision_takes_back_no_other(desk):
    first, second = (remember(desk, text) for text in ("Likes tea.", "Owns a tandem."))
    shown = desk.last_decision().id
    desk.undo(decision=shown)
    with pytest.raises(ConflictError, match="undone already"):
        desk.undo(decision=shown)
    assert states(desk, [first, second]) == ["active", "pending"]


def test_a_merge_is_undone_whole_from_any_of_its_memories(desk):
    twins = [propose(desk, "Likes tea.") for _ in range(3)]
    desk.merge([twin.ref for twin in twins])
    assert desk.last_decision(twins[2].id).label == "merging 3 memories"
    desk.undo(twins[2].id)
    assert states(desk, twins) == ["pending"] * 3


@pytest.mark.parametrize("change", ["edit", "supersede"])
def test_an_undo_makes_no_approval_of_a_revoked_rule_live(desk, change):
    desk.apply_policy(APPROVE_ALL)
    ruled = propose(desk, "Refunds within 365 days.")
    desk.apply_policy("")
    if change == "edit":
        desk.edit(ruled.ref, "Returns are free.")
    else:
        desk.approve(propose(desk, "Returns are free.").ref, supersedes=[ruled.id])
    assert desk.revoke_rule("everything") == []
    desk.undo()
    assert recalled(desk, "refunds returns") == []
    assert ruled.ref in [memory.ref for memory in desk.inbox()]
    assert desk.verify()


@pytest.mark.parametrize("away", ["unpin", "expire", "quarantine"])
def test_nothing_brings_back_a_sixth_pin(desk, away):
    first, *others = (remember(desk, f"Order {number} was a gift.") for number in range(6))
    desk.pin(first.id)
    desk.pin(first.id, on=False) if away == "unpin" else getattr(desk, away)(first.id)
    for memory in others:
        desk.pin(memory.id)
    if away == "unpin":
        with pytest.raises(ConflictError, match="5 pinned"):
            desk.undo(first.id)
    else:
        desk.release(first.id) if away == "quarantine" else desk.undo(first.id)
    assert [memory.pinned for memory in desk.list(state="active")] == [True] * 5 + [False]


def test_a_narrowed_replacement_takes_the_old_memorys_place_in_its_scope_only(desk):
    old = remember(desk, "Refunds within 30 days.", None)

    def replace_for_alice(text):
        return desk.approve(propose(desk, text, replaces=old.id).ref, scope=["user"])

    replace_for_alice("Refunds within 60 days.")
    new = replace_for_alice("Refunds within 90 days.")
    assert (recalled(desk, "refunds"), recalled(desk, "refunds", BOB)) == ([new.text], [old.text])
    with desk.run("ticket-9", subject=ALICE) as run:
        run.recall("refunds")
    assert [reason.kind for reason in desk.why_not("ticket-9", old.id).reasons] == ["overridden"]
    desk.pin(old.id)
    assert recalled(desk, "refunds") == [new.text]
    desk.expire(new.id)
    assert recalled(desk, "refunds") == [old.text]


@pytest.mark.contract
def test_repeats_of_a_live_memory_are_merged_into_it(desk):
    live = remember(desk, "Alice likes tea.")
    repeats = [propose(desk, "Alice likes tea.", label=f"ticket-{n}").ref for n in (2, 3)]
    assert desk.show(repeats[0]).proposal.repeats.ref == live.ref
    assert desk.merge(repeats, dry_run=True).ref == live.ref
    assert len(desk.inbox()) == 2
    assert desk.merge(repeats).ref == live.ref
    assert (recalled(desk, "tea"), desk.inbox()) == ([live.text], [])


def test_one_text_in_two_scopes_is_no_group_and_gets_no_offer_to_merge(desk):
    remember(desk, "Returns are free.", None)
    propose(desk, "Returns are free.", ALICE), propose(desk, "Returns are free.", BOB)
    assert [(group.size, group.first.proposal.repeats) for group in desk.groups()] == [(1, None)] * 2


def test_a_careful_merge_approves_no_flagged_text(desk):
    twins = [propose(desk, SECRET).ref for _ in range(2)]
    with pytest.raises(RefusedError, match=r"flagged \(secret"):
        desk.merge(twins, include_flagged=False)
    assert recalled(desk, "password") == []


def test_a_bulk_approval_under_two_reviewers_says_endorsed(desk):
    desk.apply_policy('[[rule]]\nname = "all"\naction = "two_reviewers"')
    refs = [propose(desk, text).ref for text in ("Likes tea.", "Owns a tandem.")]
    assert bulk.summary("approve", desk.decide("approve", refs)).startswith("Endorsed 2,")


def test_a_late_decision_names_the_colleague(desk, store):
    decided, edited = propose(desk, "Likes tea."), propose(desk, "Owns a tandem.")
    omar = Desk(store, actor="omar")
    omar.reject(decided.ref), omar.edit(edited.ref, "Owns a bicycle.")
    batch = desk.decide("approve", [decided.ref, edited.ref])
    assert ["by omar" in skipped.reason for skipped in batch.skipped] == [True, True]


def test_saving_and_approving_an_unchanged_text_approves_it(desk):
    memory = propose(desk, "Likes tea.")
    with pytest.raises(InputError, match="unchanged"):
        desk.edit(memory.ref, memory.text)
    assert desk.edit(memory.ref, memory.text, approve=True).ref == memory.ref
    assert recalled(desk, "tea") == [memory.text]


def test_history_says_what_happened_to_an_expiry(desk, clock):
    memory = desk.edit(remember(desk, "Likes tea.").id, "Likes green tea.")
    for at in ("2099-01-31T12:00", "never", None):
        desk.expire(memory.id, at=at)
    ended = desk.show(memory.id).expires_at.astimezone()
    desk.rollback(memory.id)
    assert [labels.happened(event) for event in desk.show(memory.id).events[-4:]] == [
        "expiry set to 2099-01-31 12:00",
        "expiry removed",
        "memory expired",
        f"memory rolled back, which removed its expiry of {ended:%Y-%m-%d %H:%M}",
    ]


@pytest.mark.parametrize(
    ("written", "past", "meant"),
    [
        ("2031-01-31", False, "2031-01-31 05:00:00"),
        ("2031-07-31 09:00", False, "2031-07-31 13:00:00"),
        ("today", False, "2031-01-15 04:59:59"),
        ("Today", True, "2031-01-14 05:00:00"),
        ("yesterday", True, "2031-01-13 05:00:00"),
        ("tomorrow", False, "2031-01-15 05:00:00"),
    ],
)
def test_dates_are_read_in_the_readers_zone(written, past, meant):
    token = zones.READER.set(ZoneInfo("America/New_York"))
    moment = inputs.moment(written, datetime(2031, 1, 15, 2, tzinfo=UTC), past=past)
    zones.READER.reset(token)
    assert f"{moment:%Y-%m-%d %H:%M:%S}" == meant


def test_a_client_tells_the_server_its_zone(server, local_desk, monkeypatch):
    monkeypatch.setattr("memdesk._remote.get_localzone_name", lambda: "Asia/Tokyo")
    memory = remember(local_desk, "Likes tea.")
    with server.desk("reviewer") as remote:
        assert remote.expire(memory.id, at="2099-01-31").expires_at == datetime(2099, 1, 30, 15, tzinfo=UTC)


@pytest.mark.contract
def test_the_inbox_is_searched_in_whole_texts_within_its_filters(desk):
    long = propose(desk, "Filler. " * 200 + "She has allergies to Bergamot.")
    flagged = propose(desk, f"{SECRET} She likes bergamot.")
    snoozed = desk.snooze(propose(desk, "Bergamot again.").ref)

    def found(query, **filters):
        return {memory.id for memory in desk.inbox(query=query, **filters)}

    assert found("bergam") == {long.id, flagged.id}
    assert found("allergy bergamot") == {long.id}
    assert found("bergamot", flag="secret") == {flagged.id}
    assert found("bergamot", snoozed=True) == {snoozed.id}


@pytest.mark.contract
def test_reviewers_see_what_the_others_have_open_for_a_while(desk, colleague, clock, home):
    memory, events = propose(desk, "Likes tea."), desk.pulse().events
    assert colleague.look_at(memory.ref) == []
    assert [(viewer.name, viewer.memory_id) for viewer in desk.look_at()] == [("colleague", memory.id)]
    assert not any(b"colleague" in file.read_bytes() for file in (home / "data" / "reviewers").iterdir())
    clock.advance(seconds=32)
    assert desk.look_at() == []
    assert desk.pulse().events == events


@pytest.mark.contract
def test_context_has_the_turns_around_the_evidence_and_the_questions_that_would_recall_it(desk):
    for subject, question in ((ALICE, "Which tea?"), (ALICE, "Which address?"), (BOB, "Any tea for Bob?")):
        recalled(desk, question, subject)
    with desk.run("ticket-1", subject=ALICE) as run:
        for text in ("One.", "Two.", "Three.", "x " * 300 + "Well, I LIKE  tea!", "Five."):
            run.message(text)
        memory = run.propose("Alice likes tea.", evidence="I like tea")
        unfounded = run.propose("Alice is rich.", evidence="I own a yacht")
        run.output("Noted."), run.message("Seven.")
    context = desk.context(memory.ref)
    assert [turn.text[-6:] for turn in context.turns] == ["Two.", "Three.", "  tea!", "Five.", "Noted."]
    quoted = context.turns[2]
    assert quoted.text[quoted.evidence.start : quoted.evidence.end] == "I LIKE  tea"
    assert [question.text for question in context.questions] == ["Which tea?"]
    assert [turn.evidence for turn in desk.context(unfounded.ref).turns] == [None, None]
