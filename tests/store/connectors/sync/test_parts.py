"""A description, an index line and a heading are parts of a memory: shown, flagged, diffed and edited."""

from unittest.mock import patch

import pytest

from memdesk import InputError
from memdesk_store.connectors.importers.claude_code import reader
from tests.console.cli.harness import says
from tests.store.connectors.samples import by_text, write, write_tree
from tests.store.connectors.sync.test_sync import check_in_step, files, outcomes, ref
from tests.support import ALICE, everything, propose, recalled

KILN = "Let the kiln cool overnight."
TOPIC = f"---\nname: kiln\ndescription: Never open it hot\ntype: feedback\n---\n\n{KILN}\n"
INDEX = "- [The kiln](kiln.md) — NEVER open it hot\n- [Glaze](glaze.md): two coats\n"
PASSWORD = "the password is Zq7-vase-4410x"


@pytest.fixture
def folder(desk, tmp_path):
    tree = {"kiln.md": TOPIC, "glaze.md": "Dip twice.\n", "MEMORY.md": INDEX}
    desk.import_(write_tree(tmp_path / "memory", tree), approve=True)
    return tmp_path / "memory"


def index_of(desk, tmp_path, index, *topics):
    tree = {"MEMORY.md": index, **{f"{name}.md": f"Of {name}." for name in topics}}
    desk.import_(write_tree(tmp_path / "memory", tree))
    return tmp_path / "memory/MEMORY.md"


def check_settled(desk, folder):
    waiting = {memory.ref for memory in desk.inbox()}
    assert all(report.ok and not (report.imported.new or report.imported.changed) for report in desk.sync())
    assert {memory.ref for memory in desk.inbox()} == waiting
    check_in_step(desk, folder)


@pytest.mark.parametrize(
    ("edit", "name", "old", "new"),
    [
        ({"hint": "wait a night"}, "MEMORY.md", "NEVER open it hot", "wait a night"),
        ({"hint": "[Oven](kiln.md) — NEVER open it hot"}, "MEMORY.md", "The kiln", "Oven"),
        ({"hint": ""}, "MEMORY.md", " — NEVER open it hot", ""),
        ({"description": "Wait a night"}, "kiln.md", "Never open it hot", "Wait a night"),
        ({"description": "Hot: wait # long"}, "kiln.md", "Never open it hot", '"Hot: wait # long"'),
        ({"description": ""}, "kiln.md", "description: Never open it hot\n", ""),
    ],
)
def test_an_edit_of_one_part_changes_only_that(desk, folder, edit, name, old, new):
    before = files(folder)
    desk.edit(ref(desk, KILN), **edit)
    check_settled(desk, folder)
    assert files(folder) == before | {
        folder / name: before[folder / name].replace(old.encode(), new.encode())
    }


def test_a_file_with_neither_can_be_given_a_description_and_a_line(desk, folder):
    desk.import_(write(folder / "clay.md", "Wedge it.\n").parent, approve=True)
    says("edit", ref(desk, "Wedge it."), "--description", "Before throwing", "--hint", "wedge first")
    check_settled(desk, folder)
    assert (folder / "clay.md").read_text() == '---\ndescription: "Before throwing"\n---\nWedge it.\n'
    assert (folder / "MEMORY.md").read_text() == INDEX + "- [clay](clay.md) — wedge first\n"


@pytest.mark.parametrize("hint", ["hot\n- cold\n\nwarm", "hot · [Glaze](glaze.md) cold"])
def test_a_hint_that_would_fall_apart_is_refused(desk, folder, hint):
    with pytest.raises(InputError, match="one line of the index"):
        desk.edit(ref(desk, KILN), hint=hint)


@pytest.mark.parametrize("part", ["hint", "description"])
def test_a_bullet_has_neither(desk, tmp_path, part):
    desk.import_(write(tmp_path / "a.md", "- One\n"))
    with pytest.raises(InputError, match="Only a"):
        desk.edit(ref(desk, "One"), **{part: "Two"})


