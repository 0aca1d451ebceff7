import shutil
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from memdesk import Desk, InputError, NotFoundError
from memdesk_store.core import zones
from tests.store.connectors.folders.places import by_file, memory_folder
from tests.support import ALICE, everything, recalled, write_jsonl

pytestmark = pytest.mark.both_engines
SHOP, STORE = "-home-robin-shop", "-home-robin-store"


@pytest.fixture
def projects(desk, tmp_path):
    """A home with two projects. In one, a memory is approved and another rejected."""
    projects = tmp_path / "home/projects"
    memory_folder(projects / SHOP / "memory", tabs="Indent with spaces.", db="The database is on port 5544.")
    memory_folder(projects / "-home-robin-blog/memory", posts="Posts go out on Fridays.")
    desk.import_(projects.parent)
    desk.approve(by_file(desk)["tabs"].ref)
    desk.reject(by_file(desk)["db"].ref)
    return projects


def states(desk):
    return sorted((memory.text[:6], memory.state) for memory in desk.list())


def test_decisions_follow_a_renamed_project(desk, projects):
    before = states(desk)
    (projects / SHOP).rename(projects / STORE)
    [report] = desk.sync()
    assert "has moved" in report.imported.remarks[0]
    assert states(desk) == before
    assert not (projects / STORE / "memory/db.md").exists()
    tabs = by_file(desk)["tabs"]
    assert (tabs.scope, STORE in tabs.source.path, tabs.source.live) == ({"project": STORE}, True, True)
    assert recalled(desk, "spaces", project=STORE) == ["Indent with spaces."]
    assert recalled(desk, "spaces", project="-home-robin-blog") == []
    assert [(p.name, p.former_names) for p in desk.projects()] == [("-home-robin-blog", []), (STORE, [SHOP])]
    desk.verify()


def test_a_folder_can_move_on_and_back_and_what_was_erased_stays_out(desk, projects):
    desk.erase(memory=by_file(desk)["db"].id)
    before = states(desk)
    for old, new in ((SHOP, STORE), (STORE, "-srv-shop"), ("-srv-shop", SHOP)):
        (projects / old).rename(projects / new)
        assert (desk.import_(projects.parent).new, states(desk)) == (0, before)
        assert by_file(desk, project=new)["tabs"].source.live


def test_a_copy_or_an_unlike_folder_is_no_move(desk, projects):
    shutil.copytree(projects / SHOP, projects / STORE)
    assert desk.import_(projects.parent).new == 2
    shutil.rmtree(projects / "-home-robin-blog")
    memory_folder(projects / "-home-robin-zine/memory", posts="Issues go out in May.")
    assert desk.import_(projects.parent).new == 1
    assert not desk.log(action="source.moved")


def test_a_dry_run_records_no_move(desk, projects):
    (projects / SHOP).rename(projects / STORE)
    events = desk.pulse().events
    assert "has moved" in desk.sync(dry_run=True)[0].imported.remarks[0]
    assert desk.pulse().events == events


@pytest.mark.sqlite
def test_an_export_has_the_paths_of_today(desk, projects, tmp_path):
    (projects / SHOP).rename(projects / STORE)
    desk.import_(projects.parent)
    desk.export(tmp_path / "all.jsonl")
    with Desk(tmp_path / "second") as second:
        second.import_(tmp_path / "all.jsonl")
        assert second.import_(projects.parent).new == 0


def test_lists_search_and_the_inbox_keep_to_a_project(desk, projects):
    with desk.run("chat", subject=ALICE, project=SHOP) as run:
        run.propose("Likes spaces")
    assert {m.text for m in desk.search("spaces", project=SHOP)} == {"Indent with spaces.", "Likes spaces"}
    assert [m.text for m in desk.inbox(project=SHOP)] == ["Likes spaces"]
    assert (len(desk.list(project=SHOP)), desk.list(project="-home")) == (3, [])
    assert [(p.memories, p.pending) for p in desk.projects()] == [(1, 1), (3, 1)]


def test_erasing_a_project_takes_its_memories_and_runs_under_every_name(desk, projects):
    with desk.run("chat", subject=ALICE, project=SHOP) as run:
        run.message("My kumquats arrived")
    (projects / SHOP).rename(projects / STORE)
    desk.import_(projects.parent)
    preview = desk.erase(project=STORE, dry_run=True)
    assert any(STORE in copy.path for copy in preview.residue.copies)
    receipt = desk.erase(project=STORE, confirm=preview.confirm)
    assert (receipt.target["kind"], "robin" in receipt.target["id"]) == ("project", False)
    assert not any(word in everything(desk) for word in ("Indent", "5544", "kumquats"))
    desk.sync()
    assert states(desk) == [("Posts ", "pending")]
    assert not list((projects / STORE).glob("memory/[td]*.md"))
    with pytest.raises(NotFoundError, match="No memory or run belongs"):
        desk.erase(project="-home")


def test_a_hold_outlasts_the_erasure_of_a_project(desk, projects):
    with desk.run("chat", subject=ALICE, project=SHOP) as run:
        run.propose("Likes kumquats")
    desk.hold(subject=ALICE, reason="A dispute")
    assert desk.erase(project=SHOP).status == "partial"
    assert states(desk) == [("Likes ", "pending"), ("Posts ", "pending")]


def test_a_period_is_read_in_the_readers_zone_and_includes_its_last_day(desk, tmp_path, clock):
    times = {"eve": "2020-03-01T03:00Z", "day": "2020-03-02T03:00Z", "next": "2020-03-02T06:00Z"}
    rows = ({"text": text, "created_at": at} for text, at in times.items())
    write_jsonl(tmp_path / "notes.jsonl", *rows)
    desk.import_(tmp_path / "notes.jsonl")
    clock.offset = timedelta(days=1)
    token = zones.READER.set(ZoneInfo("America/New_York"))
    try:
        assert [m.text for m in desk.list(since="2020-03-01", until="2020-03-01")] == ["day"]
        assert [m.text for m in desk.inbox(until="29 Feb 2020")] == ["eve"]
    finally:
        zones.READER.reset(token)
    with pytest.raises(InputError, match="ends before it begins"):
        desk.list(since="2020-03-02", until="2020-02-01")


@pytest.mark.parametrize("name", [SHOP, "/home/robin/shop"])
def test_a_lone_folder_without_transcripts_is_its_projects(desk, tmp_path, name):
    folder = memory_folder(
        tmp_path / ".claude/projects" / SHOP / "memory", tabs="Use spaces.", db="Port 5544."
    )
    desk.import_(tmp_path / ".claude", approve=True)
    assert [(p.name, p.memories) for p in desk.projects()] == [(SHOP, 2)]
    assert (len(desk.list(project=name)), desk.list(project="-home-robin")) == (2, [])
    assert recalled(desk, "spaces") == ["Use spaces."]
    desk.erase(project=name)
    desk.sync()
    assert [file.name for file in folder.glob("*.md")] == ["MEMORY.md"]


def test_a_project_that_is_named_later_has_the_edited_memories_too(desk, tmp_path):
    folder = memory_folder(tmp_path / "memory", tabs="Use spaces.", db="Port 5544.")
    desk.import_(folder, approve=True)
    desk.edit(by_file(desk)["db"].ref, "Port 5545.")
    desk.import_(folder, project="shop")
    assert [(p.name, p.memories) for p in desk.projects()] == [("shop", 2)]
    desk.erase(project="shop")
    desk.sync()
    assert [file.name for file in folder.glob("*.md")] == ["MEMORY.md"]
