import pytest

from memdesk_store.tracing.why_not import same_recall
from tests.support import ALICE, BOB, propose, remember

pytestmark = pytest.mark.contract


def asked(desk, query="tea", label="probe", **options):
    with desk.run(label, subject=ALICE) as run:
        run.recall(query, **options)
    return run.id


SITUATIONS = {
    "returned": lambda desk: remember(desk, "Likes tea"),
    "pending": lambda desk: propose(desk, "Likes tea"),
    "rejected": lambda desk: desk.reject(propose(desk, "Likes tea").ref),
    "expired": lambda desk: desk.expire(remember(desk, "Likes tea").id),
    "quarantined": lambda desk: desk.quarantine(remember(desk, "Likes tea").id)[0],
    "out_of_scope": lambda desk: remember(desk, "Likes tea", None, scope=["agent"]),
    "over_budget": lambda desk: remember(desk, "Tea " * 100),
}


@pytest.mark.parametrize("kind", SITUATIONS)
def test_a_real_recall_and_a_rehearsal_give_the_same_reason(desk, kind):
    memory = SITUATIONS[kind](desk)
    tried = desk.rehearse("tea", subject=ALICE, budget=50)
    assert ["returned"] * len(tried.hits) + [left.reason.kind for left in tried.left_out] == [kind]
    assert [reason.kind for reason in desk.why_not(asked(desk, budget=50), memory.id).reasons] == [kind]


def test_the_reason_is_the_one_that_held_at_the_time(desk, clock):
    waiting, lapsing = propose(desk, "Likes cycling"), remember(desk, "Likes chess", expires_at="1d")
    run = asked(desk)
    later = remember(desk, "Likes tea")
    desk.approve(waiting.ref)
    clock.advance(days=2)
    reasons = [desk.why_not(run, memory.id).reasons[0].kind for memory in (waiting, lapsing, later)]
    assert reasons == ["pending", "no_match", "not_yet_written"]
    assert desk.why_not(asked(desk), lapsing.id).reasons[0].kind == "expired"


def test_a_low_match_is_given_its_rank(desk):
    memories = [remember(desk, "Tea" + " and more" * number) for number in range(15)]
    [reason] = desk.why_not(asked(desk), memories[13].id).reasons
    assert (reason.kind, reason.rank, reason.label) == ("below_limit", 14, "It ranked 14th. The limit was 5.")


def test_a_version_has_reasons_of_its_own(desk):
    old = remember(desk, "Likes tea")
    new = desk.edit(old.id, "Likes green tea")
    waiting = propose(desk, "Likes coffee", replaces=old.id)
    run = asked(desk)
    assert [desk.why_not(run, memory.ref).reasons[0].kind for memory in (old, new, waiting)] == [
        "superseded",
        "returned",
        "pending",
    ]


def test_a_run_that_never_asked_says_so(desk):
    memory = remember(desk, "Likes tea")
    silent, off = desk.run(subject=ALICE), desk.run(subject=ALICE, memory=False)
    assert [desk.why_not(run.id, memory.id).reasons[0].kind for run in (silent, off)] == [
        "no_recall",
        "memory_off",
    ]


def test_a_rehearsal_changes_nothing_and_a_real_recall_raises_what_it_wanted(desk):
    first, wanted = propose(desk, "Likes cycling"), propose(desk, "Likes tea")
    remember(desk, "Bob drinks tea", BOB)
    before = desk.checkpoint()
    assert [left.memory.id for left in desk.rehearse("tea", subject=ALICE).left_out] == [wanted.id]
    assert desk.rehearse("tea", subject="nobody").hits == []
    assert desk.checkpoint() == before
    asked(desk)
    assert [memory.id for memory in desk.inbox()] == [wanted.id, first.id]


def test_comparing_runs_shows_what_differs_and_why(desk):
    same, edited, gone = (remember(desk, text) for text in ("Tea at five", "Likes tea", "Tea with milk"))
    asked(desk, label="monday")
    desk.edit(edited.id, "Hates tea")
    desk.expire(gone.id)
    new = remember(desk, "Tea is free")
    asked(desk, label="friday")

    rows = {row.id: row for row in desk.compare("monday", "friday").memories}
    assert {memory: row.kind for memory, row in rows.items()} == {
        same.id: "same",
        edited.id: "other_version",
        gone.id: "only_first",
        new.id: "only_second",
    }
    assert (rows[edited.id].first.text, rows[edited.id].second.text) == ("Likes tea", "Hates tea")
    assert (rows[gone.id].second.reason.kind, rows[new.id].first.reason.kind) == (
        "expired",
        "not_yet_written",
    )


