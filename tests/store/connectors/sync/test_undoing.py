"""After an undo, the next sync takes back what an earlier one wrote."""

import re

import pytest

from memdesk._syncing import unsynced
from tests.console.cli.harness import says
from tests.store.connectors.samples import TEA, write, write_tree
from tests.store.connectors.sync.test_sync import check_in_step, files, outcomes, ref, write_later
from tests.store.connectors.sync.test_sync_stores import SPACE, graph  # noqa: F401
from tests.support import everything

KILN, GLAZE, CLAY = "Let the kiln cool overnight.", "Dip each pot twice in the zebra glaze.", "Wedge it."
BOTH = "Let the kiln cool overnight; dip each pot twice in zebra glaze."
TREE = {
    "kiln.md": f"---\nname: kiln\ndescription: Never open it while it is hot\ntype: user\n---\n\n{KILN}\n",
    "glaze.md": f'---\nname: glaze\ndescription: "Coats: two"\ntype: project\n---\n{GLAZE}\n',
    "clay.md": f"{CLAY}\n",
    "MEMORY.md": "# Studio\n- [Kiln](kiln.md) — wait until the morning before you open the door\n"
    "* [Glaze](glaze.md) — two coats\n- Closed on Sundays\n  and holidays\n- [Clay](clay.md)\n"
    "## Shop\n- Cash only\n",
}
NOTES = "# Rules\r\n\r\n*   Tea is hot\r\n    and strong\r\n*   Gin is cold\r\n\r\n"
NOTES += "We open at nine.\r\n\r\n# Shop\r\n"


@pytest.fixture
def folder(desk, model, tmp_path):
    model.rewrite = BOTH
    desk.import_(write_tree(tmp_path / "memory", TREE), approve=True)
    return tmp_path / "memory"


def merge_by_model(desk):
    desk.approve(desk.consolidate([ref(desk, KILN), ref(desk, GLAZE)]).proposals[0].ref)


def merge_by_hand(desk):
    desk.merge([ref(desk, KILN), ref(desk, GLAZE)], text=BOTH)


DECISIONS = {
    "a model's merge": merge_by_model,
    "a person's merge": merge_by_hand,
    "an edit": lambda desk: desk.edit(ref(desk, KILN), BOTH, hint="wait", description="Hot", approve=True),
    "a description": lambda desk: desk.edit(ref(desk, GLAZE), description="Dip: twice", approve=True),
    "an expiry": lambda desk: desk.expire(ref(desk, CLAY)),
    "a merge of facts": lambda desk: desk.merge(
        [ref(desk, "Cash only"), ref(desk, "Closed on Sundays\n  and holidays")]
    ),
}


@pytest.mark.parametrize("decide", DECISIONS.values(), ids=DECISIONS)
def test_the_folder_is_as_it_was(desk, folder, decide):
    before = files(folder)
    decide(desk)
    desk.sync(remove_merged=True)
    written = files(folder)
    desk.undo()
    waiting, [shown] = desk.inbox(), desk.sync(dry_run=True)
    assert files(folder) == written != before
    assert unsynced(desk)
    [report] = desk.sync(plans=[shown.plan])
    assert (report.written, report.remarks) == (shown.written, [])
    assert {one.cause for one in report.written} == {"undone"}
    assert (files(folder), [each.ref for each in desk.inbox()]) == (before, [each.ref for each in waiting])
    assert not unsynced(desk)
    check_in_step(desk, folder)


@pytest.mark.parametrize("synced_between", [False, True])
@pytest.mark.parametrize("then", ["approve", "reject"])
def test_an_undone_merge_can_be_decided_again(desk, folder, then, synced_between):
    before = files(folder)
    merge_by_model(desk)
    desk.sync(remove_merged=True)
    merged = files(folder)
    desk.undo()
    if synced_between:
        assert outcomes(desk) == [("undone", "restored"), ("undone", "rewritten")]
    getattr(desk, then)(desk.inbox()[0].ref)
    desk.sync(remove_merged=True)
    assert (files(folder), desk.inbox()) == (merged if then == "approve" else before, [])
    check_in_step(desk, folder)


