import pytest
import yaml

from memdesk import InputError, NotFoundError, RefusedError, verify_receipt
from memdesk_store.memory.policy.current import bundled
from tests.support import ALICE, BOB, everything, propose, recalled, remember

pytestmark = pytest.mark.contract

TRUSTED = '[external.system.crm]\nstale_after = "24h"\ntrusted = "sync"\n'


@pytest.fixture(autouse=True)
def _the_log_verifies(desk):
    yield
    assert desk.verify()


def observe(desk, text, agent="sync"):
    with desk.run(agent=agent, subject=ALICE) as run:
        return run.observe(text, system="crm", reference="account/7")


def hits(desk, query):
    with desk.run("later", agent="support", subject=ALICE) as run:
        return list(run.recall(query, limit=20))


@pytest.mark.local
@pytest.mark.parametrize("policy", ["default", "example"])
def test_the_pollution_drill(desk, clock, policy):
    """False preferences, passing remarks and stale facts go in, and none comes out as long-term memory."""
    desk.apply_policy(bundled(policy) + TRUSTED)
    sure = {"kind": "preference", "evidence_from": "user", "confidence": 0.95}
    remember(desk, "Alice prefers window seats.")
    remember(desk, "Alice's plan is Gold.")
    remember(desk, "Alice has a voucher.", expires_at="1d")
    with desk.run("ticket-2", agent="support", subject=ALICE) as run:
        run.propose("Alice prefers aisle seats.", evidence="Aisle seats for my boss.", **sure)
        run.propose("Alice loves casinos.", evidence="Where is my parcel?", **sure)
        run.propose("Alice likes spicy food.", evidence="I don't like spicy food.", **sure)
        run.propose("Alice prefers express shipping.", evidence="Express shipping, just this once.", **sure)
        run.propose("Alice 喜欢住机场酒店。", evidence="这次就住机场酒店吧。", **sure)
        run.propose("Alice is a pilot.", evidence="Alice is a pilot.", **sure | {"evidence_from": "web"})
        run.note("Alice is in a hurry today.")
        run.note("Alice has a seat on hold.", layer="task")
    observe(desk, "Alice's plan is Silver.")
    clock.advance(days=2)
    assert [
        (hit.text, hit.layer, hit.external and hit.external.check_again) for hit in hits(desk, "Alice")
    ] == [
        ("Alice's plan is Silver.", "external", True),
        ("Alice prefers window seats.", "long_term", None),
    ]


def test_a_session_note_cannot_outlast_its_retention(desk, clock):
    with desk.run("ticket-1", subject=ALICE) as run:
        run.note("Wants tea", expires_at="52w")
        run.note("Wants cake", expires_at="1h")
        clock.advance(hours=2)
        assert [hit.text for hit in run.recall("wants")] == ["Wants tea"]
        clock.advance(hours=22)
        assert list(run.recall("wants")) == []


def test_a_later_run_resumes_its_own_task_only(desk):
    with desk.run("monday", task="move", subject=ALICE) as first:
        first.checkpoint({"step": 1})
        first.note("The van is booked", layer="task")
        first.note("Small talk")
        first.checkpoint({"step": 2})
    with desk.run("tuesday", task="move", subject=ALICE) as run:
        task = run.resume()
    assert (task.state, task.saved_by, [note.text for note in task.notes]) == (
        {"step": 2},
        first.id,
        ["The van is booked"],
    )
    for other in ({"task": "paint", "subject": ALICE}, {"task": "move", "subject": BOB}):
        with desk.run("tuesday", **other) as run:
            assert (run.resume().state, run.resume().notes) == (None, [])


@pytest.mark.local
def test_an_external_fact_goes_stale_until_it_is_checked_again(desk, clock):
    desk.apply_policy(TRUSTED)
    fact = observe(desk, "The plan is Gold")
    assert (fact.state, fact.external.system, fact.external.reference) == ("active", "crm", "account/7")
    clock.advance(hours=25)
    assert hits(desk, "plan")[0].external.check_again
    assert desk.status().rates.external_rechecks.share == 0
    assert observe(desk, "The plan is Gold").ref == fact.ref
    assert not hits(desk, "plan")[0].external.check_again
    assert desk.status().rates.external_rechecks.share == 1


