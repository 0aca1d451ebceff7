import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from memdesk import InputError
from memdesk_console.tui.dialogs import external
from tests.console.tui.harness import opened
from tests.support import HOSTILE, propose, recalled


async def test_an_edit_stores_exactly_what_was_shown_with_its_invisible_characters(desk):
    memory = propose(desk, f"{HOSTILE}\n\t小明 🍵\n")
    async with opened(desk) as me:
        await me.press("e", "ctrl+s")
        assert "[/b] <b>bold</b> {{7*7}} ⟨U+001B⟩[31m ⟨U+202E⟩ ⟨U+0000⟩ ⟨U+D800⟩" in me.reads
        assert "The text is unchanged." in me.reads
        await me.press("q", "escape")
        assert "Press Escape again" in me.reads
        await me.press("escape", "e", "茶", "ctrl+s")
    [edited] = desk.inbox()
    assert (edited.id, edited.text) == (memory.id, f"{HOSTILE}茶\n\t小明 🍵\n")


async def test_a_conflict_keeps_the_draft_and_shows_the_other_version(desk):
    propose(desk, "Refunds within 90 days", key="refunds")
    async with opened(desk, size=(80, 24)) as me:
        await me.press("e", "!")
        propose(desk, "Refunds within 365 days", key="refunds")
        await me.press("ctrl+g")
        assert "Not saved" in me.reads
        assert "Refunds within 90 days!" in me.reads
        assert recalled(desk, "refunds") == []
        await me.press("ctrl+g")
    assert recalled(desk, "refunds") == ["Refunds within 90 days!"]


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """An $EDITOR that leaves a backup beside the file, and ends as STATUS says. Returns where it was."""
    script = tmp_path / "editor.py"
    script.write_text(
        "import os, pathlib, sys\n"
        "draft = pathlib.Path(sys.argv[1])\n"
        "draft.with_suffix('.bak').write_text(draft.read_text())\n"
        "draft.write_text(draft.read_text().replace('tea', 'coffee'))\n"
        f"pathlib.Path({str(tmp_path / 'seen')!r}).write_text(str(draft.parent))\n"
        "sys.exit(int(os.environ.get('STATUS', 0)))\n"
    )
    monkeypatch.setenv("VISUAL", f"'{sys.executable}' '{script}'")
    return lambda: Path((tmp_path / "seen").read_text())


async def test_an_outside_editor_hands_back_its_text_and_leaves_no_file(desk, editor):
    propose(desk, "Alice likes tea.")
    async with opened(desk) as me:
        me.app.suspend = nullcontext  # there is no terminal to hand over
        await me.press("E")
        await me.sees("not saved yet")
        await me.press("ctrl+g")
    assert recalled(desk, "coffee") == ["Alice likes coffee."]
    assert not editor().exists()


def test_an_outside_editor_that_fails_changes_nothing_and_leaves_no_file(editor, monkeypatch):
    monkeypatch.setenv("STATUS", "1")
    with pytest.raises(InputError, match="ended with an error"):
        external.edited("tea", ".txt")
    assert not editor().exists()
    monkeypatch.setenv("VISUAL", "no-such-editor")
    with pytest.raises(InputError, match="Cannot edit with no-such-editor"):
        external.edited("tea", ".txt")
