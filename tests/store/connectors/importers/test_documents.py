"""Workbooks, Word and PDF documents, and the formats that are refused by name."""

import sys
from datetime import UTC, datetime

import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from memdesk_store.core.errors import InputError
from memdesk_store.text import pdf
from tests.store.connectors.documents import write_pdf, write_word, write_workbook
from tests.store.connectors.samples import ADA, by_text, write, write_database, write_zip

FACT = "Ada & Bo keep the spare key under the blue flowerpot."
WRITERS = {
    "xlsx": lambda path: write_workbook(path, Notes=[["text"], [FACT]]),
    "docx": lambda path: write_word(path, FACT),
    "pdf": lambda path: write_pdf(path, ["Ada & Bo keep the spare key under the blue flower-", "pot."]),
}


@pytest.mark.parametrize("format", WRITERS)
def test_it_imports_once_and_an_erasure_finds_its_words_in_a_copy(desk, tmp_path, format):
    path = WRITERS[format](tmp_path / "notes")
    copy = write(tmp_path / "copies/backup.bin", path.read_bytes())
    assert (desk.import_(path).format, desk.import_(path).unchanged) == (format, 1)
    [memory] = desk.list()
    assert memory.text == FACT
    found = desk.erase(memory=memory.id, scan=[copy.parent], dry_run=True).residue
    assert str(copy) in [each.path for each in found.copies]
    desk.erase(memory=memory.id)
    assert desk.import_(path).suppressed == 1


@pytest.mark.parametrize("format", WRITERS)
def test_one_that_is_cut_short_is_refused(desk, tmp_path, format):
    path = WRITERS[format](tmp_path / f"notes.{format}")
    with pytest.raises(InputError, match=r"damaged|cannot be read"):
        desk.import_(write(path, path.read_bytes()[:300]))


def test_a_workbook_is_read_as_excel_shows_it(desk, tmp_path):
    def edit(book):
        book["People"].merge_cells("B4:B5")
        book["People"]["B6"].number_format = "00000"
        book["Drafts"].sheet_state = "hidden"

    people = [
        ["Exported notes"],
        [],
        ["Text", "User ID", "Created", "id"],
        ["Likes tea.", ADA, datetime(2026, 3, 4), 1.0],  # noqa: DTZ001
        ["Likes_x000D_\nscones.", None, "3/5/2026", 2],
        ["Cycles.", 42, "3/14/2026", 3],
        ["Swims.", "=B4"],
        ["Runs.", "#REF!"],
    ]
    sheets = {"Other": [["text", "id"], ["Opens at nine.", 1]], "Drafts": [["text"], ["No."]], "Sums": [[1]]}
    report = desk.import_(write_workbook(tmp_path / "a.xlsx", edit, People=people, **sheets))
    found = by_text(desk)
    assert {text: (memory.subject, memory.source.line) for text, memory in found.items()} == {
        "Likes tea.": (ADA, 4),
        "Likes\nscones.": (ADA, 5),
        "Cycles.": ("00042", 6),
        "Opens at nine.": (None, 2),
    }
    assert [found[text].created_at for text in ("Likes tea.", "Likes\nscones.")] == [
        datetime(2026, 3, day, tzinfo=UTC) for day in (4, 5)
    ]
    assert [(each.line, "'User ID'" in each.message) for each in report.problems] == [(7, True), (8, True)]
    assert [name in " ".join(report.remarks) for name in ("'Drafts' is hidden", "'Sums' has no")] == [
        True
    ] * 2


