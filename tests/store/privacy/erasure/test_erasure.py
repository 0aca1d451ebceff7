import shutil

import pytest

from memdesk import ConflictError, Desk, InputError, NotFoundError, RefusedError, StorageError
from memdesk_store.core.ids import note_id
from memdesk_store.privacy.erasure.outside import CLAUDE_CODE
from tests.support import ALICE, BOB, everything, propose, recalled, remember, sql

pytestmark = pytest.mark.contract


def test_erasing_one_subject_leaves_the_other_untouched_though_they_are_alike(desk):
    for subject in (ALICE, BOB):
        remember(desk, "Prefers window seats on long flights", subject)
        with desk.run(f"booking-{subject[0]}", subject=subject) as run:
            run.output(run.recall("seats")[0].text)
    receipt = desk.erase(subject=ALICE)
    assert (receipt.status, receipt.kept) == ("complete", [])
    assert (
        recalled(desk, "seats", BOB)
        == [desk.why("booking-b").output.text]
        == ["Prefers window seats on long flights"]
    )
    assert recalled(desk, "seats") == []


@pytest.mark.parametrize(
    ("target", "error"),
    [
        ({"subject": ""}, InputError),
        ({"subject": "%"}, NotFoundError),
        ({"subject": BOB}, NotFoundError),
        ({"memory": ""}, NotFoundError),
        ({"run": "ticket-9"}, NotFoundError),
        ({}, InputError),
        ({"subject": ALICE, "run": "ticket-1"}, InputError),
    ],
)
def test_no_match_is_an_error(desk, target, error):
    remember(desk, "Likes tea")
    with pytest.raises(error):
        desk.erase(**target)
    assert desk.receipts() == []


def test_a_near_identical_id_is_named_but_not_erased(desk):
    remember(desk, "Likes tea")
    with pytest.raises(NotFoundError, match=f"Did you mean '{ALICE}'"):
        desk.erase(subject="Alice@Example.com", dry_run=True)
    remember(desk, "Likes coffee", "Alice@Example.com")
    assert desk.erase(subject="Alice@Example.com", dry_run=True).lookalikes == [ALICE]
    desk.erase(subject="Alice@Example.com")
    assert [memory.text for memory in desk.list()] == ["Likes tea"]


def test_a_subject_goes_in_every_layer_and_state_under_every_alias(desk):
    with desk.run("marker-label", subject=ALICE) as run:
        run.message("marker message")
        run.tool_call("marker tool", "marker input")
        run.recall("marker query")
        run.note("marker session note")
        run.note("marker task note", layer="task")
        run.propose("marker external", layer="external")
        edited = run.propose("marker first", evidence="marker evidence")
        desk.run("marker-child", parent=run.id).output("marker from a helper")
    desk.edit(desk.approve(edited.id).id, "marker second", reason="marker reason")
    desk.alias(ALICE, "marker-alias")
    desk.reject(propose(desk, "marker rejected", "marker-alias").id, reason="marker verdict")

    preview = desk.erase(subject="marker-alias", dry_run=True)
    assert "marker" in everything(desk)
    assert preview.names == [ALICE, "marker-alias"]
    assert preview.versions_by_layer == {"session": 1, "task": 1, "external": 1, "long_term": 3}
    assert preview.versions_by_state == {"active": 3, "pending": 1, "superseded": 1, "rejected": 1}
    found = {kind: count.found for kind, count in preview.counts.items() if kind != "other_records"}
    assert found == {
        "memories": 5, "versions": 6, "evidence": 2,
        "embeddings": 0, "index_snapshots": 0, "runs": 3, "messages": 1, "tool_calls": 1,
        "queries": 1, "outputs": 1, "review_notes": 2, "names": 2,
    }  # fmt: skip

    receipt = desk.erase(subject="marker-alias", confirm=preview.confirm)
    assert receipt.counts == {kind: vars(count) for kind, count in preview.counts.items()}
    assert "marker" not in everything(desk)
    assert ALICE not in everything(desk)
    assert (desk.list(), len(desk.list(state="erased")), desk.inbox()) == ([], 5, [])
    assert desk.verify()


def test_an_erased_run_keeps_its_shape(desk):
    kept = remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("tea")
        written = run.propose("Has a cat")
        run.output("Noted.")
    desk.erase(run="ticket-2")
    trace = desk.runs(run.id)
    assert (trace.erased, trace.label) == (True, None)
    assert [(step.kind, step.text, step.erased) for step in trace.steps] == [
        (k, None, True) for k in ("recall", "write", "output")
    ]
    assert (desk.show(written.id).state, desk.show(kept.id).state) == ("erased", "active")
    with pytest.raises(NotFoundError):
        desk.runs("ticket-2")