@pytest.mark.parametrize("decision", ["reject all", "edit"])
@pytest.mark.both_engines
def test_passages_that_wait_for_review_again_are_put_back(desk, tmp_path, decision):
    desk.import_(notes := write(tmp_path / "notes/AGENTS.md", NOTES))
    waiting = {memory.ref for memory in desk.inbox()}
    if decision == "edit":
        desk.edit(ref(desk, "Gin is cold"), "Gin is very cold", approve=True)
    else:
        desk.decide("reject", sorted(waiting))
    desk.sync()
    assert notes.read_bytes() != NOTES.encode()
    desk.undo()
    desk.sync()
    assert (notes.read_bytes(), {memory.ref for memory in desk.inbox()}) == (NOTES.encode(), waiting)
    check_in_step(desk, notes.parent)


def test_a_passage_returns_to_its_heading_wherever_that_is_now(desk, folder):
    desk.expire(ref(desk, "Cash only"))
    desk.sync()
    index = folder / "MEMORY.md"
    write(index, "\n" * 5 + index.read_text() + "## Later\n")
    desk.undo()
    desk.sync()
    assert (index.read_text(), desk.inbox()) == ("\n" * 5 + TREE["MEMORY.md"] + "## Later\n", [])


SHELVES = (
    "# Studio\n\n## Pots\n\n- [Kiln](kiln.md)\n\n## Finishes\n\n- [Glaze](glaze.md)\n- [Clay](clay.md)\n"
)


@pytest.mark.parametrize("text", [KILN, GLAZE, CLAY])
@pytest.mark.parametrize("added", ["", "- One\n- Two\n- Three\n\n", "## Tools\n\n- One\n- Two\n\n"])
def test_a_pointer_returns_to_its_heading_wherever_that_is_now(desk, tmp_path, text, added):
    desk.import_(write_tree(tmp_path / "memory", TREE | {"MEMORY.md": SHELVES}))
    desk.reject(ref(desk, text))
    desk.sync()
    index = tmp_path / "memory/MEMORY.md"
    write(index, index.read_text().replace("## Pots", f"{added}## Pots"))
    desk.undo()
    assert desk.sync()[0].remarks == []
    wanted = SHELVES.replace("## Pots", f"{added}## Pots")
    assert index.read_text().split() == wanted.split()
    assert added or index.read_text() == wanted


@pytest.mark.parametrize("heading", ["## Coats", "## Finishes\n## Supplies"])
def test_a_pointer_whose_heading_is_in_doubt_is_said_to_be_where_it_is(desk, tmp_path, heading):
    desk.import_(write_tree(tmp_path / "memory", TREE | {"MEMORY.md": SHELVES}))
    desk.reject(ref(desk, GLAZE))
    desk.sync()
    index = tmp_path / "memory/MEMORY.md"
    write(index, index.read_text().replace("## Finishes", heading))
    desk.undo()
    [remark] = desk.sync()[0].remarks
    assert f"at line {index.read_text().splitlines().index('- [Glaze](glaze.md)') + 1} of the index" in remark


def test_a_text_that_was_added_to_since_is_said_to_have_changed(desk, folder):
    desk.edit(ref(desk, CLAY), "Wedge it well.", approve=True)
    desk.sync()
    write(folder / "clay.md", "Wedge it well.\nBuy more.\n")
    desk.undo()
    [remark] = desk.sync()[0].remarks
    assert "its source has changed since" in remark
    assert [memory.text for memory in desk.inbox()] == ["Wedge it well.\nBuy more."]


def test_a_text_that_was_put_back_by_hand_is_not_said_to_be_rewritten(desk, folder):
    desk.edit(ref(desk, CLAY), "Wedge it well.", approve=True)
    desk.sync()
    desk.undo()
    write(folder / "clay.md", TREE["clay.md"])
    assert (outcomes(desk), unsynced(desk)) == ([], 0)


