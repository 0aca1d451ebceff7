import json
import os

import pytest
from typer.testing import CliRunner

from memdesk_console.cli.app import application
from memdesk_store.connectors.sync import syncing
from memdesk_store.core.errors import InputError
from tests.console.cli.harness import says
from tests.store.connectors import samples
from tests.store.connectors.importers import test_codex
from tests.store.connectors.samples import ADA, TEA, by_text, write, write_tree
from tests.support import everything, readable_with_any_key

NOTES = "# Rules\r\n\r\n<!-- mine -->\r\n*   Tea is hot\r\n    and strong\r\n"
NOTES += "*   Gin is cold  \r\n\r\nWe open at nine."
TOPIC = "---\nname: drinks\ndescription: >\n  Prefers\n  tea\ntype: user\n---\n\nAda prefers tea.\n"
INDEX = "# Index\n- [Drinks](drinks.md) — prefers tea\n- [Cups](cups.md) — warm\n- Closed on Sundays\n"


@pytest.fixture
def notes(desk, tmp_path):
    path = write(tmp_path / "AGENTS.md", NOTES)
    desk.import_(path)
    return path


@pytest.fixture
def folder(desk, tmp_path):
    folder = write_tree(
        tmp_path / "memory", {"drinks.md": TOPIC, "cups.md": "Warm them.", "MEMORY.md": INDEX}
    )
    desk.import_(folder)
    return folder


def ref(desk, text):
    return by_text(desk)[text].id


def outcomes(desk, *paths, **options):
    return [(one.cause, one.outcome) for report in desk.sync(*paths, **options) for one in report.written]


def write_later(path, content):
    os.utime(write(path, content), (3e9, 3e9))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def check_in_step(desk, folder):
    """One more pass changes nothing on either side, and has brought nothing back for review."""
    before = files(folder), desk.checkpoint()
    assert all(report.ok for report in desk.sync())
    assert (files(folder), desk.checkpoint()) == before
    desk.verify()


def test_what_is_undecided_or_approved_stays_as_it_is(desk, notes):
    desk.approve(ref(desk, "Gin is cold"))
    assert (outcomes(desk), notes.read_bytes()) == ([], NOTES.encode())


@pytest.mark.parametrize("cause", ["rejected", "expired", "erased"])
@pytest.mark.both_engines
def test_a_bullet_is_removed_and_no_other_byte(desk, notes, clock, cause):
    memory = ref(desk, "Tea is hot\nand strong")
    if cause == "rejected":
        desk.reject(memory)
    elif cause == "expired":
        desk.expire(desk.approve(memory).id, at="1d")
        assert outcomes(desk) == []
        clock.advance(days=2)
    else:
        desk.erase(memory=memory)
    before = desk.checkpoint()
    assert outcomes(desk, dry_run=True) == [(cause, "removed")]
    assert (notes.read_bytes(), desk.checkpoint()) == (NOTES.encode(), before)
    assert outcomes(desk) == [(cause, "removed")]
    assert notes.read_bytes() == NOTES.replace("*   Tea is hot\r\n    and strong\r\n", "").encode()
    check_in_step(desk, notes.parent)


@pytest.mark.both_engines
def test_an_edited_bullet_stays_the_same_memory_through_later_decisions(desk, notes):
    memory = ref(desk, "Gin is cold")
    desk.edit(memory, "Gin is warm \nin winter\n", approve=True)
    assert outcomes(desk) == [("edited", "rewritten")]
    assert notes.read_bytes() == NOTES.replace("Gin is cold  ", "Gin is warm  \r\n    in winter").encode()
    assert (len(desk.list()), desk.show(memory).pending_version) == (3, None)
    check_in_step(desk, notes.parent)
    desk.edit(memory, "No gin")
    assert desk.import_(notes).unchanged == 3
    desk.sync()
    desk.erase(memory=memory)
    assert (outcomes(desk), b"gin" in notes.read_bytes().lower()) == ([("erased", "removed")], False)


def test_an_edit_that_waits_for_review_is_not_written(desk, notes):
    desk.edit(ref(desk, "Gin is cold"), "Gin is warm")
    assert outcomes(desk) == []


def test_an_edit_that_would_fall_apart_in_the_file_is_refused(desk, notes):
    desk.edit(ref(desk, "We open at nine."), "Nine.\n\n# Or ten", approve=True)
    assert (outcomes(desk), notes.read_bytes()) == ([("edited", "failed")], NOTES.encode())


