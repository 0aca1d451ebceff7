"""What scripts rely on: the fields of `--json`, how a command fails, and that stored text stays text."""

import csv
import io
import json
from pathlib import Path

import pytest

from memdesk import Request
from tests.console.cli.harness import as_json, refusal, run, says
from tests.support import ALICE, BOB, HOSTILE, NO_SUCH_MEMORY, propose, remember, write_jsonl

MEMORY = {"id", "version", "text", "state", "layer", "subject", "run", "run_id", "flags"}


@pytest.mark.parametrize(
    "command", [["inbox"], ["list", "--subject", ALICE, "--state", "pending"], ["search", "tea"]], ids=str
)
def test_listings_are_arrays_of_memories(desk, command):
    tea = propose(desk, "Alice likes tea.")
    remember(desk, "Bob rides a bicycle.", BOB)
    [listed] = as_json(*command)
    assert listed.keys() >= MEMORY
    assert (listed["id"], listed["run"], listed["state"]) == (tea.id, "ticket-1", "pending")


def test_json_is_cut_short_only_by_a_limit_and_leaves_out_the_erased(desk):
    says("import", write_jsonl(Path("in.jsonl"), *({"text": f"Fact {n}"} for n in range(61))))
    erased = desk.list()[0].id
    desk.erase(memory=erased)
    assert (len(as_json("list")), len(as_json("inbox")), len(as_json("list", "--limit", 3))) == (60, 60, 3)
    assert [memory["id"] for memory in as_json("list", "--state", "erased")] == [erased]


def test_decisions_print_the_memories_that_they_changed(desk):
    tea, mood = propose(desk, "Alice likes tea."), propose(desk, "Alice is rude.")
    with desk.run("ticket-2", subject=ALICE) as agent:
        note = agent.note("Alice flies on Monday.", layer="task")
    assert [memory["state"] for memory in as_json("approve", tea.id[:8])] == ["active"]
    assert [memory["state"] for memory in as_json("reject", mood.ref, "--reason", "A mood")] == ["rejected"]
    assert as_json("edit", tea.id, "--text", "Alice likes oolong.")["version"] == 2
    assert as_json("expire", tea.id)["state"] == "expired"
    assert as_json("promote", note.id)["layer"] == "long_term"
    assert as_json("show", tea.id).keys() >= MEMORY


def test_runs_why_and_impact_lead_from_an_output_to_its_memory_and_back(desk):
    tea = remember(desk, "Alice likes tea.")
    with desk.run("ticket-2", agent="sales", subject=ALICE) as agent:
        agent.recall("tea")
        answer = agent.output("One tea, coming up.")
    newest = as_json("runs")[0]
    assert (newest["id"], newest["label"], newest["agent"]) == (agent.id, "ticket-2", "sales")
    assert [step["kind"] for step in as_json("runs", "ticket-2")["steps"]] == ["recall", "output"]
    [cause] = as_json("why", answer.id)["memories"]
    assert [cause[name] for name in ("id", "version", "text", "run")] == [tea.id, 1, tea.text, "ticket-1"]
    assert cause["evidence"]
    impact = as_json("impact", tea.id)
    assert [(output["id"], output["run"]) for output in impact["outputs"]] == [(answer.id, "ticket-2")]
    assert impact["derived"] == []


