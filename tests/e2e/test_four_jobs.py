"""Review, trace, erase and audit on Claude Code's data, through every front end in turn."""

import asyncio
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from memdesk import Desk
from memdesk_store.storage.store import Caller
from tests.console.cli.harness import as_json, refusal, says
from tests.console.tui.harness import opened
from tests.support import ALICE, BOB, everything, readable_with_any_key, shared, sql
from tests.web.harness import browser_page, running_site

pytestmark = pytest.mark.slow

HER_WORDS = ("pnpm, never npm", "陈伟", "Thursdays", "TZ=UTC", ALICE)


async def approve_in_the_console(desk, memory):
    async with opened(desk) as me:
        await me.select(memory.id)
        await me.press("a")


def reject_in_the_browser(store, memory):
    with running_site(Caller.person(store)) as link, browser_page() as page:
        page.goto(link)
        page.goto(f"{page.url}inbox?at={memory.id}")
        page.locator(f"#memory-{memory.id}").get_by_role("button", name="Reject", exact=True).click()
        expect(page.get_by_role("status")).to_contain_text("Rejected")


def test_from_import_to_a_receipt_that_outlives_the_store(desk, store, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    says("import", shared("samples/claude-code/real-memory"), "--subject", BOB)
    says("import", shared("samples/claude-code/invented-home"), "--subject", ALICE)
    others = {memory.id: memory.text for memory in desk.list(subject=BOB)}
    assert len(others) >= 13
    [pnpm], [release] = (desk.search(word, subject=ALICE) for word in ("lockfile", "Thursdays"))

    asyncio.run(approve_in_the_console(desk, pnpm))
    reject_in_the_browser(store, release)
    assert [desk.show(memory.id).state for memory in (pnpm, release)] == ["active", "rejected"]

    with desk.run("ticket-1", agent="coder", subject=ALICE) as run:
        hits = run.recall("pnpm install, releases on Thursdays, the flaky test", limit=20)
        answer = run.output("I installed the packages.")
    assert [hit.id for hit in hits] == [pnpm.id]
    [cause] = as_json("why", answer.id)["memories"]
    assert (cause["id"], cause["run"]) == (pnpm.id, "11111111-1111-4111-8111-111111111111")

    desk.close()
    shutil.copytree(home / "data", "earlier/data")
    old_data = tmp_path / "earlier" / "data" / "memdesk.db"
    assert [word for word in HER_WORDS if word not in readable_with_any_key(old_data, home / "keys")] == []
    Path("key").write_text(says("pubkey"))
    receipt = as_json("erase", "--subject", ALICE, "--decide", "all=redact", "--yes", "--receipt", "receipt")
    assert any(path.endswith("use-pnpm.md") for path in receipt["copies"]["remaining"])

    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("MEMDESK_HOME", str(tmp_path / "no-store"))
        assert "a complete erasure" in says("verify", "--receipt", "receipt", "--key", "key")

    shutil.copytree(home / "keys", "earlier/keys")
    with Desk("earlier") as earlier:
        assert {memory.id: memory.text for memory in earlier.list() if memory.text} == others
        yielded = everything(earlier) + readable_with_any_key(old_data, home / "keys")
    assert [word for word in HER_WORDS if word in yielded] == []

    assert "intact" in says("verify")
    for cause, statements in {
        "Event 3 was altered": [
            "DROP TRIGGER events_no_update",
            "UPDATE events SET actor = 'x' WHERE seq = 3",
        ],
        "of memories was altered": [f"UPDATE memories SET state = 'active' WHERE id = '{min(others)}'"],
    }.items():
        altered = shutil.copytree(home, tmp_path / cause)
        sql(altered, *statements)
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("MEMDESK_HOME", str(altered))
            assert cause in refusal("verify")