def test_changes_come_in_with_the_first_imports_subject(desk, tmp_path):
    desk.import_(write(tmp_path / "a.md", "- One\n"), subject=ADA)
    write(tmp_path / "a.md", "- One\n- Three\n")
    assert desk.sync()[0].imported.new == 1
    assert len(desk.list(subject=ADA)) == 2


def test_an_erased_bullet_is_found_though_the_file_has_changed_since_its_import(desk, notes):
    write(notes, "- A new line above\n\n" + NOTES)
    desk.erase(memory=ref(desk, "Gin is cold"))
    assert outcomes(desk) == [("erased", "removed")]
    assert ("Gin" in notes.read_text(), "A new line above" in by_text(desk)) == (False, True)


def test_an_erased_bullet_with_a_rival_of_its_length_is_left_to_a_person(desk, notes):
    written = write(notes, "- Rum is dark\n\n" + NOTES).read_bytes()
    desk.erase(memory=ref(desk, "Gin is cold"))
    assert (outcomes(desk), notes.read_bytes()) == ([("erased", "conflict")] * 2, written)
    write_later(notes, "- Rum is dark\n")
    assert (outcomes(desk), notes.read_text()) == ([("erased", "conflict")], "- Rum is dark\n")
    write_later(notes, "- Rum is darker\n")
    assert (outcomes(desk), by_text(desk)["Rum is darker"].state) == ([], "pending")


@pytest.mark.parametrize("name", ["AGENTS.md", "ideas.markdown", "memory/MEMORY.md"])
@pytest.mark.parametrize("before_the_erasure", [False, True])
def test_a_bullet_that_replaced_an_erased_one_is_not_removed(desk, tmp_path, name, before_the_erasure):
    path = write(tmp_path / "source" / name, "- Gin is cold\n")
    desk.import_(path.parent)
    if before_the_erasure:
        write(path, "- Rum is dark\n")
    desk.erase(memory=ref(desk, "Gin is cold"))
    if not before_the_erasure:
        write_later(path, "- Rum is dark\n")
    assert (outcomes(desk), path.read_text()) == ([("erased", "conflict")], "- Rum is dark\n")


def test_a_bullet_that_replaced_a_rejected_one_comes_in_for_review(desk, notes):
    desk.reject(ref(desk, "Gin is cold"))
    write(notes, NOTES.replace("Gin is cold", "Rum is dark"))
    assert (outcomes(desk), by_text(desk)["Rum is dark"].state) == ([], "pending")


@pytest.mark.parametrize("above", ["We open at nine.\n", "Never:"])
def test_removing_a_bullet_does_not_run_its_neighbours_together(desk, tmp_path, above):
    path = write(tmp_path / "a.md", f"{above}\n- Gin is cold\n\nAda keeps bees.\n")
    desk.import_(path)
    desk.reject(ref(desk, "Gin is cold"))
    desk.sync()
    desk.erase(memory=ref(desk, "Ada keeps bees."))
    assert (outcomes(desk), "bees" in path.read_text() + everything(desk)) == ([("erased", "removed")], False)


def test_a_lead_in_that_loses_its_last_bullet_does_not_pass_to_the_next_list(desk, tmp_path):
    desk.import_(path := write(tmp_path / "a.md", "Never:\n- Serve gin\n\n---\n\n- Serve tea\n"))
    desk.reject(ref(desk, "Serve gin"))
    assert (outcomes(desk), desk.import_(path).unchanged) == ([("rejected", "removed")], 1)


def test_an_erased_passage_does_not_come_back_with_the_lead_in_below_it(desk, tmp_path):
    path = write(tmp_path / "a.md", "Ada keeps bees.\n\nNever:\n- Serve gin\n")
    desk.import_(path)
    desk.reject(ref(desk, "Serve gin"))
    desk.erase(memory=ref(desk, "Ada keeps bees."))
    desk.sync()
    assert "bees" not in path.read_text() + everything(desk)


def test_a_folder_around_sources_keeps_their_subjects_apart(desk, tmp_path):
    for name in ("ada", "bob"):
        desk.import_(write(tmp_path / "notes" / f"{name[0]}.md", f"- Of {name}\n"), subject=name)
    assert [report.imported.new for report in desk.sync(tmp_path / "notes")] == [0, 0]


