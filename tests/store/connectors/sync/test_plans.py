"""A sync shows its diff, writes exactly that, and only offers what nobody has decided."""

import re
from dataclasses import replace

import pytest

from memdesk._syncing import unsynced
from memdesk_console.render.syncing import unified
from tests.console.cli.harness import says
from tests.console.tui.harness import opened
from tests.store.connectors.samples import by_text, write, write_tree
from tests.store.connectors.sync.test_sync import check_in_step, files, outcomes, ref
from tests.web.client import Client
from tests.web.conftest import caller, client  # noqa: F401

LINKS = "See [the slip](slip.md), [[slip-casting]] and `[[slip]]`."
TREE = {
    "slip.md": "---\nname: slip-casting\ndescription: Slip\n---\nPour the slip.\n",
    "cast.md": "Cast in plaster.\n",
    "moulds.md": f"{LINKS}\n",
    "MEMORY.md": "- [Slip](slip.md) — pour\n- [Cast](cast.md) — as in [Slip](slip.md)\n"
    "- [Moulds](moulds.md)\n",
}


@pytest.fixture
def folder(desk, tmp_path):
    desk.import_(write_tree(tmp_path / "memory", TREE))
    return tmp_path / "memory"


def merge(desk):
    desk.merge([ref(desk, "Cast in plaster."), ref(desk, "Pour the slip.")])


def test_the_command_prints_the_diff_of_a_dry_run(desk, folder):
    desk.edit(ref(desk, "Cast in plaster."), "Cast in <b>sand</b>.", approve=True)
    path = folder / "cast.md"
    diff = f"--- {path}\n+++ {path}\n@@ -1 +1 @@\n-Cast in plaster.\n+Cast in <b>sand</b>.\n"
    assert says("sync", "--dry-run").endswith(diff)


def test_a_dry_run_refuses_what_the_sync_would(desk, tmp_path):
    desk.import_(write(tmp_path / "a.md", "Zoë’s café opens.\n\n- Tea\n".encode("cp1252")))
    desk.edit(ref(desk, "Zoë’s café opens."), "Never:", approve=True)
    desk.edit(ref(desk, "Tea"), "茶", approve=True)
    assert outcomes(desk, dry_run=True) == outcomes(desk) == [("edited", "failed")] * 2


@pytest.mark.parametrize("meanwhile", ["decision", "file"])
def test_a_plan_that_no_longer_holds_writes_nothing(desk, folder, meanwhile):
    desk.reject(ref(desk, "Pour the slip."))
    plans = [report.plan for report in desk.sync(dry_run=True)]
    if meanwhile == "decision":
        desk.reject(ref(desk, LINKS))
    else:
        write(folder / "MEMORY.md", TREE["MEMORY.md"].replace("pour", "pour slowly"))
    before = files(folder)
    assert "nothing was written" in desk.sync(plans=plans)[0].problem
    assert files(folder) == before


def test_a_merge_removes_its_file_only_when_asked_and_links_follow_it(desk, folder):
    merge(desk)
    before = files(folder)
    assert "Add --remove-merged" in says("sync")
    assert (files(folder), unsynced(desk), desk.sync()[0].remarks) == (before, 0, [])
    says("sync", "--remove-merged", "--mend-links")
    assert {path.name: data.decode() for path, data in files(folder).items()} == {
        "cast.md": TREE["cast.md"],
        "moulds.md": "See [the slip](cast.md), [[cast]] and `[[slip]]`.\n",
        "MEMORY.md": "- [Cast](cast.md) — as in Slip\n- [Moulds](moulds.md)\n",
    }
    assert [memory.author.kind for memory in desk.inbox()] == ["person"]  # it was waiting, and still is
    check_in_step(desk, folder)