@pytest.mark.parametrize("rejected", [False, True])
def test_an_undone_merge_that_is_erased_is_rewritten_once(desk, folder, rejected):
    glaze = ref(desk, GLAZE)
    merge_by_model(desk)
    desk.sync(remove_merged=True)
    desk.undo()
    if rejected:
        desk.reject(desk.inbox()[0].ref)
    desk.erase(memory=glaze)
    assert (outcomes(desk), unsynced(desk)) == ([("erased", "rewritten")], 0)
    assert (folder / "kiln.md").read_text() == TREE["kiln.md"]
    check_in_step(desk, folder)


def test_the_tools_change_returns_when_its_rejection_is_undone(desk, folder):
    write(folder / "clay.md", "Wedge it well.\n")
    desk.sync()
    [change] = desk.inbox()
    desk.reject(change.ref)
    desk.sync()
    desk.undo()
    assert unsynced(desk)
    assert outcomes(desk) == [("undone", "rewritten")]
    assert ((folder / "clay.md").read_text(), [each.ref for each in desk.inbox()]) == (
        "Wedge it well.\n",
        [change.ref],
    )


def test_a_file_that_the_tool_has_written_anew_is_left_and_reviewed(desk, folder):
    desk.expire(ref(desk, CLAY))
    desk.sync()
    desk.undo()
    write(folder / "clay.md", "Buy more.\n")
    assert (outcomes(desk), [memory.text for memory in desk.inbox()]) == ([], ["Buy more."])
    assert (folder / "clay.md").read_text() == "Buy more.\n"


def test_a_file_is_put_back_once(desk, folder):
    desk.expire(ref(desk, CLAY))
    desk.sync()
    desk.undo()
    assert "Put back" in says("sync")
    (folder / "clay.md").unlink()
    assert (outcomes(desk), (folder / "clay.md").exists()) == ([], False)


def test_front_matter_that_was_not_kept_is_said_to_be_missing(desk, folder):
    write(folder / "slip.md", "---\nname: slip\ncolour: red\n---\nSieve it.\n")
    desk.sync()
    desk.reject(ref(desk, "Sieve it."))
    desk.sync()
    desk.undo()
    assert "lacks some of its old front matter" in desk.sync()[0].remarks[0]
    assert (folder / "slip.md").read_text() == "---\nname: slip\n---\nSieve it.\n"


def test_what_cannot_be_put_back_is_said_once(desk, graph):  # noqa: F811
    desk.edit(ref(desk, TEA), "Ada prefers cocoa.", approve=True)
    gin = desk.reject(ref(desk, "Ada is fond of strong gin."))
    desk.sync()
    desk.undo()
    desk.undo()
    for dry_run in (True, False):
        [remark] = desk.sync(dry_run=dry_run)[0].remarks
        assert re.match(f"{gin.id} .* cannot put it back", remark)
    assert graph.get(SPACE, "1").value["content"] == {"content": TEA}
    assert (desk.sync()[0].remarks, unsynced(desk)) == ([], 0)