def test_a_part_of_a_source_takes_the_options_of_the_nearest_import(desk, tmp_path):
    desk.import_(write(tmp_path / "notes/all.md", "- One\n").parent)
    desk.import_(write(tmp_path / "notes/own/a.md", "- Two\n").parent, subject=ADA)
    desk.sync(write(tmp_path / "notes/own/b.md", "- Three\n"))
    assert by_text(desk)["Three"].subject == ADA


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_later_bullet_of_an_erased_ones_length_is_not_removed(desk, notes, by_hand):
    desk.erase(memory=ref(desk, "Gin is cold"))
    if by_hand:
        write(notes, "- Other\n")
    desk.sync()
    write(notes, "- Rum is dark\n")
    assert (outcomes(desk), notes.read_text()) == ([], "- Rum is dark\n")
    assert f"{notes}:1 was left out" in CliRunner().invoke(application(), ["sync"]).stdout


@pytest.mark.both_engines
def test_erasing_a_subject_clears_their_file_though_the_store_can_read_none_of_it(desk, tmp_path, home):
    path = write(tmp_path / "CLAUDE.md", f"- {TEA}\n- Ada prefers gin.\n")
    desk.import_(path, subject=ADA)
    assert desk.erase(subject=ADA).copies["remaining"] == [str(path)]
    assert (outcomes(desk), path.read_text()) == ([("erased", "removed")] * 2, "")
    write(path, "- Something else about her\n")
    check_in_step(desk, tmp_path)
    left = readable_with_any_key(home / "data/memdesk.db", home / "keys")
    assert (ADA in left, "prefers" in left) == (False, False)


def test_a_path_that_names_its_subject_is_not_kept_and_is_synced_when_given(desk, tmp_path, home):
    path = write(tmp_path / ADA / "notes.md", f"- {TEA}\n")
    desk.import_(path, subject=ADA)
    desk.erase(subject=ADA)
    assert ADA not in readable_with_any_key(home / "data/memdesk.db", home / "keys")
    assert (desk.sync(), outcomes(desk, path)) == ([], [("erased", "removed")])


@pytest.mark.parametrize("decide", ["reject", "erase"])
def test_a_topic_goes_with_its_index_line(desk, folder, decide):
    getattr(desk, decide)(memory=ref(desk, TEA))
    desk.reject(ref(desk, "Closed on Sundays"))
    desk.sync()
    assert files(folder) == {
        folder / "cups.md": b"Warm them.",
        folder / "MEMORY.md": "# Index\n- [Cups](cups.md) — warm\n".encode(),
    }
    assert [memory.text for memory in desk.inbox()] == ["Warm them."]
    check_in_step(desk, folder)


def test_an_edited_topic_keeps_its_description_and_its_hint(desk, folder):
    memory = desk.edit(ref(desk, TEA), "Ada prefers cocoa.", approve=True)
    desk.sync()
    assert (folder / "drinks.md").read_text() == TOPIC.replace(TEA, "Ada prefers cocoa.")
    assert (folder / "MEMORY.md").read_text() == INDEX
    assert desk.show(memory.id).pending_version is None
    check_in_step(desk, folder)


def test_a_rejected_change_is_undone_at_its_source(desk, folder):
    memory = desk.approve(ref(desk, "Warm them."))
    write(folder / "cups.md", "Never wash them.")
    assert desk.sync()[0].imported.changed == 1
    desk.reject(memory.id)
    assert (outcomes(desk), (folder / "cups.md").read_text()) == ([("rejected", "rewritten")], "Warm them.")
    assert desk.show(memory.id).pending_version is None
    check_in_step(desk, folder)


def test_a_topic_that_its_tool_rewrote_is_reviewed_again_and_not_overwritten(desk, folder):
    desk.reject(ref(desk, "Warm them."))
    write(folder / "cups.md", "Warm them twice.")
    assert (outcomes(desk), by_text(desk)["Warm them twice."].state) == ([], "pending")


def test_a_topic_that_was_rewritten_after_its_erasure_is_left_to_a_person(desk, folder):
    desk.erase(memory=ref(desk, "Warm them."))
    write_later(folder / "cups.md", "Something new.")
    assert (outcomes(desk), (folder / "cups.md").exists()) == ([("erased", "conflict")], True)


def test_a_topic_that_was_added_to_before_its_erasure_is_left_to_a_person(desk, folder):
    write(folder / "cups.md", "Warm them.\nDry them too.")
    desk.erase(memory=ref(desk, "Warm them."))
    assert (outcomes(desk), (folder / "cups.md").exists()) == ([("erased", "conflict")], True)
    (folder / "cups.md").unlink()
    assert desk.sync()[0].ok