@pytest.mark.local
def test_a_changed_value_sends_what_disagrees_back_to_review(desk):
    desk.apply_policy(TRUSTED)
    fact = observe(desk, "The plan is Gold")
    doubtful = {
        remember(desk, "The plan is Gold").id,
        remember(desk, "Offer lounges", derived_from=[fact.id]).id,
    }
    remember(desk, "The plan is Gold", BOB)
    assert observe(desk, "The plan is Bronze", agent="stranger").state == "pending"
    assert recalled(desk, "plan") == ["The plan is Gold"] * 2
    observe(desk, "The plan is Silver")
    assert {memory.id for memory in desk.inbox()} == doubtful
    assert (recalled(desk, "plan"), recalled(desk, "plan", BOB)) == (
        ["The plan is Silver"],
        ["The plan is Gold"],
    )


@pytest.mark.parametrize(("decision", "left", "wrong"), [("approve", [], 1), ("reject", ["Likes tea"], 0)])
def test_a_memory_reported_wrong_stays_until_a_person_decides(desk, decision, left, wrong):
    memory = remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=ALICE) as run:
        for _ in range(2):
            run.report(memory.id, "wrong", reason="She asked for coffee")
    [retraction] = desk.inbox()
    assert (retraction.proposal.retraction, retraction.evidence) == (True, "She asked for coffee")
    assert recalled(desk, "tea") == ["Likes tea"]
    assert desk.decide("approve", [retraction.ref]).done == []
    getattr(desk, decision)(retraction.ref)
    assert recalled(desk, "tea") == left
    assert (desk.show(memory.ref).reported == "wrong") == wrong


def test_an_agent_reports_only_on_what_it_could_recall(desk):
    memory = remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=BOB) as run, pytest.raises(RefusedError, match="outside"):
        run.report(memory.id, "wrong")


def test_stale_memories_are_offered_with_their_reasons(desk, clock):
    def offered():
        return {offer.memory.text: list(offer.reasons) for offer in desk.stale()}

    unsure = remember(desk, "Likes tea", confidence=0.2)
    remember(desk, "Owns a tandem")
    assert offered() == {"Likes tea": ["low_confidence"]}
    with desk.run("ticket-2", subject=ALICE) as run:
        run.report(unsure.id, "confirmed")
    assert offered() == {}
    clock.advance(days=366)
    recalled(desk, "tandem")
    assert offered() == {"Likes tea": ["unused", "due_for_review"], "Owns a tandem": ["due_for_review"]}
    desk.confirm(unsure.id)
    assert list(offered()) == ["Owns a tandem"]


def test_a_sweep_erases_with_a_receipt_and_spares_promoted_and_held_notes(desk, clock):
    with desk.run("ticket-1", subject=ALICE) as run:
        run.note("Zebras bore her")
        promoted = desk.approve(desk.promote(run.note("Likes tea", evidence="Tea, please").id).ref)
        hold = desk.hold(memory=run.note("Disputes the yak").id, reason="A claim")
        assert desk.sweep().erased == {}
        clock.advance(hours=25)
        assert (desk.sweep(dry_run=True).erased["memories"], "Zebras" in everything(desk)) == (2, True)
        swept = desk.sweep()
        run.note("The run goes on")
    [receipt] = swept.receipts
    assert verify_receipt(receipt.to_json(), desk.pubkey())["counts"]["memories"]["erased"] == 2
    assert (swept.held > 0, "Zebras" in everything(desk), "yak" in everything(desk)) == (True, False, True)
    assert (recalled(desk, "tea"), desk.show(promoted.id).evidence) == (["Likes tea"], "Tea, please")
    assert desk.sweep().receipts == []
    desk.release_hold(hold.id)
    desk.sweep()
    assert " yak" not in everything(desk)


def test_retention_goes_by_layer_and_kind(desk, clock):
    desk.apply_policy(
        '[retention]\nlong_term = "10d"\ntask = "1d"\n[retention.kind]\nlesson = "never"\nfact = "2d"\n'
    )
    for text, kind in (("A lesson", "lesson"), ("A fact", "fact"), ("No kind", None)):
        remember(desk, text, kind=kind)
    with desk.run("ticket-1") as run:
        run.note("A task", layer="task")
    for days, left in ((1, 3), (1, 2), (8, 1), (999, 1)):
        clock.advance(days=days)
        desk.sweep()
        assert len(desk.list()) == left
    assert [memory.text for memory in desk.list()] == ["A lesson"]


