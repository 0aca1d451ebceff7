"""Every command, with MEMDESK_URL set and no store on this machine."""

import os
import shlex
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.console.cli import reference
from tests.console.cli.harness import as_json, refusal, run, says
from tests.support import ALICE, BOB, propose, remember, write_jsonl

# In the order in which they run, each with its arguments. A name in braces is filled in.
WORK = {
    "token create": "bot --role agent",
    "token list": "",
    "token revoke": "bot",
    "channel add": "hook {hook}",
    "channel list": "",
    "channel test": "hook",
    "channel remove": "hook",
    "inbox": "",
    "list": "",
    "search": "tea",
    "show": "{tea}",
    "snooze": "{pending}@1 --until 3d",
    "reject": "{pending}@1 --reason Wrong",
    "undo": "",
    "approve": "{pending}@1",
    "merge": "{twin}@1 {other_twin}@1",
    "quarantine": "{tea} --reason Odd",
    "release": "{tea}",
    "pin": "{tea}",
    "edit": "{tea}@1 --text 'Alice likes oolong tea.' --approve",
    "rollback": "{tea} --to 1",
    "confirm": "{tea}",
    "expire": "{tea} --at 30d",
    "promote": "{note}",
    "status": "",
    "scan": "",
    "extract": "ticket-2",
    "consolidate": "",
    "stale": "",
    "sweep": "",
    "lessons": "",
    "policy show": "",
    "policy default": "",
    "policy example": "",
    "policy try": "policy.toml",
    "policy apply": "policy.toml",
    "policy revoke": "routine",
    "runs": "ticket-2",
    "why": "ticket-2",
    "why-not": "ticket-2 {pending}",
    "impact": "{tea}",
    "lineage": "{tea}",
    "compare": "ticket-2 ticket-3",
    "propose": f"'Alice has a cat.' --subject {ALICE}",
    "note": "'A flight is held.' --run ticket-4",
    "recall": f"tea --subject {ALICE}",
    "expand": f"{{tea}} --subject {ALICE}",
    "output": "Done.",
    "import": "in.jsonl",
    "export": f"alice.json --subject {ALICE}",
    "subject alias": f"{ALICE} customer-1",
    "subject unalias": f"{ALICE} customer-1",
    "subject merge": f"{BOB} customer-2 --yes",
    "subject do-not-remember": "cy@example.com",
    "request open": ALICE,
    "request list": "",
    "request withdraw": "{request} --reason Mistake",
    "hold place": f"--subject {BOB} --reason Dispute",
    "hold list": "",
    "hold release": "{hold}",
    "erase": f"--subject {ALICE} --decide all=redact-sentence --also Ali --yes",
    "receipts": "",
    "log": "",
    "report": "report.html",
    "checkpoint": "",
    "pubkey": "",
    "verify": "",
    "connect": "claude-code --dry-run",
}
REFUSE = {
    "residue": f"--subject {BOB}",
    "sync": "",
    "backup": "monday",
    "restore": "monday",
    "doctor": "",
    "migrate": "",
    "rotate-key": "",
}
# `mcp` has a test below, and tests/live/test_hooks.py runs `hook` against a server. The other two open no
# Desk: they serve a store of their own.
APART = {"mcp", "hook", "serve", "demo"}


@pytest.fixture
def elsewhere(server, tmp_path, monkeypatch):
    """The folder in which a command that ignored the server would make a store."""
    monkeypatch.setenv("MEMDESK_TOKEN", server.token("admin"))
    monkeypatch.setenv("MEMDESK_URL", server.url)
    monkeypatch.setenv("MEMDESK_HOME", str(tmp_path / "elsewhere"))
    return tmp_path / "elsewhere"


def test_no_command_is_left_out():
    commands = {path.removeprefix("memdesk ") for path, _, _ in reference.leaves()}
    assert commands == {*WORK, *REFUSE, *APART}


@pytest.mark.slow
def test_every_command_works_or_says_that_it_needs_the_stores_machine(local_desk, elsewhere, receiver, model):
    desk = local_desk
    ids = {
        "hook": receiver.url,
        "tea": remember(desk, "Alice likes tea.").id,
        "pending": propose(desk, "Alice is rude.").id,
        "twin": propose(desk, "Bob rides a bicycle.", BOB, "ticket-3").id,
        "other_twin": propose(desk, "Bob rides a bicycle.", BOB, "ticket-5").id,
        "request": desk.open_request(BOB).id,
        "hold": desk.hold(subject=BOB, reason="An audit").id,
    }
    with desk.run("ticket-2", subject=ALICE) as agent:
        agent.recall("tea")
        agent.output("One tea, coming up.")
        ids["note"] = agent.note("Alice flies on Monday.", layer="task").id
    remember(desk, "Has a tandem.", "customer-2", "ticket-6")
    write_jsonl(Path("in.jsonl"), {"text": "The shop opens at nine."})
    Path("policy.toml").write_text(says("policy", "example"), encoding="utf-8")

    results = {name: run(*shlex.split(f"{name} {rest.format(**ids)}")) for name, rest in WORK.items()}
    assert {name: result.err for name, result in results.items() if result.code} == {}
    for name, rest in REFUSE.items():
        assert "Run it on the server's machine" in refusal(*shlex.split(f"{name} {rest}")), name
    assert desk.show(ids["tea"]).state == "erased"
    assert not elsewhere.exists()


@pytest.mark.slow
async def test_mcp_recalls_from_the_server(local_desk, elsewhere):
    remember(local_desk, "Alice likes tea.")
    arguments = ["-m", "memdesk_console", "mcp", "--subject", ALICE]
    command = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    async with Client(command) as client:
        assert "Alice likes tea." in str((await client.call_tool("recall", {"query": "tea"})).content)
    assert not elsewhere.exists()


def test_an_erasure_is_asked_about_and_shows_its_code(local_desk, elsewhere):
    remember(local_desk, "Is allergic to bergamot")
    mention = remember(local_desk, "Likes jazz. Sister Ali is diabetic.", BOB, "ticket-2")
    assert as_json("erase", "--subject", ALICE, "--dry-run")["mentions"] == []
    assert "server's machine" in refusal("erase", "--subject", ALICE, "--scan", ".", "--yes")
    assert "Customer code" in says("erase", "--subject", ALICE, typed=["+Ali", "s", ALICE])
    assert local_desk.show(mention.id).text == "Likes jazz. [redacted]"