@pytest.mark.parametrize(("name", "part"), [("MEMORY.md", "index"), ("kiln.md", "description")])
def test_a_changed_part_is_diffed_and_flagged_and_its_rejection_is_written(desk, folder, name, part):
    before = files(folder)
    write(folder / name, before[folder / name].replace(b"it hot", f"it hot, {PASSWORD}".encode()))
    desk.import_(folder)
    [memory] = desk.inbox()
    [flag] = memory.flags
    assert (flag.kind, flag.field) == ("secret", part)
    assert "Zq7" in memory.details[part][flag.span.start : flag.span.end]
    assert [c.text for c in memory.proposal.changed_parts[part] if c.kind != "same"] == [f", {PASSWORD}"]
    assert all("Zq7-vase" in shown for shown in (says("inbox"), says("show", memory.id)))
    desk.reject(memory.ref)
    check_settled(desk, folder)
    assert files(folder) == before


def test_a_hint_that_its_tool_changed_meanwhile_stays_and_is_reviewed(desk, folder):
    desk.edit(ref(desk, KILN), "Let it cool.")
    write(folder / "MEMORY.md", changed := INDEX.replace("NEVER", "ALWAYS"))
    desk.sync()
    [memory] = desk.inbox()
    assert (memory.text, (folder / "MEMORY.md").read_text()) == ("Let it cool.", changed)


def test_a_line_that_its_tool_dropped_is_neither_put_back_nor_reviewed(desk, folder):
    desk.edit(ref(desk, KILN), hint="wait")
    desk.sync()
    write(folder / "MEMORY.md", "# Index\n")
    check_settled(desk, folder)
    assert (folder / "MEMORY.md").read_text() == "# Index\n"


def test_a_tool_that_goes_back_to_an_earlier_text_is_reviewed_and_not_overruled(desk, folder):
    desk.import_(write(folder / "glaze.md", "Dip once.\n").parent, approve=True)
    write(folder / "glaze.md", "Dip twice.\n")
    assert (outcomes(desk), [memory.text for memory in desk.inbox()]) == ([], ["Dip twice."])


def test_a_reviewers_description_and_hint_are_searched_and_erased(desk, tmp_path):
    index_of(desk, tmp_path, "- [A](a.md) — a hint\n", "a")
    propose(desk, "Alice likes tea.")
    memory = desk.edit(ref(desk, "Of a."), description=f"By {ALICE}", hint=f"ask {ALICE} first", approve=True)
    assert memory.id in {mention.id for mention in desk.erase(subject=ALICE, dry_run=True).mentions}
    desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert ALICE not in everything(desk)


def test_erasing_the_version_with_a_secret_hint_takes_it_from_the_index(desk, tmp_path):
    index = index_of(desk, tmp_path, f"- [A](a.md) — {PASSWORD}\n", "a")
    memory = desk.edit(ref(desk, "Of a."), hint="ask Ada", approve=True)
    desk.erase(version=f"{memory.id}@1", decisions={"all": "keep: unrelated"})
    assert outcomes(desk) == [("erased", "rewritten")]
    assert (index.read_text(), "Zq7" in everything(desk)) == ("- [A](a.md) — ask Ada\n", False)


@pytest.mark.parametrize(
    ("index", "left"),
    [
        ("- Pots: [A](a.md) x · [B](b.md) y · [C](c.md) z\n", "- Pots: [A](a.md) x · [C](c.md) z\n"),
        ("- Pots: [B](b.md) y, [A](a.md) x\n", "- Pots: [A](a.md) x\n"),
        ("- [B](b.md) y | [Gone](gone.md) x\n", "- [Gone](gone.md) x\n"),
        ("- [B](b.md) — as [C](c.md) · [A](a.md) x\n- [C](c.md)\n", "- [A](a.md) x\n- [C](c.md)\n"),
        ("- [B](b.md) — y (see [A](a.md)) and z\n", "- [A](a.md)\n"),
        (
            "| File | Use |\n|---|---|\n| [A](a.md) | x |\n| [B](b.md) | y |\n",
            "| File | Use |\n|---|---|\n| [A](a.md) | x |\n",
        ),
        ("Fire slowly. See [B](b.md).\n\n- [B](b.md)\n", "Fire slowly. See [B](b.md).\n\n"),
        ("Pots:\n- [B](b.md)\n\nWe open at nine.\n", "Pots:\n<!-- -->\n\nWe open at nine.\n"),
    ],
)
def test_removing_a_topic_leaves_its_neighbours_as_they_were(desk, tmp_path, index, left):
    path = index_of(desk, tmp_path, index, "a", "b", "c")
    desk.reject(ref(desk, "Of b."))
    check_settled(desk, path.parent)
    assert path.read_text() == left


