"""Reviewing, the policy and the chores, on the command line."""

from pathlib import Path

from tests.console.cli.harness import as_json, refusal, run, says
from tests.support import propose, recalled, remember


def test_duplicates_share_a_line_and_one_merge_settles_them(desk):
    first, *_ = (propose(desk, text) for text in ("Likes tea", "likes tea.", "Likes tea!"))
    [_, line] = says("inbox").splitlines()
    assert "×3" in line
    says("merge", "--group", first.id, typed=["y"])
    assert (recalled(desk, "tea"), as_json("inbox")) == (["Likes tea"], [])


def test_a_bulk_approval_asks_first_leaves_out_flagged_ones_and_can_be_undone(desk):
    propose(desk, "Likes tea")
    secret = propose(desk, "Her password is hunter22")
    assert run("approve", "--all").code == run("approve", "--all", typed=["n"]).code == 1
    assert len(desk.inbox()) == 2
    result = run("approve", "--all", typed=["y"])
    assert "Approved 1. Skipped 1" in result.out
    assert f"{secret.ref}: It is flagged (secret)" in result.err
    assert "is pending: Likes tea" in says("undo")


def test_a_flag_selects_proposals(desk):
    plain, secret = propose(desk, "Likes tea"), propose(desk, "Her password is hunter22")
    assert [memory["id"] for memory in as_json("inbox", "--flag", "secret")] == [secret.id]
    assert "--include-flagged" in refusal("approve", "--flag", "secret", "--yes")
    says("reject", "--flag", "secret", "--yes")
    assert [memory.id for memory in desk.inbox()] == [plain.id]


def test_approving_a_contradiction_says_that_the_other_stays(desk):
    old, new = remember(desk, "Refunds within 90 days"), propose(desk, "Refunds within 30 days")
    assert f"contradicts {old.ref}" in says("approve", new.ref)
    says("undo")
    assert "contradicts" not in says("approve", new.ref, "--supersedes", old.ref)
    assert recalled(desk, "refunds") == [new.text]


def test_a_policy_saved_on_windows_is_tried_applied_and_obeyed(desk):
    text = says("policy", "example") + '[[rule]]\nname = "rest"\naction = "two_reviewers"\n'
    Path("policy.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    propose(desk, "Her password is hunter22")
    assert as_json("policy", "try", "policy.toml")["rules"][0]["outcomes"] == {"reject": 1}
    says("policy", "apply", "policy.toml")
    assert says("policy", "show") == text
    memory = propose(desk, "Likes tea")
    assert "needs two" in says("inbox")
    assert "waits for a second reviewer" in says("approve", memory.id)


def test_a_faulty_policy_names_its_line():
    Path("policy.toml").write_text('[retention]\nsession = "a day"\n')
    assert "Line 2 of the policy" in refusal("policy", "apply", "policy.toml")


def test_status_exits_with_3_once_a_proposal_is_overdue(desk, clock):
    assert run("status").code == 0
    clock.advance(weeks=-8)
    propose(desk, "Likes tea")
    result = run("status")
    assert (result.code, "1 pending" in result.out, "waited 56 days" in result.out) == (3, True, True)


def test_the_chores(desk, clock):
    clock.advance(days=-2)
    with desk.run("ticket-1") as agent:
        agent.note("In a hurry")
    lesson = remember(desk, "Ask for a photo", None, kind="lesson", confidence=0.1)
    assert "confidence was under 50%" in says("stale")
    says("confirm", lesson.id)
    assert as_json("stale") == []
    assert "Would erase: 1 memory" in says("sweep", "--dry-run")
    assert "is complete" in says("sweep")
    assert "Scanned 1 memory; 0 flagged" in says("scan")
    says("lessons", "SKILL.md", "--skill", "claims")
    assert "- Ask for a photo" in Path("SKILL.md").read_text()
