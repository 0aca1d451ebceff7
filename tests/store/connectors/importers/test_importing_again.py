"""The same records again, under another name or with other options."""

import pytest

from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing.files import File
from memdesk_store.storage.store import Caller
from tests.store.connectors.samples import ADA, TEA, by_text, write
from tests.support import everything

WITH_IDS = f"id,text,run\n1,{TEA},visit-1\n2,Opens at nine.,visit-1\n"
WITHOUT = f"text\n{TEA}\nOpens at nine.\n"
OTHER = "id,text\n1,Parcels leave daily.\n2,Returns are free.\n"


@pytest.fixture
def upload(store):
    return lambda name, text, **more: import_path(
        Caller.person(store), File.upload(name, text.encode()), **more
    )


def recalled(desk, **labels):
    with desk.run(**labels) as run:
        return [memory.text for memory in run.recall("tea")]


def test_another_file_of_the_same_name_replaces_nothing(desk, upload):
    upload("Sheet1.csv", WITH_IDS)
    report = upload("Sheet1.csv", OTHER)
    assert (report.new, report.changed, "kept apart as Sheet1 #2.csv" in report.remarks[0]) == (2, 0, True)
    for text in (WITH_IDS.replace("nine", "ten"), OTHER.replace("free", "cheap")):
        report = upload("Sheet1.csv", text)
        assert (report.new, report.changed, report.unchanged) == (0, 1, 1)


@pytest.mark.parametrize("text", [WITH_IDS, WITHOUT])
@pytest.mark.parametrize(
    "names", [("memories.csv", "memories (1).csv"), ("a (1).csv", "a - Copy (2).csv"), ("a (1).csv", "a.csv")]
)
def test_a_copy_of_an_upload_doubles_nothing_and_brings_nothing_back(desk, upload, text, names):
    upload(names[0], text)
    assert upload(names[1], text).unchanged == 2
    for memory in desk.list():
        desk.erase(memory=memory.id)
        assert upload(names[1], text).new == 0


@pytest.mark.both_engines
@pytest.mark.parametrize("text", [WITH_IDS, WITHOUT])
def test_a_subject_that_is_given_later_binds_the_memories_and_their_erasure(desk, tmp_path, text):
    path = write(tmp_path / "a.csv", text)
    desk.import_(path)
    desk.approve(by_text(desk)[TEA].id)
    planned, report = (desk.import_(path, subject=ADA, dry_run=dry_run) for dry_run in (True, False))
    assert vars(planned) | {"dry_run": False} == vars(report)
    assert (report.new, report.changed, report.runs, len(desk.inbox())) == (0, 2, 0, 1)
    assert (recalled(desk, subject="kim"), recalled(desk, subject=ADA)) == ([], [TEA])
    assert [desk.import_(path, subject=name).unchanged for name in (ADA, None)] == [2, 2]
    desk.verify()
    desk.erase(subject=ADA)
    assert [desk.import_(path, subject=name).new for name in (ADA, None)] == [0, 0]
    assert TEA not in everything(desk)


def test_a_project_that_is_given_later_binds_them_and_another_is_not_ignored_unsaid(desk, tmp_path):
    path = write(tmp_path / "a.csv", WITH_IDS)
    desk.import_(path, approve=True)
    assert desk.import_(path, project="cafe").changed == 2
    assert (recalled(desk, project="bar"), recalled(desk, project="cafe")) == ([], [TEA])
    report = desk.import_(path, project="bar")
    assert (report.unchanged, any("project cafe" in remark for remark in report.remarks)) == (2, True)
    desk.erase(memory=next(memory.id for memory in desk.list(state="active") if memory.text == TEA))
    assert TEA not in everything(desk)


def test_what_a_reviewer_decided_stays_and_is_erased_with_the_subject(desk, tmp_path):
    path = write(tmp_path / "a.csv", WITH_IDS)
    desk.import_(path)
    found = by_text(desk)
    desk.reject(found["Opens at nine."].id)
    desk.edit(found[TEA].id, "Ada prefers green tea.")
    report = desk.import_(path, subject=ADA)
    assert (report.new, report.changed, any(found[TEA].id in each for each in report.remarks)) == (0, 0, True)
    desk.verify()
    desk.erase(subject=ADA)
    assert not any(text in everything(desk) for text in ("green tea", "Opens at nine."))


def test_a_new_row_as_long_as_an_erased_one_is_named(desk, tmp_path):
    desk.import_(write(tmp_path / "a.csv", "text\nLikes tea.\n"))
    desk.erase(memory=desk.list()[0].id)
    report = desk.import_(write(tmp_path / "a.csv", "text\nCycles daily.\nLikes jam.\n"))
    assert (report.new, any("a.csv:3 was left out" in remark for remark in report.remarks)) == (1, True)


@pytest.mark.parametrize("text", [WITH_IDS, WITHOUT])
@pytest.mark.parametrize("names", [("m.csv", "m (1).csv"), ("m (1).csv", "m.csv")])
def test_a_copy_on_this_machine_doubles_nothing_and_brings_nothing_back(desk, tmp_path, text, names):
    first, copy = (write(tmp_path / name, text) for name in names)
    desk.import_(first)
    assert desk.import_(copy).unchanged == 2
    assert desk.import_(write(tmp_path / "m (2).csv", OTHER)).new == 2
    for memory in desk.list():
        desk.erase(memory=memory.id)
        assert desk.import_(copy).new == 0