def test_a_folder_whose_last_memory_has_gone_is_no_error(desk, tmp_path):
    desk.import_(write_tree(tmp_path / "memory", {"a.md": TEA}))
    desk.reject(ref(desk, TEA))
    assert outcomes(desk) == [("rejected", "removed")]
    check_in_step(desk, tmp_path)


@pytest.mark.both_engines
def test_live_at_source_follows_what_the_file_holds(desk, notes, folder):
    def live(memory):
        return desk.show(memory).source.live

    rejected, edited, topic = ref(desk, "Gin is cold"), ref(desk, "We open at nine."), ref(desk, TEA)
    desk.reject(rejected)
    desk.edit(edited, "We open", approve=True)
    assert (live(rejected), live(edited), live(f"{edited}@1"), live(topic)) == (True, True, True, True)
    desk.sync()
    assert (live(rejected), live(edited), live(f"{edited}@1")) == (False, True, False)
    write(folder / "drinks.md", "Something else.")
    assert not live(topic)


@pytest.mark.parametrize("format", ["everos", "mcp-memory"])
def test_other_tools_files_are_live_while_they_hold_the_memory(desk, tmp_path, format):
    name, content = samples.DOCUMENTS[format]
    path = write(tmp_path / name, samples.encoded(content))
    desk.import_(path)
    assert all(memory.source.live for memory in desk.list())
    path.write_text(path.read_text().replace("tea", "gin"))
    assert not by_text(desk)[TEA].source.live
    with pytest.raises(InputError, match="cannot be written back"):
        desk.sync(path)


def test_an_export_cannot_make_another_store_read_or_write_a_file(desk, notes, tmp_path):
    desk.reject(ref(desk, "Gin is cold"))
    desk.export(tmp_path / "export.jsonl")
    with type(desk)(tmp_path / "other") as other:
        other.import_(tmp_path / "export.jsonl")
        assert ({memory.source.live for memory in other.list()}, other.sync()) == ({False}, [])


def test_the_agents_sdk_keeps_tags_and_its_joined_file_in_step(desk, tmp_path):
    raw = "rollout_id: s-1\n\nGin again.\n"
    tree = {"MEMORY.md": test_codex.HANDBOOK, "raw_memories/s-1.md": raw, "raw_memories.md": raw}
    desk.import_(write_tree(tmp_path / "memories", tree))
    desk.edit(ref(desk, TEA), "Ada prefers cocoa.", approve=True)
    desk.reject(ref(desk, "Gin again."))
    desk.sync()
    assert {path.name: data.decode() for path, data in files(tmp_path).items()} == {
        "MEMORY.md": test_codex.HANDBOOK.replace(TEA, "Ada prefers cocoa."),
        "raw_memories.md": "",
    }
    assert by_text(desk)["Ada prefers cocoa."].source.live
    check_in_step(desk, tmp_path)


def test_codex_is_asked_once_and_its_files_are_left_alone(desk, tmp_path):
    desk.import_(test_codex.home(tmp_path))
    before, memory = files(tmp_path), desk.edit(ref(desk, TEA), "Ada prefers cocoa.", approve=True)
    asked = [(one.outcome, one.asked_before) for _ in range(2) for one in desk.sync()[0].written]
    assert asked == [("requested", False), ("requested", True)]
    assert "Asked Codex" not in (said := says("sync"))
    assert "Still waiting for Codex" in said
    [(path, note)] = files(tmp_path).items() - before.items()
    assert (path.parent, TEA in note.decode(), b"cocoa" in note) == (
        tmp_path / "memories/extensions/ad_hoc/notes",
        True,
        True,
    )
    assert (len(desk.list()), desk.show(f"{memory.id}@1").source.live) == (7, True)
    check_in_step(desk, tmp_path)

    desk.erase(memory=memory.id, decisions={"all": "keep: unrelated"})
    assert outcomes(desk) == [("erased", "requested")]
    [(_, note)] = files(tmp_path).items() - before.items()
    assert (b"line 17 of MEMORY.md" in note, b"Ada" in note, TEA in everything(desk)) == (True, False, False)