def test_audit_and_upkeep_commands_print_json(desk):
    remember(desk, "Alice likes tea.")
    assert as_json("pubkey") == {"key": desk.pubkey()}
    assert as_json("checkpoint") == {"checkpoint": desk.checkpoint()}
    assert as_json("verify")["events"] == len(as_json("log"))
    assert as_json("status")["pending"] == 0
    assert as_json("export", "--subject", ALICE)["subject"] == ALICE
    assert Path(as_json("backup", "monday")["data"]).name == "monday"
    assert as_json("restore", "monday")["erased_again"] == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["show", NO_SUCH_MEMORY], NO_SUCH_MEMORY),
        (["why", "nothing"], "nothing"),
        (["import", "missing.jsonl"], "missing.jsonl"),
        (["erase", "--yes"], "exactly one"),
        (["erase", "--subject", "", "--yes"], "empty"),
        (["erase", "--subject", BOB, "--yes"], BOB),
        (["erase", "--subject", ALICE], "--yes"),
        (["erase", "--subject", ALICE, "--yes", "--decide", "erase"], "ID=erase"),
        (["erase", "--subject", ALICE, "--yes", "--due", "soon"], "not a time"),
        (["erase", "--subject", ALICE, "--yes", "--receipt", "no/folder.json"], "Cannot write"),
        (["erase", "--subject", ALICE, "--dry-run", "--receipt", "r.json"], "no receipt"),
        (["erase", "--subject", ALICE, "--confirm", "stale"], "since the preview"),
        (["residue", "missing", "--subject", ALICE], "nothing to search"),
        (["log", "--action", "danced"], "memory.approved"),
        (["log", "--format", "leaves", "--limit", "1"], "whole log"),
        (["verify", "--receipt", "missing.json"], "missing.json"),
        (["verify", "--receipt", "junk"], "not valid JSON"),
        (["verify", "--checkpoint", "junk"], "well-formed"),
        (["verify", "--checkpoint", "empty"], "well-formed"),
        (["verify", "--log", "junk"], "Line 1"),
        (["verify", "--log", "binary"], ""),
        (["verify", "--key", "junk"], "not a public key"),
        (["export", "all.html"], "one subject"),
        (["backup"], "Name a folder"),
        (["restore", "junk"], "not a whole backup"),
        (["restore"], "nothing to restore"),
        ([], "needs a terminal"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_failure_is_one_plain_line_and_changes_nothing(desk, command, cause):
    remember(desk, "Alice likes tea.")
    for name, content in {"junk": b"junk\n", "empty": b"", "binary": b"\x80\x00\xff"}.items():
        Path(name).write_bytes(content)
    before = desk.checkpoint()
    assert cause in refusal(*command)
    assert desk.checkpoint() == before


def test_missing_keys_are_an_error_and_never_a_fresh_store(home):
    says("import", write_jsonl(Path("in.jsonl"), {"text": "Likes tea"}))
    (home / "keys").rename("elsewhere")
    assert "no keys" in refusal("list")
    assert not (home / "keys").exists()


def test_hostile_text_is_shown_and_never_obeyed(desk):
    name = HOSTILE.replace("\x00", "")
    memory = remember(desk, HOSTILE, name, label=name, evidence=HOSTILE)
    propose(desk, f"About {name}", BOB)
    desk.hold(memory=memory.id, reason=HOSTILE)
    desk.open_request(name, Request("\x1b[2J [/b] <b>bold</b>", "\u202e"))
    for command in (
        ["list"],
        ["show", memory.id],
        ["runs", memory.run_id],
        ["log"],
        ["hold", "list"],
        ["request", "list"],
        ["erase", "--subject", name, "--dry-run"],
        ["erase", "--subject", name, "--yes"],
        ["receipts"],
    ):
        printed = says(*command)
        assert "[/b] <b>bold</b>" in printed, command
        assert not set(printed) & set("\x1b\x00\u202e"), command
    assert as_json("show", memory.id)["text"] == HOSTILE


@pytest.mark.parametrize("formula", ["=SUM(A1)", "+1", "-1", "@x", " \n=1", "＝1", "\t1"])
def test_no_cell_of_the_csv_is_a_formula(desk, formula):
    desk.reject(propose(desk, "Likes tea", subject=formula, label=formula).ref, reason=formula)
    [row] = csv.DictReader(io.StringIO(says("log", "--action", "rejected", "--format", "csv")))
    assert [row["reason"], row["run"], row["subject"]] == [f"'{formula}"] * 3


def test_an_exported_log_has_every_event_across_pages(desk, monkeypatch):
    monkeypatch.setattr("memdesk_console.cli.audit._PAGE", 2)
    remember(desk, "Alice likes tea.")
    assert [json.loads(line) for line in says("log", "--format", "jsonl").splitlines()] == as_json("log")


def test_help_needs_no_store(home):
    assert "erase" in run("--help").out
    assert not home.exists()
