import shutil

import pytest

from memdesk import NotFoundError
from tests.store.connectors.folders.places import by_file, memory_folder, shop
from tests.support import write_jsonl


def test_status_says_what_is_past_the_limit_dead_or_unlisted(desk, tmp_path):
    folder = memory_folder(tmp_path / "memory", tabs="Indent with spaces.", orphan="The port is 5544.")
    lines = ["- [Tabs](tabs.md)", "- [Gone](gone.md)", *[""] * 198, "- Deploy on Mondays."]
    (folder / "MEMORY.md").write_text("\n".join(lines))
    desk.import_(folder)
    [said] = desk.status().attention
    assert all(part in said for part in ("1 line past the load limit, from line 201", "gone.md", "orphan.md"))
    live = {memory.text: memory.source.live for memory in desk.list()}
    assert (live["Deploy on Mondays."], live["[Gone](gone.md)"]) == (False, True)
    index = desk.folders()[0].index
    assert (index.lines, index.loaded_lines, index.unlisted) == (201, 200, ["orphan.md"])
    assert [(each.line, each.text) for each in index.dead_links] == [(2, "gone.md")]


def test_an_index_can_be_cut_by_its_size(desk, tmp_path):
    folder = memory_folder(tmp_path / "memory")
    (folder / "MEMORY.md").write_text("".join(f"- {letter * 9_000}\n" for letter in "abcd"))
    desk.import_(folder)
    assert [line.line for line in desk.folders()[0].index.past_limit] == [3, 4]


@pytest.mark.both_engines
def test_the_owner_works_through_the_findings_and_accepts_the_rest(desk, tmp_path):
    topics = {"pay": "Read `src/billing.py`.", "rate": "Rates: `src/coupons.py`.", "ship": "Ship on Mondays."}
    folder = memory_folder(tmp_path / "memory", **topics, twin="Ship on Mondays.", link="Mind [[nothing]].")
    desk.import_(folder, repo=shop(tmp_path / "shop").path)
    [listed] = desk.folders()
    review = desk.folder(listed.id)
    assert [finding.file for finding in review.findings] == ["pay.md", "rate.md", "link.md", "twin.md"]
    assert (review.flags, review.duplicates) == (
        {"outdated": 2, "broken_link": 1, "duplicate": 1},
        ["twin.md"],
    )
    pay, rate, link, twin = (finding.memory.ref for finding in review.findings)
    desk.correct(pay), desk.reject(rate), desk.approve(link), desk.reject(twin)
    assert len(desk.decide("approve", [memory.ref for memory in review.rest]).done) == 1
    desk.sync()
    after = desk.folder(listed.id)
    assert (after.findings, after.rest, desk.status().attention) == ([], [], [])
    assert sorted(file.stem for file in folder.iterdir()) == ["MEMORY", "link", "pay", "ship"]


def test_an_approved_memory_is_a_finding_again_when_the_repository_changes(desk, tmp_path):
    repo = shop(tmp_path / "shop")
    desk.import_(memory_folder(tmp_path / "memory", cart="Totals: `src/cart.py`."), repo=repo.path)
    desk.approve(by_file(desk)["cart"].ref)
    repo.commit({"src/cart.py": None})
    desk.scan()
    assert desk.folders()[0].to_look_at == 1
    desk.confirm(by_file(desk)["cart"].ref)
    desk.scan()
    assert desk.folders()[0].to_look_at == 0


def test_files_that_no_transcript_read_are_listed(desk, tmp_path):
    folder = memory_folder(
        tmp_path / "home/projects/-shop/memory", tabs="Use spaces.", db="The port is 5544."
    )
    desk.import_(tmp_path / "home")
    assert desk.folders()[0].unread == []
    call = {"type": "tool_use", "id": "t1", "name": "Read", "input": {"file_path": str(folder / "tabs.md")}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": "Use spaces."}
    write_jsonl(
        folder.parent / "s1.jsonl",
        *(
            {"type": role, "sessionId": "s1", "uuid": role, "message": {"role": role, "content": [part]}}
            for role, part in (("assistant", call), ("user", result))
        ),
    )
    desk.import_(tmp_path / "home")
    assert (desk.folders()[0].transcripts, desk.folders()[0].unread) == (1, ["db.md"])


def test_a_folder_that_is_gone_says_so(desk, tmp_path):
    desk.import_(memory_folder(tmp_path / "memory", tabs="Use spaces."))
    shutil.rmtree(tmp_path / "memory")
    assert "import it from its new place" in desk.folders()[0].problem
    with pytest.raises(NotFoundError):
        desk.folder("unknown")