@pytest.fixture
def elsewhere(local_desk):
    """A local Desk with its own connections and caches. Ask for it before `desk`, which forbids new ones."""
    with Desk() as other:
        yield other


def test_what_derives_from_a_memory_goes_too_across_subjects_and_stays_gone(elsewhere, desk):
    source = remember(desk, "Is allergic to bergamot")
    summary = remember(desk, "Household summary: no Earl Grey", BOB, derived_from=[source.id])
    desk.edit(summary.id, "Household summary: avoid Earl Grey")
    remember(desk, "Stock less Earl Grey", None, derived_from=[summary.id])
    remember(desk, "Likes cycling", BOB)

    assert len(desk.erase(memory=source.id, dry_run=True).derived) == 2
    desk.erase(memory=source.id)
    for each in (elsewhere, desk):
        assert [memory.text for memory in each.list()] == ["Likes cycling"]
        with pytest.raises(RefusedError, match="erased"):
            propose(each, "Another summary", derived_from=[source.id])
        with pytest.raises(NotFoundError, match="already been erased"):
            each.erase(memory=source.id)


def test_one_version_with_a_pasted_secret_goes_and_the_memory_stays(desk):
    secret = "sk-test-4f9a1c77b2e0"
    with desk.run("ticket-1", subject=ALICE) as run:
        run.message(f"Here is the key: {secret}")
        run.output("Deploys go to the staging cluster on Thursdays, understood.")
        memory = run.propose(f"Deploys go to the staging cluster on Thursdays, with {secret}")
    desk.approve(memory.id)
    desk.edit(memory.id, "Deploys go to the staging cluster on Thursdays")
    desk.rollback(memory.id)
    desk.rollback(memory.id)

    with pytest.raises(InputError, match="names one version"):
        desk.erase(memory=memory.ref)
    desk.erase(version=memory.ref)
    assert secret not in everything(desk)
    assert [version.text is None for version in desk.show(memory.id).versions] == [True, False, True, False]
    assert recalled(desk, "deploys") == ["Deploys go to the staging cluster on Thursdays"]
    assert desk.why("ticket-1").output.text is not None


def test_erasing_the_live_or_the_waiting_version_leaves_the_other(desk):
    memory = remember(desk, "Likes tea")
    desk.erase(version=propose(desk, "Likes coffee", replaces=memory.id).ref)
    assert (desk.inbox(), recalled(desk, "likes")) == ([], ["Likes tea"])
    desk.erase(version=desk.edit(memory.id, "Likes cocoa").ref)
    assert (desk.show(memory.id).state, desk.show(memory.id).text, recalled(desk, "likes")) == (
        "superseded",
        "Likes tea",
        [],
    )
    assert desk.rollback(memory.id).text == "Likes tea"


def test_no_open_connection_returns_the_text_again(elsewhere, desk):
    remember(desk, "Likes tea")
    assert recalled(desk, "tea") == [memory.text for memory in desk.search("tea")] == ["Likes tea"]
    elsewhere.erase(subject=ALICE)
    assert recalled(desk, "tea") == desk.search("tea") == []


def test_a_run_that_began_before_the_erasure_cannot_write_after_it(desk):
    shared_fact = remember(desk, "The courier is on strike", None)
    hers, about_her, saw_it = desk.run(subject=ALICE), desk.run(subject=BOB), desk.run(subject="carol")
    saw_it.recall("courier")
    desk.erase(subject=ALICE)
    desk.erase(memory=shared_fact.id)

    late_writes = [
        lambda: hers.propose("Likes tea"),
        lambda: hers.output("Dear Alice"),
        lambda: about_her.propose("Likes tea", subject=ALICE),
        lambda: saw_it.output("The courier is on strike"),
        lambda: desk.continue_run(hers.id),
    ]
    for write in late_writes:
        with pytest.raises(RefusedError, match="Start a new run"):
            write()
    hers.end()
    remember(desk, "Likes coffee")
    assert recalled(desk, "likes") == ["Likes coffee"]


def test_a_confirmation_is_bound_to_the_preview(desk):
    remember(desk, "Likes tea")
    preview = desk.erase(subject=ALICE, dry_run=True)
    remember(desk, "Likes cycling", BOB)
    assert desk.erase(subject=ALICE, dry_run=True).confirm == preview.confirm
    remember(desk, "Likes coffee")
    with pytest.raises(ConflictError, match="Preview again"):
        desk.erase(subject=ALICE, confirm=preview.confirm)
    assert len(desk.list(subject=ALICE)) == 2