@pytest.mark.both_engines
def test_links_to_a_removed_memory_can_be_mended_later(desk, folder):
    desk.approve(ref(desk, LINKS))
    desk.reject(ref(desk, "Pour the slip."))
    assert "Add --mend-links" in says("sync")
    assert (folder / "moulds.md").read_text() == TREE["moulds.md"]
    assert outcomes(desk, mend_links=True) == [("relinked", "rewritten")] * 2
    mended = "See the slip, slip-casting and `[[slip]]`."
    assert ((folder / "moulds.md").read_text(), by_text(desk)[mended].state) == (f"{mended}\n", "active")
    assert desk.sync()[0].offered == []


def test_a_small_edit_of_a_file_is_no_duplicate_of_the_file(desk, tmp_path):
    words = "Dry the moulds in the shed for three days before you pour the slip"
    topic = f"---\nname: dry\ndescription: Drying\n---\n{words}, see [[slip]].\n"
    desk.import_(write(tmp_path / "memory/dry.md", topic).parent, approve=True)
    assert desk.edit(desk.list()[0].ref, f"{words}, see slip.").flags == []


def test_an_original_stays_when_a_narrowed_copy_takes_its_place(desk, tmp_path):
    topic = "---\nname: a\ntype: user\noriginSessionId: s1\n---\nLikes tea.\n"
    desk.import_(write(tmp_path / "memory/a.md", topic).parent)
    original = ref(desk, "Likes tea.")
    assert desk.approve(original, scope=["agent"]).id != original
    assert (outcomes(desk, remove_merged=True), unsynced(desk)) == ([], 0)


@pytest.mark.both_engines
@pytest.mark.parametrize(
    "decide",
    [
        lambda desk, memory: desk.reject(memory),
        lambda desk, memory: desk.expire(desk.approve(memory).id),
        lambda desk, memory: desk.edit(memory, "Pour it.", approve=True),
        lambda desk, memory: desk.edit(memory, hint="slowly", approve=True),
        lambda desk, memory: desk.erase(memory=memory, decisions={"all": "keep: unrelated"}),
        lambda desk, _: merge(desk),
    ],
)
def test_a_decision_counts_as_waiting_until_it_is_synced(desk, folder, decide):
    desk.edit(desk.approve(ref(desk, LINKS)).id, kind="fact")
    assert unsynced(desk) == 0
    decide(desk, ref(desk, "Pour the slip."))
    assert unsynced(desk) == 1
    desk.sync(remove_merged=True)
    assert unsynced(desk) == 0


def test_a_decision_whose_words_are_now_in_another_passage_stops_waiting(desk, tmp_path):
    desk.import_(path := write(tmp_path / "a.md", "Fire slowly.\n"))
    desk.reject(ref(desk, "Fire slowly."))
    write(path, "Fire slowly.\nBut not always.\n")
    assert (unsynced(desk), outcomes(desk), unsynced(desk), len(desk.inbox())) == (1, [], 0, 1)
    check_in_step(desk, tmp_path)


def test_the_site_edits_a_hint_and_syncs_what_it_showed(desk, folder, client):  # noqa: F811
    form = client.open(f"/memories/{ref(desk, 'Pour the slip.')}", edit=1).form("/edit")
    typed = {"text": "Pour the slip.", "description": "Slip", "index": "[Slip](slip.md) — <i>sieve</i>"}
    assert "1 decision waits to be synced" in client.fill(form, approve="true", **typed).text
    page = client.open("/sync")
    assert "+- [Slip](slip.md) — <i>sieve</i>" in page.text
    desk.reject(ref(desk, LINKS))
    again = client.fill(page.form("/sync"))
    assert "nothing was written" in again.text
    assert "Removed 1 memory" in client.fill(again.form("/sync")).text
    assert ("sieve" in (folder / "MEMORY.md").read_text(), (folder / "moulds.md").exists()) == (True, False)
    assert "See the diff" not in client.open("/inbox").text


def test_the_site_opens_no_path_that_was_not_imported(desk, folder, client, tmp_path):  # noqa: F811
    other = write(tmp_path / "other/a.md", "- Private\n")
    client.submit("/sync", {"path": str(other.parent)})
    assert "Private" not in by_text(desk)