def test_a_word_document_keeps_headings_lead_ins_and_rows_and_no_deleted_text(desk, tmp_path):
    def edit(document):
        changes = (
            "<w:r><w:t xml:space='preserve'>Refunds take </w:t></w:r>"
            "<w:del><w:r><w:delText>ninety</w:delText></w:r></w:del>"
            "<w:ins><w:r><w:t>thirty</w:t></w:r></w:ins>"
            "<w:r><w:t xml:space='preserve'> days at the shop.</w:t></w:r>"
        )
        document.element.body.insert(0, parse_xml(f"<w:p {nsdecls('w')}>{changes}</w:p>"))
        for cell, text in zip(document.add_table(2, 2)._cells, ["Item", "Days", "Tea", "7"], strict=True):
            cell.text = text

    paragraphs = [("Returns", "Heading 1"), "Never:", ("Refund gift cards.", "List Bullet"), "See also:"]
    path = write_word(tmp_path / "a.docx", *paragraphs, edit=edit)
    desk.import_(path)
    found = by_text(desk)
    assert {text: memory.details for text, memory in found.items()} == {
        "Refunds take thirty days at the shop.": {},
        "Never: Refund gift cards.": {"section": "Returns"},
        "See also:": {"section": "Returns"},
        "Item | Days": {"section": "Returns"},
        "Tea | 7": {"section": "Returns", "columns": "Item | Days"},
    }
    copy = write(tmp_path / "copies/b.docx", path.read_bytes())
    plan = desk.erase(memory=found["Refunds take thirty days at the shop."].id, scan=[copy], dry_run=True)
    assert str(copy) in [each.path for each in plan.residue.copies]


def test_a_pdfs_lines_become_paragraphs_and_a_list_stays_with_its_lead_in(desk, tmp_path):
    first = [
        "Parcels leave the depot on weekdays. They reach most towns",
        "in two days.",
        "We never ship these.",
    ]
    report = desk.import_(
        write_pdf(tmp_path / "a.pdf", [*first, "- Paint."], ["- Fuel."], [], ["Ask us.", "3"])
    )
    assert {text: memory.details["page"] for text, memory in by_text(desk).items()} == {
        f"{first[0]} in two days.": "1",
        "We never ship these. - Paint. - Fuel.": "1",
        "Ask us.": "4",
    }
    assert any("may be scans: 3" in remark for remark in report.remarks)


@pytest.mark.parametrize(
    ("pages", "password", "cause"),
    [([[]], None, "OCR"), ([[FACT]], "sesame", "password"), ([[FACT]] * 3, None, "the limit is 2")],
)
def test_a_pdf_that_cannot_be_read_says_why(desk, tmp_path, monkeypatch, pages, password, cause):
    monkeypatch.setattr(pdf, "MAX_PAGES", 2)
    with pytest.raises(InputError, match=cause):
        desk.import_(write_pdf(tmp_path / "a.pdf", *pages, password=password))


@pytest.mark.parametrize(("format", "library"), [("docx", "docx"), ("pdf", "pypdf")])
def test_without_the_extra_it_is_named(desk, tmp_path, monkeypatch, format, library):
    path = WRITERS[format](tmp_path / "a")
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r"memdesk\[documents\]"):
        desk.import_(path)


@pytest.mark.parametrize("part", ["word/document.xml", "xl/workbook.xml"])
def test_a_package_that_unpacks_too_far_is_refused(desk, tmp_path, part):
    with pytest.raises(InputError, match="more than 64 MiB"):
        desk.import_(write_zip(tmp_path / "a", {part: b" " * (2**26 + 1)}))


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (lambda folder: write(folder / "a.csv", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), "an old Office file"),
        (lambda folder: write(folder / "a.parquet", b"PAR1\x15\x04"), "a Parquet file"),
        (lambda folder: write_zip(folder / "a.pptx", {"ppt/presentation.xml": ""}), "a PowerPoint"),
        (lambda folder: write_zip(folder / "a.zip", {"notes.md": "- Tea"}), "a zip archive"),
        (lambda folder: write(folder / "a.json", [{"create_time": 1, "mapping": {}}]), "of ChatGPT"),
        (lambda folder: write_database(folder / "a.db", checkpoints=[{"thread_id": 1}]), "checkpointer"),
        (lambda folder: write(folder / "a.yaml", "- text: Tea\n"), "a YAML file"),
    ],
)
def test_a_known_format_that_is_not_read_is_refused_by_name(desk, tmp_path, make, name):
    with pytest.raises(InputError, match=f"{name}.*, which Memdesk does not read"):
        desk.import_(make(tmp_path))
