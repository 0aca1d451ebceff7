"""A decision is never lost without a word when the tool changes its memory before a sync."""

import pytest

from tests.console.cli.harness import run, says
from tests.store.connectors.samples import write, write_tree
from tests.store.connectors.sync.test_sync import check_in_step, files, ref
from tests.web.conftest import caller, client  # noqa: F401

KILN, GLAZE = "Let the kiln cool.", "Dip twice."
INDEX = "- [Kiln](kiln.md) — hot\n- [Glaze](glaze.md) — coats\n"


@pytest.fixture
def folder(desk, tmp_path):
    tree = {"kiln.md": f"{KILN}\n", "glaze.md": f"{GLAZE}\n", "MEMORY.md": INDEX}
    desk.import_(write_tree(tmp_path / "memory", tree))
    return tmp_path / "memory"


def append(path, line="Sweep the floor afterwards, and lock the shed."):
    write(path, f"{path.read_text()}{line}\n")


def findings(desk):
    review = desk.folder(desk.folders()[0].id)
    return {each.file for each in review.findings if "overtaken" in [f.kind for f in each.memory.flags]}


@pytest.mark.parametrize("first", ["sync", "import"])
def test_a_hint_survives_and_a_rejection_is_not_accepted_with_the_rest(desk, folder, first):
    desk.edit(ref(desk, KILN), hint="wait", approve=True)
    rejected = desk.reject(ref(desk, GLAZE))
    append(folder / "kiln.md", "Overnight.")
    append(folder / "glaze.md")
    said = says("sync") if first == "sync" else says("import", str(folder))
    assert f"{rejected.id}: its rejection" in " ".join(said.split())
    assert ("— wait" in (folder / "MEMORY.md").read_text()) == (first == "sync")
    append(folder / "kiln.md", "Or longer.")
    desk.sync()
    assert findings(desk) == {"glaze.md"}
    says("approve", "--folder", str(folder), "--yes")
    desk.sync()
    assert (folder / "MEMORY.md").read_text() == INDEX.replace("hot", "wait")
    assert (folder / "kiln.md").read_text() == f"{KILN}\nOvernight.\nOr longer.\n"
    assert [memory.id for memory in desk.inbox()] == [rejected.id]
    desk.reject(rejected.id)
    desk.sync()
    assert not (folder / "glaze.md").exists()
    check_in_step(desk, folder)


@pytest.mark.parametrize(
    "decide",
    [
        lambda desk, memory: desk.edit(memory, "Dip once.", approve=True),
        lambda desk, memory: desk.edit(memory, "Dip once."),
        lambda desk, memory: desk.expire(desk.approve(memory).id),
        lambda desk, memory: desk.merge([ref(desk, KILN), memory]),
    ],
)
def test_an_overtaken_decision_stays_a_finding_until_somebody_decides(desk, folder, decide):
    decide(desk, memory := ref(desk, GLAZE))
    append(folder / "glaze.md")
    before = files(folder)
    for dry_run in (True, False):
        [remark] = desk.sync(dry_run=dry_run)[0].remarks
        assert memory in remark
    assert files(folder) == before
    append(folder / "glaze.md", "Then rest.")
    desk.import_(folder, approve=True)
    desk.scan()
    assert findings(desk) == {"glaze.md"}
    assert "undoes a decision" in run("approve", "--all", "--yes").err
    assert desk.approve(desk.inbox()[0].ref).flags == []


def test_rejecting_the_tools_hint_writes_the_reviewers(desk, folder, client):  # noqa: F811
    memory = desk.edit(ref(desk, KILN), hint="wait", approve=True)
    write(folder / "MEMORY.md", INDEX.replace("hot", "warm"))
    page = client.open("/sync")
    assert f"the edit of its hint in {memory.ref}" in page.text
    assert f"the edit of its hint in {memory.ref}" in client.fill(page.form("/sync")).text
    desk.reject(memory.id)
    desk.sync()
    assert (folder / "MEMORY.md").read_text() == INDEX.replace("hot", "wait")


def test_a_change_after_the_edit_was_written_overtakes_nothing(desk, folder):
    desk.edit(ref(desk, GLAZE), "Dip once.", approve=True)
    desk.sync()
    append(folder / "glaze.md")
    assert (desk.sync()[0].remarks, findings(desk)) == ([], set())


def test_a_rejected_passage_that_has_grown_is_named(desk, tmp_path):
    desk.import_(path := write(tmp_path / "a.md", "Fire slowly.\n"))
    memory = desk.reject(ref(desk, "Fire slowly."))
    append(path)
    assert memory.id in desk.sync()[0].remarks[0]
