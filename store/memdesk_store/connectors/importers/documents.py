"""Word and PDF documents: a memory for each passage."""

import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memdesk_store.connectors.parsing.fields import Fields
from memdesk_store.connectors.parsing.files import MAX_PACKAGE, File
from memdesk_store.connectors.source_records import (
    Format,
    Problem,
    Progress,
    Remark,
    SourceMemory,
    SourceRecord,
    by_shape,
)
from memdesk_store.core.errors import InputError
from memdesk_store.text import pdf

if TYPE_CHECKING:
    from docx.table import Table
    from docx.text.paragraph import Paragraph

_PAGES_NAMED = 10
# A tracked insertion is among these. Tracked deletions, text moved away and text boxes are not.
_RUNS = (
    "./w:r | ./*[not(self::w:del or self::w:moveFrom)]//w:r[not(ancestor::w:del or ancestor::w:txbxContent)]"
)
_LEFT_OUT = {
    "text boxes": "//w:txbxContent",
    "footnotes": "//w:footnoteReference | //w:endnoteReference",
    "equations": "//m:oMath",
    "comments": "//w:commentReference",
}


def _read_pdf(file: File, progress: Progress) -> Iterator[SourceRecord]:
    blank, number = [], 0
    for number, page in enumerate(pdf.pages(_file(file).read()), 1):
        if page.fault == "damaged":
            yield Problem(str(file.path), None, f"Page {number} is damaged.")
        elif page.fault == "blank":
            blank.append(str(number))
        yield from (_memory(file, text, page=str(number)) for text in page.passages)
    if len(blank) == number:
        raise InputError(f"{file.path} has no text. If it is a scan, recognise its text (OCR) first.")
    if blank:
        named = ", ".join(blank[:_PAGES_NAMED]) + (" and more" if blank[_PAGES_NAMED:] else "")
        yield Remark(f"These pages have no text, and may be scans: {named}.")
    progress(file.size, file.size)


def _read_word(file: File, progress: Progress) -> Iterator[SourceRecord]:
    try:
        import docx
        from docx.table import Table
        from docx.text.paragraph import Paragraph
    except ImportError:
        raise InputError(pdf.NO_EXTRA) from None
    data, outline = _file(file).package(MAX_PACKAGE), _Outline(file)
    try:
        document = docx.Document(io.BytesIO(data))
        body, found = document.element.body, list[SourceMemory]()
        for element in body.xpath("(.//w:p | .//w:tbl)[not(ancestor::w:tbl or ancestor::w:txbxContent)]"):
            if element.tag.endswith("}tbl"):
                found += outline.rows(Table(element, document))
            else:
                found += outline.paragraph(Paragraph(element, document))
    except Exception:  # python-docx and lxml raise many kinds for a damaged file
        raise InputError(f"{file.path} is damaged, nests too deeply, or is not a Word document.") from None
    found += outline.unused_lead_in()
    if not found:
        raise InputError(f"{file.path} has no passage of text.")
    yield from found
    if others := [name for name, path in _LEFT_OUT.items() if body.xpath(path)]:
        yield Remark(f"The document's {' and '.join(others)} were left out.")
    progress(file.size, file.size)


class _Outline:
    """Follows a document's headings, and a line such as "Never:" that introduces a list."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._headings: dict[str, str] = {}
        self._lead_in: str | None = None
        self._is_lead_in_used = False
        self._styles: dict[str | None, str] = {}

    def paragraph(self, paragraph: "Paragraph") -> Iterator[SourceMemory]:
        if not (text := _text(paragraph)):
            return
        style = self._style(paragraph)
        if self._lead_in and (style.startswith("List") or paragraph._p.xpath("./w:pPr/w:numPr")):
            self._is_lead_in_used = True
            yield self._memory(f"{self._lead_in} {text}")
            return
        yield from self.unused_lead_in()
        if style == "Title" or style.startswith("Heading "):
            level = "" if style == "Title" else style
            self._headings = {key: title for key, title in self._headings.items() if key < level}
            self._headings[level] = text
        elif text.endswith((":", "：")):
            self._lead_in = text
        elif not style.lower().startswith("toc "):
            yield self._memory(text)

    def rows(self, table: "Table") -> Iterator[SourceMemory]:
        """A row is a passage. The first is kept beside the others too, since it often names the columns."""
        from docx.text.paragraph import Paragraph

        yield from self.unused_lead_in()
        first = None
        for row in table._tbl.tr_lst:
            within = (cell.xpath(".//w:p[not(ancestor::w:txbxContent)]") for cell in row.tc_lst)
            cells = [" ".join(filter(None, (_text(Paragraph(p, table)) for p in each))) for each in within]
            if any(cells):
                yield self._memory(" | ".join(cells), columns=first)
                first = first or " | ".join(cells)[:1_000]

    def unused_lead_in(self) -> list[SourceMemory]:
        unused = [self._memory(self._lead_in)] if self._lead_in and not self._is_lead_in_used else []
        self._lead_in, self._is_lead_in_used = None, False
        return unused

    def _style(self, paragraph: "Paragraph") -> str:
        if (style_id := paragraph._p.style) not in self._styles:  # looking one up goes through them all
            self._styles[style_id] = (paragraph.style and paragraph.style.name) or ""
        return self._styles[style_id]

    def _memory(self, text: str, columns: str | None = None) -> SourceMemory:
        return _memory(self._file, text, section=" > ".join(self._headings.values()), columns=columns)


def _text(paragraph: "Paragraph") -> str:
    return "".join(run.text for run in paragraph._p.xpath(_RUNS)).strip()


def _memory(file: File, text: str, **details: str | None) -> SourceMemory:
    locator = by_shape(text, "document", str(file.path))
    return SourceMemory(text, locator, file.path, has_id=False, details=Fields(details).details(*details))


def _file(source: File) -> File:
    if source.is_folder:
        raise InputError(f"{source.path} is a folder. Name a document in it.")
    return source


PDF = Format("pdf", "a PDF with text", lambda file: file.start.startswith(pdf.MAGIC), _read_pdf)
WORD = Format("docx", "a Word document", lambda file: file.has_member("word/document"), _read_word)