def test_a_shared_line_that_format_0001_stored_whole_is_no_change_and_can_be_edited(desk, tmp_path):
    line = "[A](a.md) x · [B](b.md) y"
    with patch.object(reader, "lines_by_file", return_value={"a.md": line, "b.md": line}):
        path = index_of(desk, tmp_path, f"- {line}\n", "a", "b")
    assert desk.import_(path.parent, approve=True).unchanged == 2
    desk.edit(ref(desk, "Of a."), "Of ay.")
    desk.edit(ref(desk, "Of b."), hint="why")
    check_settled(desk, path.parent)
    assert path.read_text() == "- [A](a.md) x · [B](b.md) why\n"


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_wrapped_bullet_of_an_index_is_rewritten(desk, tmp_path, indent):
    index = "# Notes\n\n- Firing starts at 02:00 and\n  takes ten hours.\n- Sweep up.\n"
    path = index_of(desk, tmp_path, index)
    desk.edit(desk.inbox()[0].id, f"Firing starts at 03:00 and\n{indent}takes ten hours.", approve=True)
    assert outcomes(desk, dry_run=True) == [("edited", "rewritten")]
    check_settled(desk, path.parent)
    assert path.read_text() == index.replace("02:00", "03:00")


@pytest.mark.parametrize("format", ["claude-code", "markdown"])
def test_a_sentence_stays_whole_and_a_bullet_is_recalled_with_its_heading(desk, tmp_path, format):
    notes = "# Notes\n\nIt is never right to\nsell the seconds.\n\n"
    notes += "## Avoid\n\n- Lead glaze.\n\nNever:\n- Eat here.\n"
    desk.import_(write(tmp_path / "memory/MEMORY.md", notes).parent, format=format, approve=True)
    assert recalled(desk, "seconds") == ["It is never right to\nsell the seconds."]
    assert recalled(desk, "eat") == ["Avoid > Never: Eat here."]
    desk.edit(ref(desk, "Lead glaze."), "Barium glaze.")
    assert recalled(desk, "glaze") == ["Avoid: Barium glaze."]


def test_a_long_heading_leaves_room_for_the_text_in_an_index_of_hits(desk, tmp_path):
    desk.import_(write(tmp_path / "a.md", f"# Never\n## {'Kilns ' * 20}\n- Open it hot.\n"), approve=True)
    with desk.run() as run:
        [hit] = run.recall("open", index=True)
    assert (hit.text.startswith("Never > Kilns"), hit.text.endswith("Open it hot.")) == (True, True)


def test_a_bullet_that_moves_under_another_heading_is_reviewed_again(desk, tmp_path):
    path = index_of(desk, tmp_path, "## Always\n- Wear a mask.\n")
    desk.approve(ref(desk, "Wear a mask."))
    desk.import_(write(path, "## Never\n- Wear a mask.\n").parent)
    assert list(desk.inbox()[0].proposal.changed_parts) == ["section"]
    assert recalled(desk, "mask") == ["Always: Wear a mask."]


def test_an_erased_line_does_not_come_back_inside_a_paragraph(desk, tmp_path):
    path = index_of(desk, tmp_path, "- Ada is ill\n- and stays at home\n")
    desk.erase(memory=ref(desk, "Ada is ill"))
    assert desk.import_(write(path, "Ada is ill\nand stays at home\n").parent).suppressed == 1
    assert list(by_text(desk)) == ["and stays at home"]