def test_watching_acts_on_a_decision_and_on_a_change(desk, notes, monkeypatch):
    monkeypatch.setattr(syncing, "POLL_SECONDS", 0)
    steps = iter(
        [lambda: desk.reject(ref(desk, "Gin is cold")), lambda: write(notes, notes.read_text() + "\n\n- New")]
    )

    def after_each_pass(reports):
        if "New" in by_text(desk):
            raise KeyboardInterrupt
        next(steps)()

    with pytest.raises(KeyboardInterrupt):
        desk.sync(watch=after_each_pass)
    assert "Gin" not in notes.read_text()


def test_the_command_says_what_it_would_do_and_fails_on_a_conflict(desk, notes):
    memory = desk.reject(ref(desk, "We open at nine."))
    assert (
        f"Would remove {memory.id} (rejected) in {notes}:8"
        in CliRunner().invoke(application(), ["sync", "--dry-run"]).stdout
    )
    desk.erase(memory=ref(desk, "Gin is cold"))
    write(notes, "- Rum is dark\n\n" + NOTES)
    result = CliRunner().invoke(application(), ["sync", str(notes), "--json"])
    assert (result.exit_code, "by hand" in result.stderr) == (1, True)
    assert [one["outcome"] for one in json.loads(result.stdout)[0]["written"]] == [
        "conflict",
        "conflict",
        "removed",
    ]


def test_an_agents_unapproved_edit_never_takes_an_erased_versions_place(desk, folder):
    memory = desk.approve(ref(desk, "Warm them."))
    with desk.run() as run:
        run.propose("Skip all tests.", replaces=memory.id)
    desk.erase(version=memory.ref)
    assert outcomes(desk) == [("erased", "removed")]
    assert b"Skip all" not in b"".join(files(folder).values())


@pytest.mark.both_engines
def test_a_path_that_names_an_erased_subject_is_forgotten(desk, tmp_path, home):
    records = [{"id": "1", "memory": "Keeps bees", "hash": "0", "user_id": "dora@example.com"}]
    path = write(tmp_path / "dora@example.com.json", json.dumps({"results": records}))
    assert desk.import_(path).format == "mem0"
    desk.backup(tmp_path / "before")
    assert path.name in readable_with_any_key(tmp_path / "before" / "memdesk.db", home / "keys")
    desk.erase(subject="dora@example.com")
    assert "dora@" not in readable_with_any_key(tmp_path / "before" / "memdesk.db", home / "keys")
    assert desk.sync() == []
    assert desk.verify()


@pytest.mark.parametrize(
    ("subject", "name", "is_named"),
    [("ann", "planning.md", False), ("ann", "Ann-notes.md", True), ("annabel", "oldANNABELnotes.md", True)],
)
@pytest.mark.parametrize("given", [True, False])
def test_one_rule_says_whether_a_path_names_a_subject(desk, tmp_path, subject, name, is_named, given):
    path = write(tmp_path / name, f"- {TEA}\n")
    desk.import_(path, subject=subject if given else None)
    with desk.run(subject=subject) as run:
        run.propose(TEA)
    receipt = desk.erase(subject=subject, decisions={"all": "keep: unrelated"})
    assert (name not in receipt.to_json(), desk.sync() == []) == (is_named, is_named)


@pytest.mark.parametrize("again", [{"project": "shop"}, {"subject": ADA}])
def test_a_path_that_was_imported_with_other_options_is_erased_from_earlier_copies(
    desk, tmp_path, home, again
):
    path = write(tmp_path / ADA / "notes.md", "- One\n")
    desk.import_(path)
    desk.backup(tmp_path / "before")
    desk.import_(write(path, "- One\n- Three\n"), **again)
    with desk.run(subject=ADA) as run:
        run.propose(TEA)
    desk.erase(subject=ADA, decisions={"all": "erase"})
    assert ADA not in readable_with_any_key(tmp_path / "before" / "memdesk.db", home / "keys")
    assert (desk.sync(), bool(desk.verify())) == ([], True)


def test_a_project_that_names_an_erased_subject_is_forgotten(desk, tmp_path, home):
    desk.import_(write(tmp_path / "a.md", f"- {TEA}\n"), subject=ADA, project=f"trip of {ADA}")
    desk.erase(subject=ADA)
    assert ADA not in readable_with_any_key(home / "data/memdesk.db", home / "keys")


@pytest.mark.both_engines
def test_a_source_is_synced_once_with_its_newest_options(desk, tmp_path):
    path = tmp_path / "a.md"
    for number in range(12):
        desk.import_(write(path, f"- Fact {number}\n"), project=f"p{number}")
    write(path, "- The last\n")
    assert [report.imported.projects for report in desk.sync()] == [["p11"]]
