"""Small Word, Excel and PDF files."""

import docx
import openpyxl
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def write_workbook(path, edit=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(book)
    book.save(path)
    return path


def write_word(path, *paragraphs, edit=lambda document: None):
    """A paragraph is its text, or that and its style. Each is cut into runs in the middle of words."""
    document = docx.Document()
    for text, style in ((each, None) if isinstance(each, str) else each for each in paragraphs):
        paragraph = document.add_paragraph(style=style)
        for start in range(0, len(text), 5):
            paragraph.add_run(text[start : start + 5])
    edit(document)
    document.save(path)
    return path


def write_pdf(path, *pages, password=None):
    """A page is a list of lines."""

    def named(**values):
        pairs = ((f"/{name}", NameObject(v) if isinstance(v, str) else v) for name, v in values.items())
        return DictionaryObject({NameObject(name): value for name, value in pairs})

    writer = pypdf.PdfWriter()
    for lines in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        font = named(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        shown = " ".join(f"({line}) Tj T*" for line in lines)
        stream.set_data(f"BT /F1 10 Tf 12 TL 40 760 Td {shown} ET".encode())
        page.replace_contents(stream.flate_encode())
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path