def test_an_auditor_can_neither_see_nor_write_a_diff(desk, folder, caller):  # noqa: F811
    desk.reject(ref(desk, LINKS))
    auditor = Client(replace(caller, access="auditor")).sign_in()
    assert (auditor.open("/sync").status, auditor.submit("/sync").status) == (403, 403)


async def test_the_terminal_edits_a_hint_takes_an_offer_and_syncs(desk, folder):
    merge(desk)
    async with opened(desk) as me:
        await me.press("e", "tab", "tab", "end", *" dry", "ctrl+g")
        await me.sees("2 decisions wait to be synced")
        await me.press("W")
        await me.sees("merged away can be removed: 1")
        await me.press("m")
        await me.select("slip.md")
        await me.sees("-Pour the slip.")
        assert (folder / "slip.md").exists()
        await me.press("s")
        await me.sees("to be synced", there=False)
    assert (folder / "MEMORY.md").read_text().endswith("(moulds.md) dry\n")
    assert not (folder / "slip.md").exists()


def test_links_that_a_pending_edit_keeps_from_being_mended_are_reported(desk, folder):
    merge(desk)
    draft = desk.edit(ref(desk, LINKS), f"{LINKS} Dry them.")
    [report] = desk.sync(remove_merged=True, mend_links=True)
    [stuck] = [one for one in report.written if one.problem]
    assert (report.ok, stuck.memory_id, "waits for review" in stuck.problem) == (False, draft.id, True)
    assert (folder / "moulds.md").read_text() == TREE["moulds.md"]
    desk.approve(draft.ref)
    desk.sync(mend_links=True)
    assert (
        folder / "moulds.md"
    ).read_text() == "See [the slip](cast.md), [[cast]] and `[[slip]]`. Dry them.\n"
    check_in_step(desk, folder)


@pytest.mark.parametrize("name", ["slip.md", "MEMORY.md", "."])
@pytest.mark.parametrize("cause", ["edited", "rejected"])
def test_a_read_only_file_is_left_until_it_is_writable(desk, folder, name, cause):
    if cause == "edited":
        desk.edit(ref(desk, "Pour the slip."), "Pour it.", hint="slowly", approve=True)
    else:
        desk.reject(ref(desk, "Pour the slip."))
    before, mode = files(folder), (folder / name).stat().st_mode
    (folder / name).chmod(mode & ~0o222)
    for dry_run in (True, False):
        [one] = desk.sync(dry_run=dry_run)[0].written
        assert (one.outcome, "is read-only" in one.problem) == ("conflict", True)
    assert (files(folder), unsynced(desk)) == (before, 1)
    (folder / name).chmod(mode)
    assert outcomes(desk) == [(cause, "rewritten" if cause == "edited" else "removed")]


def test_both_consoles_mark_the_changed_words_of_a_passage_that_is_wrapped_anew(desk, tmp_path, client):  # noqa: F811
    old = "The glaze recipes are in\nthe folder <shelf>, and the\nkiln log lies beside them."
    desk.import_(write(tmp_path / "a.md", old.replace("\n", "\r\n")))
    new = "The glaze recipes are in the\nfolder <attic>, and the kiln\nlog lies beside them."
    desk.edit(desk.inbox()[0].id, new, approve=True)
    [diff] = desk.sync(dry_run=True)[0].diffs.values()
    shown = unified(diff)
    assert shown.plain == diff.replace("\r", "").rstrip("\n")
    assert [shown.plain[s.start : s.end] for s in shown.spans if "reverse" in s.style] == ["shelf", "attic"]
    page = client.open("/sync")
    assert "+folder <attic>, and the kiln" in page.text
    assert re.findall(r"<(del|ins)>(.*?)</", page.html) == [("del", "shelf"), ("ins", "attic")]


def test_a_sync_says_once_that_a_folder_has_moved(desk, tmp_path):
    project = write_tree(tmp_path / ".claude/projects/-home-ada-shop/memory", TREE).parent
    desk.import_(tmp_path / ".claude")
    project.rename(project.with_name("-home-ada-store"))
    assert ["has moved to" in says("sync", *more) for more in (["--dry-run"], [], [])] == [True, True, False]