def test_a_memory_that_was_edited_later_is_told_as_it_was(desk):
    old = remember(desk, "Likes cycling")
    run = asked(desk)
    new = desk.edit(old.id, "Likes tea")
    for named in (old.id, new.ref):
        answer = desk.why_not(run, named)
        [reason] = answer.reasons
        assert (answer.memory.text, reason.kind, reason.version, reason.text) == (
            old.text,
            "no_match",
            1,
            old.text,
        )


def test_a_memory_that_was_approved_with_limits_later_was_waiting(desk):
    proposal = propose(desk, "Likes tea")
    run = asked(desk)
    copy = desk.approve(proposal.ref, scope=["agent"])
    [reason] = desk.why_not(run, copy.id).reasons
    assert (reason.kind, reason.memory_id, reason.text) == ("pending", proposal.id, "Likes tea")


def test_a_memory_past_the_limit_is_still_known_to_be_overridden(desk):
    old = remember(desk, "Tea is served in the hall upstairs", None)
    desk.approve(propose(desk, "Tea", replaces=old.id).ref, scope=["user"])
    assert [reason.kind for reason in desk.why_not(asked(desk, limit=1), old.id).reasons] == ["overridden"]
    left_out = desk.rehearse("tea", subject=ALICE, limit=1).left_out
    assert [left.reason.kind for left in left_out if left.memory.ref == old.ref] == ["overridden"]


def test_do_not_remember_and_a_prompt_are_not_taken_for_erasure(desk):
    own, general = remember(desk, "Likes tea"), remember(desk, "We close at five", None)
    with desk.run(subject=ALICE) as run:
        run.prompt([own.id])
    [placed] = desk.why_not(run.id, own.id).reasons
    assert (placed.kind, placed.step_label) == ("returned", "prompt")

    desk.do_not_remember(ALICE)
    run = asked(desk)
    for memory in (own, general):
        [reason] = desk.why_not(run, memory.id).reasons
        assert ("do not remember" in reason.label, reason.step_label) == (True, "recall, not recorded")


@pytest.mark.parametrize("options", [{"limit": 1}, {"budget": 30}, {"budget": 30, "index": True}])
@pytest.mark.parametrize("memory", [True, False])
def test_a_recall_that_is_tried_again_is_the_same_recall(desk, options, memory):
    remember(desk, "Tea " * 60)
    remember(desk, "Tea with a slice of lemon")
    with desk.run("chat", subject=ALICE) as run:
        run.note("Tea is brewing")
    with desk.run("chat", subject=ALICE, memory=memory) as run:
        hits = run.recall("tea", **options)
    trace = desk.runs(run.id)
    again = desk.rehearse(**same_recall(trace, trace.steps[0]))
    assert [(hit.ref, hit.text) for hit in again.hits] == [(hit.ref, hit.text) for hit in hits]
    assert bool(hits) == memory


def test_a_proposal_that_was_approved_with_limits_says_how_its_copy_fared(desk):
    proposal = propose(desk, "Likes tea", None)
    narrowed = propose(desk, "Tea is at four", replaces=desk.approve(proposal.ref).id)
    own = propose(desk, "Takes tea black")
    for asked_for, scope, fared in (
        (narrowed.ref, ["user"], "was returned"),
        (own.id, ["agent"], "is out of scope"),
    ):
        copy = desk.approve(asked_for, scope=scope)
        [reason] = desk.why_not(asked(desk), asked_for).reasons
        assert f"with limits, as {copy.id}. As for that memory: It {fared}" in reason.label


def test_a_memory_that_came_back_is_known_to_be_overridden_by_what_replaced_it_meanwhile(desk):
    old = remember(desk, "Tea is served in the hall upstairs", None)
    desk.expire(old.ref)
    desk.approve(propose(desk, "Tea", replaces=old.id).ref, scope=["user"])
    desk.rollback(old.id, to=1)
    for query in ("tea", "coffee"):  # the recall records no reason for what does not match
        [reason] = desk.why_not(asked(desk, query), old.id).reasons
        assert reason.kind == "overridden"
