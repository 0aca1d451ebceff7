"""An Excel workbook: each sheet that has a text column is read as a CSV file would be."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from memdesk_store.connectors.importers import plain, table
from memdesk_store.connectors.parsing.fields import converted_line
from memdesk_store.connectors.parsing.files import MAX_PACKAGE, File
from memdesk_store.connectors.source_records import Format, Problem, Progress, Remark, SourceRecord
from memdesk_store.core.errors import InputError

MAX_COLUMNS = 200

_MAX_ROWS = 2**20  # Excel's own limit
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})"')
_PADDED = re.compile("0{2,30}")  # a number format that shows the id 42 as 00042


class _Row(NamedTuple):
    number: int
    cells: list[str]
    faults: dict[int, str]  # by column


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    if file.is_folder:
        raise InputError(f"{file.path} is a folder. Name a workbook in it.")
    sheets = _sheets(file)
    headers = {name: _header(rows) for name, rows in sheets.items() if rows}
    if not any(headers.values()):
        within = table.HEADER_WITHIN
        raise InputError(f'{file.path} shows no sheet with a column named "text" in its first {within} rows.')
    for name, rows in sheets.items():
        if rows is None:
            yield Remark(f"The sheet {name!r} is hidden, so it was left out.")
        elif header := headers.get(name):
            for record in _records(file, name, header, [row for row in rows if row.number > header.number]):
                if isinstance(record, Problem):
                    record = replace(record, message=f"Sheet {name!r}: {record.message}")
                yield record
        elif rows:
            yield Remark(f'The sheet {name!r} has no column named "text", so it was left out.')
    progress(file.size, file.size)


def _header(rows: list[_Row]) -> _Row | None:
    near = (row for row in rows if row.number <= table.HEADER_WITHIN)
    found = [row for row in near if "text" in plain.field_names(tuple(row.cells))]
    return max(found, key=lambda row: len({*plain.field_names(tuple(row.cells))} - {None}), default=None)


def _records(file: File, sheet: str, header: _Row, rows: list[_Row]) -> Iterator[SourceRecord]:
    names = header.cells
    table.check_names(names, f"The sheet {sheet!r}")
    fields = dict(enumerate(plain.field_names(tuple(names))))
    records = plain.Records(file, lambda: (table.record(row.cells, names) for row in rows), sheet)
    for row in rows:
        if fault := next((f"{names[at]!r} {why}" for at, why in row.faults.items() if fields.get(at)), None):
            yield Problem(str(file.path), row.number, f"The cell under {fault}.")
        elif row.cells != names:
            yield from converted_line(file, row.number, table.record(row.cells, names), records.convert)


def _sheets(file: File) -> dict[str, list[_Row] | None]:
    """Each sheet's rows that are not blank, or None for a hidden sheet."""
    import openpyxl  # slow to load

    data = file.package(MAX_PACKAGE)
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that it does not know
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=only, keep_links=False)
                for only in (True, False)
            )
            return {
                sheet.title: list(_rows(sheet, written)) if sheet.sheet_state == "visible" else None
                for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True)
            }
    except Exception:  # openpyxl raises many kinds for a damaged file
        raise InputError(f"{file.path} is damaged, or is not an Excel workbook.") from None


def _rows(sheet: Any, formulas: Any) -> Iterator[_Row]:
    """A cell that is merged downwards, as a subject's often is, counts for each of its rows."""
    merged, carried = _merged_down(sheet), dict[int, tuple[int, str]]()
    for each in (sheet, formulas):
        each.reset_dimensions()  # some programs state them wrongly
    for number, (row, written) in enumerate(
        islice(zip(sheet.rows, formulas.rows, strict=True), _MAX_ROWS), 1
    ):
        cells = [_text(cell) for cell in row[:MAX_COLUMNS]]
        faults = {at: why for at in range(len(cells)) if (why := _fault(row[at], written[at]))}
        if not (any(cells) or faults):
            continue
        carried |= {at: (merged[number, at], text) for at, text in enumerate(cells) if (number, at) in merged}
        for at, (last, text) in carried.items():
            if number <= last:
                cells += [""] * (at + 1 - len(cells))
                cells[at] = text
        yield _Row(number, cells, faults)


def _merged_down(sheet: Any) -> dict[tuple[int, int], int]:
    """The last row of each merged range, by its first row and column. A streamed sheet does not list them."""
    from openpyxl.worksheet.cell_range import CellRange

    with sheet._get_source() as source:
        ranges = [CellRange(found.decode()) for found in _MERGED.findall(source.read())]
    return {(each.min_row, each.min_col - 1): each.max_row for each in ranges}


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and _PADDED.fullmatch(cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else unescape(str(value)).replace("\r\n", "\n").strip()


def _fault(cell: Any, written: Any) -> str | None:
    if cell.data_type == "e":
        return f"shows the error {cell.value}"
    if written.data_type == "f" and cell.value is None and cell.data_type != "str":
        return "is a formula that was never calculated. Open the workbook in Excel, and save it"
    return None


FORMAT = Format(
    "xlsx", "an Excel workbook with a text column", lambda file: file.has_member("xl/workbook.xml"), _read
)