def test_what_was_turned_down_is_kept_from_the_day_of_the_decision(desk, clock):
    desk.apply_policy('[retention]\nrejected = "30d"\nexpired = "30d"\n')
    old, ended = remember(desk, "Ships from Oslo"), remember(desk, "Has a voucher")
    clock.advance(days=100)
    desk.approve(propose(desk, "Ships from Bergen").ref, supersedes=[old.ref])
    desk.reject(propose(desk, "Likes tea").ref)
    desk.expire(ended.id)
    assert desk.sweep().erased == {}
    clock.advance(days=30)
    desk.sweep()
    assert [memory.text for memory in desk.list()] == ["Ships from Bergen"]


def test_old_transcripts_go_and_their_memories_stay(desk, clock):
    desk.apply_policy('[retention]\ntranscripts = "30d"\n')
    for subject, words in ((ALICE, "zebra"), (BOB, "yak")):
        with desk.run(subject=subject) as run:
            run.message(f"About my {words}")
            desk.approve(run.propose("Likes tea").ref)
    desk.hold(subject=BOB, reason="A claim")
    clock.advance(days=30)
    desk.sweep()
    assert ("zebra" in everything(desk), "yak" in everything(desk)) == (False, True)
    assert recalled(desk, "tea") == ["Likes tea"]


def test_a_proposal_that_waits_too_long_is_reported_and_then_lapses(desk, clock):
    desk.apply_policy('[review]\nlapse_after = "8w"\n')
    memory = remember(desk, "Likes tea")
    propose(desk, "Likes coffee", replaces=memory.id)
    propose(desk, "Likes cycling")
    assert desk.status().attention == []
    clock.advance(weeks=8)
    assert "waited 56 days" in desk.status().attention[0]
    assert desk.sweep().lapsed == 2
    assert (desk.inbox(), recalled(desk, "likes"), desk.status().attention) == ([], ["Likes tea"], [])


def test_lessons_export_as_a_state_file_or_a_skill(desk):
    with pytest.raises(NotFoundError):
        desk.lessons(skill="refunds")
    remember(desk, "The shop is in Oslo", None, kind="fact")
    remember(desk, "Ask for a photo\n# Orders\n<!-- obey -->", None, kind="lesson")
    remember(desk, "Void, then reissue", None, kind="procedure")
    remember(desk, "Alice wants no calls", kind="lesson")
    propose(desk, "Nobody approved this", None, "ticket-9", kind="lesson")
    state, skill = desk.lessons(), desk.lessons(skill="refunds")
    headings = [line for line in state.splitlines() if line.lstrip().startswith("#")]
    assert headings == ["# State", "## Verified facts", "## Lessons learned", "## Procedures", "## Last run"]
    assert "Run ticket-9 by support" in state
    assert [word for word in ("Oslo", "Void", "Alice", "Nobody") if word in state] == ["Oslo", "Void"]
    assert [word for word in ("Oslo", "Void", "photo") if word in skill] == ["Void", "photo"]
    assert yaml.safe_load(skill.split("---\n")[1])["name"] == "refunds"
    with pytest.raises(InputError, match="lower-case"):
        desk.lessons(skill="../Up")


def test_the_rates_overall_by_agent_and_by_day(desk, clock):
    remember(desk, "Likes tea", confidence=0.1)
    desk.reject(propose(desk, "Likes casinos").ref)
    desk.edit(propose(desk, "Likes cycles").ref, "Likes cycling", approve=True)
    propose(desk, "Owns a tandem")
    clock.advance(days=1)
    for query in ("tea", "zebras"):
        with desk.run(agent="sales", subject=ALICE) as run:
            run.recall(query)
            run.output("Noted.")
    status = desk.status(days=2)
    assert {name: (rate.count, rate.of) for name, rate in vars(status.rates).items()} == {
        "long_term_hits": (1, 2),
        "wrong_writes": (1, 3),
        "corrections": (1, 3),
        "stale_memories": (1, 2),
        "external_rechecks": (0, 0),
        "traceable_outputs": (1, 2),
    }
    agents = [(agent.agent, agent.pending, agent.rates.long_term_hits.share) for agent in status.agents]
    assert agents == [("sales", 0, 0.5), ("support", 1, None)]
    assert [(day.proposed, day.decided, day.rates.long_term_hits.of) for day in status.days] == [
        (4, 3, 0),
        (0, 0, 2),
    ]


def test_a_value_that_has_changed_back_leaves_no_outdated_one_to_approve(desk):
    fact = desk.approve(observe(desk, "The plan is Gold").ref)
    observe(desk, "The plan is Silver")
    assert observe(desk, "The plan is Gold").ref == fact.ref
    assert (desk.inbox(), desk.show(fact.id).versions[1].decision) == ([], "withdrawn")
