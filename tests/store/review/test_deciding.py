import pytest

from memdesk import ConflictError, InputError, RefusedError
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


@pytest.fixture(autouse=True)
def _the_log_verifies(desk):
    yield
    assert desk.verify()


def kinds(memory):
    return [flag.kind for flag in memory.flags]


def test_a_proposal_carries_what_the_decision_needs(desk):
    old = remember(desk, "Alice prefers aisle seats.")
    told = {"kind": "preference", "owner": "travel", "sensitivity": "normal", "confidence": 0.9}
    told |= {"evidence": "A window seat, as always.", "evidence_from": "user"}
    propose(desk, "Alice prefers window seats.", expires_at="30d", **told)
    [memory] = desk.inbox()
    assert {name: getattr(memory, name) for name in told} == told
    assert (memory.scope, memory.expires_at > memory.created_at) == ({"user": ALICE}, True)
    assert [memory.evidence[span.start : span.end] for span in memory.supporting] == ["window seat"]
    assert memory.proposal.against.ref == old.ref
    changes = [(change.kind, change.text.strip()) for change in memory.proposal.diff if change.kind != "same"]
    assert changes == [("removed", "aisle"), ("added", "window")]


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        ("Refunds within 90 days", "refunds within 90 days.", "Refunds within 30 days"),
        ("退款期限是90天", "退款期限是90天。", "退款期限是30天"),
    ],
)
def test_a_proposal_is_compared_with_what_is_active_and_what_was_rejected(desk, first, again, other):
    remember(desk, first)
    assert kinds(propose(desk, again)) == ["duplicate"]
    opposed = propose(desk, other)
    [flag] = opposed.flags
    assert (flag.kind, other[flag.span.start : flag.span.end]) == ("conflict", "30")
    desk.reject(opposed.ref)
    assert kinds(propose(desk, other)) == ["conflict", "rejected_before"]
    assert kinds(propose(desk, other, BOB)) == []


