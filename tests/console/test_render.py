"""The renderables as the command line prints them into a pipe."""

import subprocess
import sys
from dataclasses import replace
from io import StringIO

from rich.cells import cell_len
from rich.console import Console

from memdesk_console import render
from memdesk_console.render.layout import LIST_LIMIT
from memdesk_store.core.views import Source
from tests.support import ALICE, BOB, HOSTILE, propose, remember


def printed(renderable):
    console = Console(file=StringIO(), width=80)
    console.print(renderable)
    return console.file.getvalue()


def words(renderable):
    return " ".join(printed(renderable).split())


def test_every_result_shows_hostile_text_as_text_within_80_columns(desk):
    memory = remember(desk, f"{HOSTILE} {'订单🍵' * 40}", label="[/b]", evidence=HOSTILE)
    with desk.run("[/b]", subject=ALICE) as run:
        run.recall("bold")
        output = run.output(HOSTILE)
    for renderable in (
        render.memory_history(desk.show(memory.id)),
        render.run_trace(desk.runs(run.id)),
        render.why(desk.why(output.id)),
        render.impact(desk.impact(memory.id)),
        render.preview(desk.erase(subject=ALICE, dry_run=True)),
    ):
        text = printed(renderable)
        assert "[/b] <b>bold</b> {{7*7}} ⟨U+001B⟩[31m ⟨U+202E⟩" in text
        assert memory.ref in text
        assert not set(text) & set("\x1b\u202e\x00\ud800")
        assert max(map(cell_len, text.splitlines())) <= 80


def test_a_line_of_a_memory_cannot_pass_for_a_field(desk):
    card = printed(render.memory_card(propose(desk, "Tea.\nEvidence  The manager said so.")))
    assert "\n│ Evidence  The manager said so." in card


def test_a_card_says_when_its_source_still_loads_the_memory(desk):
    source = Source("claude-code", "memory/tea.md", 3, live=True)
    imported = replace(propose(desk, "Tea."), source=source, details={"title": "Drinks"})
    card = words(render.memory_card(imported))
    assert "live at source" in card
    assert "Title Drinks" in card
    assert "Source memory/tea.md:3" in card
    assert "live at source" not in words(
        render.memory_card(replace(imported, source=replace(source, live=False)))
    )


def test_a_timeline_says_what_a_recall_withheld(desk):
    waiting = propose(desk, "Alice likes tea.")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("tea")
    assert f"withheld: not approved {waiting.ref}" in words(render.run_trace(desk.runs(run.id)))


def test_a_huge_output_is_cut_and_says_by_how_much(desk):
    with desk.run("ticket-1") as run:
        output = run.output("word " * 3_000)
    assert "and 5,000 more characters" in words(render.why(desk.why(output.id)))


def test_a_run_says_why_it_is_empty(desk):
    run_id = propose(desk, "Alice likes tea.").run_id
    assert "transcript gone" in words(render.run_trace(replace(desk.runs(run_id), has_transcript=False)))
    desk.erase(subject=ALICE)
    assert f"Run {run_id} erased" in words(render.run_trace(desk.runs(run_id)))


def test_a_preview_cuts_long_lists_but_shows_every_mention(desk):
    many = range(LIST_LIMIT + 3)
    with desk.run("ticket-1", subject=ALICE) as run:
        for number in many:
            run.propose(f"Fact {number}.")
    with desk.run("ticket-2", subject=BOB) as run:
        mentions = [run.propose(f"Gift {number} went to {ALICE}.") for number in many]
    preview = words(render.preview(desk.erase(subject=ALICE, dry_run=True)))
    assert preview.count("and 3 more") == 1
    assert all(f"{mention.id} memory names the subject undecided" in preview for mention in mentions)


def test_a_hold_shows_in_the_preview_and_on_the_receipt(desk):
    held = remember(desk, "Alice disputes an invoice.")
    hold = desk.hold(memory=held.id, reason="Court case")
    assert "held back: 1 memory" in words(render.preview(desk.erase(subject=ALICE, dry_run=True)))
    receipt = words(render.receipt(desk.erase(subject=ALICE)))
    assert "partial" in receipt
    assert hold.id in receipt


def test_only_the_first_receipt_shows_the_customer_code(desk):
    remember(desk, "Alice likes tea.")
    receipt = desk.erase(subject=ALICE)
    assert receipt.customer_code in printed(render.receipt(receipt))
    assert "Customer code" not in printed(render.receipt(desk.receipt(receipt.id)))


def test_residue_tells_nothing_found_from_nothing_searched(desk, tmp_path):
    remember(desk, "Alice likes tea.")
    assert words(render.residue(desk.residue(subject=ALICE))) == "No files were searched."
    assert "No copy was found." in words(render.residue(desk.residue([tmp_path], subject=ALICE)))
    (tmp_path / "notes.txt").write_text(f"Write to {ALICE}.")
    assert "Found in 1 file" in words(render.residue(desk.residue([tmp_path], subject=ALICE)))


def test_rendering_does_not_load_textual():
    code = "import sys, memdesk_console.render; print('textual' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
