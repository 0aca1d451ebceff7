from tests.console.cli.harness import as_json, refusal, run, says
from tests.support import ALICE, BOB, remember


def test_a_merge_asks_first_and_removing_the_alias_says_where_the_records_stay(desk):
    remember(desk, "Likes tea.")
    remember(desk, "Likes cycling.", BOB)
    merge = "subject", "merge", ALICE, BOB
    assert "--yes" in refusal(*merge)
    declined = run(*merge, typed=["n"])
    assert (declined.code, "1 memory and 1 run" in declined.err) == (1, True)
    assert "changed since the preview" in refusal(*merge, "--confirm", "stale")
    assert "now one" in says(*merge, "--confirm", as_json(*merge, "--dry-run")["confirm"])
    assert f"All records stay with {ALICE}" in says("subject", "unalias", ALICE, BOB)
    assert [(each.subject, each.memories) for each in desk.subjects()] == [(ALICE, 2)]