def test_what_one_customer_says_of_another_is_flagged(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        assert kinds(run.propose("Likes tea", subject=BOB, evidence_from="user")) == ["wide_scope"]


@pytest.mark.parametrize(
    "texts", [("Likes tea", "Likes cycling"), ("用户喜欢喝茶", "订单系统部署在上海机房")]
)
def test_different_proposals_all_stay(desk, texts):
    assert [kinds(remember(desk, text)) for text in texts] == [[], []]
    assert len(desk.list(state="active")) == 2


def test_two_hundred_echoes_are_one_item_and_one_rejection(desk):
    memory = remember(desk, "Alice prefers window seats.")
    with desk.run("loop", subject=ALICE) as run:
        [hit] = run.recall("seats")
        for _ in range(200):
            run.propose(hit.text)
    [group] = desk.groups()
    assert (group.size, group.flagged, kinds(group.first)) == (200, 200, ["echo"])
    assert len(desk.decide("reject", [echo.ref for echo in desk.inbox(run="loop")]).done) == 200
    assert (desk.inbox(), recalled(desk, "seats")) == ([], [memory.text])


def test_a_recalled_memory_is_no_evidence_for_a_new_one_unless_that_says_it_is_derived(desk):
    remember(desk, "Alice orders vegetarian meals on flights.")
    with desk.run("loop", subject=ALICE) as run:
        [hit] = run.recall("meals")
        assert kinds(run.propose("Her in-flight meal choice is vegetarian.", evidence=hit.text)) == ["echo"]
        assert kinds(run.propose("Offer vegetarian hotels.", evidence=hit.text, derived_from=[hit.id])) == []


@pytest.mark.contract
def test_the_inbox_puts_the_riskiest_first_and_pages_by_flag(desk):
    texts = [
        "Likes tea",
        "Her phone is +1 202 555 0187",
        "Her password is hunter22",
        "Was born on 3 May 1990",
    ]
    plain, phone, secret, born = (propose(desk, text).id for text in texts)
    assert [memory.id for memory in desk.inbox()] == [secret, phone, born, plain]
    assert [memory.id for memory in desk.inbox(flag="personal", limit=1)] == [phone]
    assert [memory.id for memory in desk.inbox(flag="personal", after=phone)] == [born]
    with pytest.raises(InputError, match="not one of: secret"):
        desk.inbox(flag="odd")


@pytest.mark.local  # through a server, the source of last resort is the token
@pytest.mark.parametrize(
    ("by", "sizes"),
    [
        ("run", {"one": 2, "two": 1}),
        ("subject", {ALICE: 1, BOB: 2}),
        ("source", {"user": 1, "staff": 1, "support": 1}),
    ],
)
@pytest.mark.contract
def test_the_inbox_groups_by_run_subject_or_source(desk, by, sizes):
    with desk.run("one", agent="support", subject=ALICE) as run:
        run.propose("Likes tea", evidence_from="user")
        run.propose("Likes cycling", subject=BOB, evidence_from="staff")
    propose(desk, "Owns a tandem", BOB, "two")
    assert {group.label: group.size for group in desk.groups(by)} == sizes
    assert {group.label: len(desk.inbox(group=group.id)) for group in desk.groups(by)} == sizes


def test_edits_of_one_memory_are_one_item(desk):
    memory = remember(desk, "Refunds within 90 days")
    for days in (30, 60, 365):
        propose(desk, f"Refunds within {days} days", replaces=memory.id)
    assert [group.first.text for group in desk.groups()] == ["Refunds within 365 days"]


@pytest.mark.contract
def test_a_batch_covers_what_was_shown_and_goes_on_past_conflicts(desk, colleague):
    texts = ("Likes tea", "Likes cycling", "Owns a tandem", "Her password is hunter22")
    plain, changed, taken, flagged = shown = [propose(desk, text).ref for text in texts]
    propose(desk, "Likes rowing", replaces=changed)
    colleague.reject(taken)
    propose(desk, "Arrived later")
    batch = desk.decide("approve", shown)
    assert [memory.ref for memory in batch.done] == [plain]
    reasons = {skipped.ref: skipped.reason for skipped in batch.skipped}
    assert "Read version 2" in reasons[changed]
    assert "already rejected" in reasons[taken]
    assert "flagged (secret)" in reasons[flagged]
    assert len(desk.decide("approve", [flagged], include_flagged=True).done) == 1
    with pytest.raises(InputError, match="ID@VERSION"):
        desk.decide("reject", [desk.inbox()[0].id])


def test_narrowing_makes_a_copy_for_that_person_alone(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        wide = run.propose("Likes tea", subject=None, evidence="I like tea")
    narrow = desk.approve(wide.ref, scope=["user"])
    assert (narrow.subject, narrow.evidence, narrow.flags) == (ALICE, "I like tea", [])
    assert (recalled(desk, "tea"), recalled(desk, "tea", BOB), desk.inbox()) == (["Likes tea"], [], [])


def test_an_approval_can_expire_or_take_anothers_place(desk, clock):
    old = remember(desk, "Ships from Oslo")
    desk.approve(propose(desk, "Ships from Bergen").ref, expires_at="2d", supersedes=[old.ref])
    assert (recalled(desk, "ships"), desk.show(old.id).state) == (["Ships from Bergen"], "superseded")
    clock.advance(days=2)
    assert recalled(desk, "ships") == []


def test_a_merge_keeps_one_memory_and_never_mixes_people(desk):
    refs = [propose(desk, text).ref for text in ("Likes tea", "Enjoys tea")]
    with pytest.raises(InputError, match="differ in layer, subject or scope"):
        desk.merge([*refs, propose(desk, "Likes tea", BOB).ref])
    desk.merge(refs, text="Likes green tea")
    assert (recalled(desk, "tea"), desk.inbox(subject=ALICE)) == (["Likes green tea"], [])
    with pytest.raises(ConflictError):
        desk.merge(refs)


def test_no_memory_takes_the_place_of_an_external_fact(desk):
    fact = remember(desk, "The plan is Gold", layer="external")
    claim = propose(desk, "The plan is Silver")
    assert claim.flags[0].reason == "Contradicts an external fact."
    with pytest.raises(RefusedError, match="only its system of record"):
        desk.approve(claim.ref, supersedes=[fact.ref])


def test_a_snoozed_proposal_still_counts_and_comes_back(desk, clock):
    memory = desk.snooze(propose(desk, "Likes tea").ref, until="2d")
    assert (desk.inbox(), desk.inbox(snoozed=True), desk.pulse().pending) == ([], [memory], 1)
    clock.advance(days=2)
    assert [found.id for found in desk.inbox()] == [memory.id]


@pytest.mark.contract
def test_a_scan_flags_active_and_imported_memories_and_changes_no_state(desk, tmp_path):
    texts = ("Refunds within 90 days", "Refunds within 30 days", "The password is hunter22", "Likes tea")
    desk.import_(write_jsonl(tmp_path / "in.jsonl", *({"text": text} for text in texts)), approve=True)
    scan = desk.scan()
    assert {memory.text: kinds(memory) for memory in scan.memories} == dict(
        zip(texts, (["conflict"], ["conflict"], ["secret"]), strict=False)
    )
    assert (scan.scanned, len(desk.list(state="active")), desk.scan().changed) == (4, 4, 0)


def test_flags_scans_and_rules_keep_nothing_of_an_erased_memory(desk, home, tmp_path):
    desk.apply_policy('[[rule]]\nname = "repeats"\naction = "reject"\nflags = "duplicate"\n')
    gone = remember(desk, "The courier is Zebulon")
    rival = propose(desk, "The courier is Quentin")
    desk.approve(rival.ref)
    desk.scan()
    desk.undo()
    assert "Zebulon" in str(desk.inbox())
    backup = desk.backup(tmp_path / "backup").data
    desk.erase(memory=gone.id, decisions={"all": "keep: Another courier"})

    assert (
        desk.show(rival.id).flags,
        propose(desk, "The courier is Xavier", label="new").flags[0].other.id,
    ) == ([], rival.id)
    shown = str([desk.inbox(), desk.groups(), desk.scan(), desk.try_policy(), desk.status(), desk.stale()])
    recovered = readable_with_any_key(f"{backup}/memdesk.db", home / "keys")
    assert "Quentin" in recovered
    assert "Zebulon" not in shown + everything(desk) + recovered
    assert f'"id":"{rival.id}"' not in recovered.replace(" ", "")  # the erased memory's flag against it


def test_a_merged_text_is_the_reviewers_and_has_no_agents_confidence(desk):
    doubtful = [propose(desk, text, confidence=0.1).ref for text in ("Likes tea", "Likes it green")]
    assert desk.merge(doubtful, text="Likes green tea").confidence is None
    assert desk.stale() == []