@pytest.mark.parametrize("merge", [merge_by_model, merge_by_hand])
class TestErasingASourceOfAMerge:
    def test_leaves_the_other_ones_description_and_line_alone(self, desk, folder, merge):
        glaze = ref(desk, GLAZE)
        merge(desk)
        desk.sync()
        assert desk.erase(memory=glaze, dry_run=True).mentions == []
        assert desk.erase(memory=glaze, decisions={"all": "redact-sentence"}).status == "complete"
        desk.sync()
        assert (folder / "kiln.md").read_text() == TREE["kiln.md"]
        assert (folder / "MEMORY.md").read_text() == TREE["MEMORY.md"].replace(
            "* [Glaze](glaze.md) — two coats\n", ""
        )
        assert "zebra" not in everything(desk)

    @pytest.mark.parametrize("where", ["text", "hint"])
    def test_still_finds_its_words_in_the_other_one(self, desk, folder, merge, where):
        kiln, glaze = ref(desk, KILN), ref(desk, GLAZE)
        desk.edit(kiln, **{where: f"{KILN} {GLAZE}"}, approve=True)
        if merge is merge_by_hand:
            desk.merge([kiln, glaze], text=BOTH)
        else:
            desk.approve(desk.consolidate([kiln, glaze]).proposals[0].ref)
        assert [mention.id for mention in desk.erase(memory=glaze, dry_run=True).mentions] == [kiln]
        desk.erase(memory=glaze, decisions={"all": "redact-sentence"})
        assert "zebra" not in everything(desk)

    def test_brings_back_the_other_ones_file_once_it_is_approved(self, desk, folder, merge):
        kiln = ref(desk, KILN)
        merge(desk)
        desk.sync(remove_merged=True)
        desk.erase(memory=kiln)
        desk.sync()
        assert not (folder / "glaze.md").exists()
        desk.approve(desk.inbox()[0].ref)
        desk.sync()
        assert (folder / "glaze.md").read_text() == TREE["glaze.md"]
        assert "(glaze.md)" in (folder / "MEMORY.md").read_text()

    @pytest.mark.parametrize(
        ("name", "old", "new"),
        [
            ("kiln.md", BOTH, "Fire on Mondays."),
            ("kiln.md", BOTH, f"{BOTH}\nFire on Mondays."),
            ("kiln.md", "cool", "rest"),
            ("kiln.md", "Never open it", "Wear gloves"),
            ("MEMORY.md", "the morning", "noon"),
        ],
    )
    def test_keeps_what_the_tool_wrote_before_it(self, desk, folder, merge, name, old, new):
        glaze = ref(desk, GLAZE)
        merge(desk)
        desk.sync(remove_merged=True)
        write(folder / name, (folder / name).read_text().replace(old, new))
        written, receipt = files(folder), desk.erase(memory=glaze)
        for _ in range(2):
            assert (outcomes(desk), files(folder)) == ([("erased", "conflict")], written)
        holding = [str(path) for path, content in written.items() if b"zebra" in content]
        assert (receipt.copies["remaining"], "zebra" in everything(desk)) == (holding, False)

    @pytest.mark.parametrize("synced_between", [False, True])
    def test_says_how_to_have_a_later_change_reviewed(self, desk, folder, merge, synced_between):
        glaze = ref(desk, GLAZE)
        merge(desk)
        desk.sync(remove_merged=True)
        desk.erase(memory=glaze)
        if synced_between:
            desk.sync()
        write_later(folder / "kiln.md", TREE["kiln.md"] + "Fire on Mondays.\n")
        [report] = desk.sync()
        said = [*(one.problem for one in report.written), *report.imported.remarks]
        assert ["rename the file" in each for each in said] == [True] * (1 if synced_between else 2)
        (folder / "kiln.md").rename(folder / "oven.md")
        write(folder / "MEMORY.md", (folder / "MEMORY.md").read_text().replace("kiln.md", "oven.md"))
        assert desk.sync()[0].ok
        assert f"{KILN}\nFire on Mondays." in [memory.text for memory in desk.inbox()]

    @pytest.mark.parametrize("edited", [False, True])
    def test_takes_the_other_one_for_no_quotation(self, desk, model, folder, merge, edited):
        kiln, glaze, model.rewrite = ref(desk, KILN), ref(desk, GLAZE), f"Cool the kiln. {GLAZE}"
        if merge is merge_by_hand:
            desk.merge([kiln, glaze], text=model.rewrite)
        else:
            merge(desk)
        if edited:
            desk.edit(kiln, f"{KILN} {GLAZE} Sweep the floor after each firing.", approve=True)
            desk.import_(write(folder.parent / "a.md", "Sweep the floor after each firing."), approve=True)
        assert [each.id for each in desk.erase(memory=kiln, dry_run=True).mentions if each.id == glaze] == []
        assert len(desk.erase(memory=kiln, dry_run=True).mentions) == edited
        receipt = desk.erase(memory=kiln, decisions={"all": "erase"} if edited else None)
        assert (receipt.status, [memory.text for memory in desk.inbox()]) == ("complete", [GLAZE])
        assert str(folder / "glaze.md") not in receipt.copies["remaining"]
        assert str(folder / "kiln.md") in receipt.copies["remaining"]
