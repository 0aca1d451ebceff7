"""A sync that is killed, or meets a full disk, at any point: the next one finishes its work."""

from unittest.mock import patch

import pytest

from memdesk import Desk
from memdesk_store.connectors.sync import syncing
from tests.store.connectors.importers import test_codex
from tests.store.connectors.samples import TEA, by_text, write, write_tree
from tests.store.connectors.sync.test_sync import INDEX, TOPIC, check_in_step, files, outcomes, ref
from tests.support import everything

COCOA = "Ada prefers cocoa, with cream."
BULLETS = "- Tea is hot\n- Gin is ice cold\n- Rum is for Sundays\n- Ale is by the door now\n- Open at 9\n"
RAW = "rollout_id: s-1\n\nGin again.\n"

# By format: the files, the text to edit, the one to reject, and those to erase.
SOURCES = {
    "markdown": (
        {"AGENTS.md": BULLETS},
        "Tea is hot",
        "Gin is ice cold",
        ["Rum is for Sundays", "Ale is by the door now"],
    ),
    "claude-code": (
        {"drinks.md": TOPIC, "cups.md": "Warm them.", "MEMORY.md": INDEX},
        "Ada prefers tea.",
        "Warm them.",
        ["Closed on Sundays"],
    ),
    "openai-agents": (
        {"MEMORY.md": test_codex.HANDBOOK, "raw_memories/s-1.md": RAW, "raw_memories.md": RAW},
        TEA,
        "Gin again.",
        ["Cups are warmed."],
    ),
    "codex": (test_codex.MEMORIES, TEA, "Ask twice.", ["Cups are warmed."]),
}


def outcome(desk, folder):
    """The files and the memories. A note to Codex has the time in its name."""
    contents = {path.name.rpartition("-memdesk-")[2]: data for path, data in files(folder).items()}
    return contents, sorted((m.text, m.version, m.state, m.pending_version) for m in desk.list())


@pytest.mark.slow
@pytest.mark.both_engines
@pytest.mark.parametrize("format", SOURCES)
def test_the_next_sync_finishes_the_work(request, stop_everywhere, engine, tmp_path, format):
    is_short = format == "markdown" or (format, engine) == ("claude-code", "sqlite")
    if not (is_short or request.config.getoption("every_stop")):
        pytest.skip("runs in `make soak`")
    tree, edited, rejected, erased = SOURCES[format]
    folder = write_tree(tmp_path / "memories", tree)
    with Desk() as desk:
        desk.import_(folder, format=format)
        desk.edit(ref(desk, edited), COCOA, approve=True)
        desk.reject(ref(desk, rejected))
        for text in erased:
            desk.erase(memory=ref(desk, text), decisions={"all": "keep: unrelated"})
    undisturbed = []

    def work(desk):
        reports = desk.sync()
        if not undisturbed:
            assert [one.problem for one in reports[0].written] == [None] * (2 + len(erased))
            undisturbed.append(outcome(desk, folder))

    def check(desk, stop):
        if stop.number % 2:  # as a hook does, before it syncs
            desk.import_(folder, format=format)
        assert all(report.ok for report in desk.sync())
        assert outcome(desk, folder) == undisturbed[0]
        check_in_step(desk, folder)

    stop_everywhere(work, check)


@pytest.fixture
def unrecorded(desk, tmp_path):
    """A file that sync has reworded, and a store that does not know it."""
    desk.import_(path := write(tmp_path / "AGENTS.md", "- Tea is hot\n- Open at 9\n"))
    desk.edit(ref(desk, "Tea is hot"), COCOA, approve=True)
    with (
        patch.object(syncing._Pass, "_record", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        desk.sync()
    assert COCOA in path.read_text()
    return path


def test_an_unrecorded_rewording_is_no_proposal_and_gets_logged(desk, unrecorded):
    assert desk.import_(unrecorded).new == 0
    assert (outcomes(desk), len(desk.log(action="synced"))) == ([("edited", "rewritten")], 1)
    check_in_step(desk, unrecorded.parent)


def test_an_unrecorded_rewording_follows_the_next_edit(desk, unrecorded):
    desk.edit(ref(desk, COCOA), "Just water", approve=True)
    desk.sync()
    assert (unrecorded.read_text(), set(by_text(desk))) == (
        "- Just water\n- Open at 9\n",
        {"Just water", "Open at 9"},
    )


@pytest.mark.parametrize("target", ["memory", "version"])
@pytest.mark.parametrize("is_recorded", [False, True])
def test_an_erasure_reaches_the_wording_that_sync_wrote(desk, unrecorded, target, is_recorded):
    if is_recorded:
        desk.sync()
    memory = by_text(desk)[COCOA]
    desk.erase(**{target: memory.id if target == "memory" else memory.ref})
    desk.import_(unrecorded)
    desk.sync()
    assert (unrecorded.read_text(), "cocoa" in everything(desk)) == ("- Open at 9\n", False)


def test_drafts_are_removed_even_with_nothing_to_write_and_no_other_file_is(desk, tmp_path):
    target = write(tmp_path / "elsewhere/notes.md", "- Open at 9\n")
    folder = write_tree(tmp_path / "notes", {"AGENTS.md": "- Tea is hot\n", ".memdesk-settings": "mine"})
    (folder / "linked.md").symlink_to(target)
    desk.import_(folder)
    before = files(tmp_path)
    left = [
        write(path, "- Tea")
        for path in (folder / ".memdesk-k2_x9abc", target.with_name(".memdesk-abcdefgh.draft"))
    ]
    desk.sync(dry_run=True)
    assert all(path.exists() for path in left)
    desk.sync()
    assert files(tmp_path) == before
