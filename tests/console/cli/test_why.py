import csv
import io
import shlex
import sys
from pathlib import Path

import pytest

from tests import refunds
from tests.console.cli.harness import as_json, refusal, run, says
from tests.support import ALICE, HOSTILE, propose, remember

AGENT = """
def answer(replay):
    print("thinking")
    return "A window seat." if replay.memories else "An aisle seat."

def broken(replay):
    raise KeyError("model")

if __name__ == "__main__":
    import json, sys
    print("A window seat." if json.load(sys.stdin)["memories"] else "An aisle seat.")
"""


@pytest.fixture
def memory(desk, monkeypatch):
    Path("seat_agent.py").write_text(AGENT)
    monkeypatch.setattr(sys, "path", list(sys.path))
    memory = remember(desk, f"Prefers window seats {HOSTILE}")
    with desk.run("ticket-2", subject=ALICE) as agent:
        agent.recall("seat")
        agent.output(f"=A window seat. Boarding is at six. {HOSTILE}")
    return memory


def test_why_shows_each_sentence_with_its_support(memory):
    printed = says("why", "boarding is at six")
    assert f"=A window seat.\n   supported by {memory.ref}" in printed
    assert "Boarding is at six.\n   no memory supports this" in printed


@pytest.mark.parametrize(
    "way", [["--callable", "seat_agent:answer"], ["--command", shlex.join([sys.executable, "seat_agent.py"])]]
)
def test_a_removal_test_runs_through_the_users_agent(memory, way):
    [changed] = as_json("why", "ticket-2", "--test", *way)["test"]["changed"]
    assert (changed["memories"][0]["id"], changed["answer"]) == (memory.id, "An aisle seat.")
    assert "In replays, the answer changed without it." in says("why", "ticket-2")


def test_a_removal_test_without_a_working_agent_fails_plainly(memory):
    assert "--callable, --command or --endpoint" in refusal("why", "ticket-2", "--test")
    assert "raised KeyError" in refusal("why", "ticket-2", "--test", "--callable", "seat_agent:broken")


def test_impact_exports_one_safe_row_for_each_output(memory):
    [row] = csv.DictReader(io.StringIO(says("impact", memory.id, "--format", "csv")))
    assert (row["run"], row["subject"], row["via"], row["text"][:3]) == ("ticket-2", ALICE, memory.ref, "'=A")


def test_every_tracing_command_shows_stored_text_as_text(desk, memory):
    waiting = propose(desk, f"Hates seats {HOSTILE}")
    for command in (
        ["why", "ticket-2"],
        ["why-not", "ticket-2", waiting.id],
        ["impact", memory.id],
        ["lineage", memory.id],
        ["compare", "ticket-2", memory.run_id],
        ["recall", "seat", "--subject", ALICE, "--dry-run"],
        ["recall", "seat", "--subject", ALICE, "--prompt"],
        ["expand", memory.id, "--subject", ALICE, "--to", "trace"],
    ):
        printed = says(*command)
        assert "[/b]" in printed, command
        assert not set(printed) & set("\x1b\x00\u202e"), command


def test_a_failing_model_is_one_plain_warning(memory, monkeypatch):
    monkeypatch.setenv("MEMDESK_EMBEDDER", "./missing")
    result = run("why", "ticket-2")
    [warning] = result.err.splitlines()
    assert (result.code, warning.startswith("memdesk: warning: The model ./missing")) == (0, True)


def test_impact_lists_the_people_and_why_not_takes_words(desk):
    story = refunds.play(desk)
    assert "“It is in the handbook”" in says("why", "t-2")
    rows = list(csv.DictReader(io.StringIO(says("impact", story.rule.ref, "--people", "--format", "csv"))))
    assert [(row["tie"], row["ticket"]) for row in rows[:2]] == [("cited", "t-3"), ("supported", "t-2")]
    assert "It had not been written yet." in says("why-not", "t-2", "old orders")
    assert story.rule.id in refusal("why-not", "t-2", "orders refunds")
    assert [each["label"] for each in as_json("runs", "--no-recalls", "--no-writes")] == ["t-4"]


def test_an_incident_is_followed_from_a_child_run_to_the_inbox(desk):
    story = refunds.play(desk)
    assert "given to a child run" in says("why", "it is not too late")
    desk.edit(story.rule.id, refunds.RIGHT, chain=True, reason="Legal says 30")
    with desk.run(subject=ALICE) as agent:
        agent.recall("refunds")
        agent.output("You have a month.")
    assert "1 more person got other versions" in says("impact", story.rule.ref, "--people")
    assert ALICE in says("impact", story.rule.ref, "--through", "2", "--people", "--format", "csv")
    assert "sent back by" in says("inbox")
    assert "“Legal says 30”" in says("show", story.derived.id)