def test_a_damaged_record_does_not_stand_in_the_way(desk, home):
    remember(desk, "Likes tea")
    sql(home, "UPDATE sealed SET body = wrap WHERE id LIKE 'm%'")
    receipt = desk.erase(subject=ALICE)
    before = receipt.checks[0]
    assert (receipt.status, before["name"], before["tested"] - before["passed"]) == (
        "complete",
        "readable_before",
        1,
    )


def damage(home, record):
    assert sql(home, f"UPDATE sealed SET body = wrap WHERE id = '{record}' RETURNING id")


@pytest.mark.parametrize(
    ("record", "warning"),
    [
        ("her version", "quotations of them could not be searched for"),
        ("her run", None),
        ("her delivery", None),
        ("her output", None),
        *((f"his {each}", "could not be searched. They stay") for each in ("version", "edit", "note", "run")),
    ],
)
def test_nor_does_one_that_the_search_comes_upon_and_what_it_missed_is_said(desk, home, record, warning):
    with desk.run("harbour-call", subject=ALICE) as her_run:
        hers = desk.approve(her_run.propose("Likes tea").ref)
        his = her_run.propose("Owns a kayak", subject=BOB, scope=["user", "conversation"])
    desk.edit(his.id, "Owns two kayaks", approve=True)
    with desk.run("ticket-2", subject=BOB) as his_run:
        his_run.propose(f"Shares a flat with {ALICE}", idempotency_key="flat")
        proposed = desk.log(action="memory.proposed", limit=1)[0]
    with desk.run("ticket-3", agent=CLAUDE_CODE, subject=ALICE) as delivery:
        output = delivery.output(delivery.recall("tea")[0].text)
    damaged = {
        "her version": hers.ref,
        "her run": her_run.id,
        "her delivery": delivery.id,
        "her output": output.id,
        "his version": his.ref,
        "his edit": f"{his.id}@2",
        "his note": note_id(proposed.seq),
        "his run": his_run.id,
    }[record]
    damage(home, damaged)
    preview = desk.erase(subject=ALICE, decisions={"all": "redact"}, dry_run=True)
    receipt = desk.erase(subject=ALICE, decisions={"all": "redact"}, confirm=preview.confirm)
    assert desk.show(hers.id).state == "erased"
    for said in (preview.warnings, receipt.not_covered):
        assert [warning in line for line in said if damaged in line] == ([True] if warning else [])


@pytest.mark.parametrize(("is_damaged", "exported"), [(False, 4), (True, 3)])
def test_an_erasure_ends_though_damage_keeps_a_check_from_one_memory(home, is_damaged, exported):
    with Desk() as desk, desk.run("ticket-2", subject=BOB) as his_run:
        his_run.propose("Owns a kayak", subject=ALICE)
        remember(desk, "Likes tea")
    if is_damaged:
        damage(home, his_run.id)
    with Desk() as desk:
        receipt = desk.erase(subject=ALICE)
    tested = {check["name"]: check["tested"] for check in receipt.checks}
    assert (receipt.status, tested["absent_from_recall"]) == ("complete", 2)
    assert tested["absent_from_export"] == exported


def test_without_a_subjects_names_an_erasure_changes_nothing(desk, home):
    remember(desk, "Likes tea")
    [(name,)] = sql(home, "SELECT id FROM sealed WHERE id LIKE 'p%.%'")
    damage(home, name)
    with pytest.raises(StorageError, match="does not open with its key"):
        desk.erase(subject=ALICE)
    assert [memory.text for memory in desk.list()] == ["Likes tea"]


@pytest.mark.sqlite
def test_old_data_beside_current_keys_reads_without_the_erased_and_takes_no_write(home, tmp_path):
    with Desk() as desk:
        propose(desk, "Likes coffee")
        remember(desk, "Likes tea")
        remember(desk, "Likes cycling", BOB)
    shutil.copytree(home / "data", tmp_path / "before")
    with Desk() as desk:
        desk.erase(subject=ALICE)
    shutil.rmtree(home / "data")
    shutil.copytree(tmp_path / "before", home / "data")

    for checkpoint_is_lost in (False, True):
        if checkpoint_is_lost:
            (home / "keys" / "checkpoint").write_bytes(b"")
        with Desk() as old:
            assert "older than its keys" in old.warning
            assert [m.text for m in old.list()] == [m.text for m in old.search("likes")] == ["Likes cycling"]
            assert (old.inbox(), ALICE in everything(old)) == ([], False)
            with pytest.raises(StorageError, match="memdesk restore"):
                propose(old, "Likes running", BOB)
