"""`memdesk hook --agent codex`, given the events that Codex's source defines."""

import json
import shlex
from pathlib import Path

import pytest

from memdesk_console.connect import codex, places
from tests.console.cli.harness import says
from tests.live.claude import run_hook
from tests.store.connectors.importers.test_codex import MEMORIES, READER, cites, group, home, line, old
from tests.store.connectors.samples import TEA, by_text, lines, write
from tests.support import APPROVE_ALL, unanswered_url

NOTE = "extensions/ad_hoc/notes/2026-03-02T10-00-00-milk.md"


@pytest.fixture
def rollout():
    memories = MEMORIES | {"MEMORY.md": group("cwd=/cafe")}
    return next(home(Path.home() / ".codex", *old(cites(18)), memories=memories).rglob("rollout-*"))


@pytest.fixture(params=["local", "agent's token"])
def _either_store(request, desk, monkeypatch):
    if request.param != "local":
        server = request.getfixturevalue("server")
        monkeypatch.setenv("MEMDESK_URL", server.url)
        monkeypatch.setenv("MEMDESK_TOKEN", server.token("agent", agents=["codex"]))
    yield
    assert not places.read_object(codex.state_file()).get("failure")


def fire(name, transcript, arguments=("--agent", "codex"), **more):
    event = {"session_id": READER, "transcript_path": transcript and str(transcript), "cwd": "/cafe"}
    code, out = run_hook(event | {"hook_event_name": name} | more, *arguments)
    assert code == 0
    return out


@pytest.mark.usefixtures("_either_store")
@pytest.mark.parametrize("is_named", [True, False])
def test_hooks_store_what_an_import_would_and_each_step_once(desk, rollout, is_named):
    fire("SessionStart", rollout if is_named else None)
    write(rollout, rollout.read_text() + lines(line("event_msg", type="user_message", message="Thanks.")))
    assert fire("Stop", rollout if is_named else None) == ""
    assert by_text(desk)[TEA].scope == {"project": "/cafe"}
    assert [step.text for step in desk.runs(READER).steps] == ["The usual.", "Tea.", "Thanks."]
    assert [memory.text for memory in desk.why(READER).memories] == [TEA]
    report = desk.import_(codex.home())
    assert (report.new, report.changed, report.runs, report.steps) == (0, 0, 0, 0)


@pytest.mark.usefixtures("_either_store")
def test_a_note_that_codex_writes_is_its_sessions_proposal_and_the_rules_decide(desk, rollout):
    desk.apply_policy(APPROVE_ALL)
    note = write(codex.home() / "memories" / NOTE, "Ada takes no milk.\n")
    fire("PostToolUse", rollout, tool_name="Bash", tool_input={"command": "cat README.md"})
    assert desk.list() == []
    fire("PostToolUse", rollout, tool_name="apply_patch", tool_input={"command": f"*** Add File: {note}"})
    fire("Stop", rollout)
    assert [(m.text, m.run) for m in desk.list(state="active")] == [("Ada takes no milk.", READER)]


@pytest.mark.usefixtures("_either_store")
def test_an_erasure_searches_codexs_sessions_or_says_that_it_cannot(desk, rollout):
    fire("Stop", rollout)
    history = write(codex.home() / "history.jsonl", lines({"text": "An order was taken."}))
    found = desk.erase(memory=by_text(desk)["An order was taken."].id, dry_run=True).residue
    is_found = str(history) in [copy.path for copy in found.copies]
    assert is_found != any("another machine" in each for each in found.unread)


def test_a_decision_reaches_codex_as_a_note(desk, rollout):
    fire("Stop", rollout)
    desk.reject(by_text(desk)[TEA].id)
    fire("SessionEnd", rollout)
    [note] = (codex.home() / "memories").rglob("*-memdesk-*.md")
    assert TEA in note.read_text()


def test_a_failure_is_told_at_the_next_start_and_made_up_for(desk, rollout, monkeypatch):
    monkeypatch.setattr("memdesk._remote._PAUSES", ())
    with unanswered_url() as url, monkeypatch.context() as down:
        down.setenv("MEMDESK_URL", url)
        down.setenv("MEMDESK_TOKEN", "mdk_none")
        fire("Stop", rollout)
    assert "Cannot reach" in json.loads(fire("SessionStart", None, session_id="another"))["systemMessage"]
    assert len(desk.runs(READER).steps) == 2


def test_doctor_says_what_is_watched_and_when_it_was_last_heard(desk, rollout):
    def reported():
        return " ".join(
            each["detail"] for each in json.loads(says("doctor", "--json")) if each["name"] == "codex"
        )

    says("connect", "codex", "--yes")
    assert "trusted them with /hooks" in reported()
    [hook] = json.loads((codex.home() / "hooks.json").read_text())["hooks"]["Stop"][0]["hooks"]
    words = shlex.split(hook["command"])
    fire("Stop", rollout, words[words.index("hook") + 1 :])
    assert f"Watches {codex.home() / 'memories'}. Last heard" in reported()
