"""CSV with the fields of a plain record as its columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

from memdesk_store.connectors.importers import plain
from memdesk_store.connectors.parsing import lines
from memdesk_store.connectors.parsing.fields import Fields, converted_line
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter
from memdesk_store.connectors.source_records import Format, Problem, Progress, SourceRecord
from memdesk_store.core.errors import InputError
from memdesk_store.text.decoding import is_undecoded

_SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines, which leaves room for a title above it
_NO_VALUE = {"NULL", "\\N", "null", "#N/A", "N/A", "n/a", "NaN", "NA"}


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def _recognises(file: File) -> bool:
    if file.is_folder or file.suffix in (".md", ".markdown"):
        return False
    return file.suffix in (".csv", ".tsv") or (
        (header := _header(file)) is not None and len(header.names) > 1
    )


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    header = _header(file)
    if header is None:
        raise InputError(f'{file.path} has no column named "text" in its first {HEADER_WITHIN} lines.')
    check_names(header.names, str(file.path))

    def every() -> Iterator[Fields]:
        with file.text() as again:
            rows = (row for row in _rows(file, again, header) if not isinstance(row, Problem))
            yield from (record(cells, header.names) for _, cells in rows)

    records = plain.Records(file, every)
    with file.text(Meter(file.size, progress).advance) as stream:
        for row in _rows(file, stream, header):
            if isinstance(row, Problem):
                yield row
            elif (problem := _fault(row[1], header)) is None:
                yield from converted_line(file, row[0], record(row[1], header.names), records.convert)
            else:
                yield Problem(str(file.path), row[0], problem)


def _header(file: File) -> _Header | None:
    """The first line with a text column, split in the way that gives the most known columns."""
    for number, line in enumerate(
        re.split("\r\n|\r|\n", file.top, maxsplit=HEADER_WITHIN)[:HEADER_WITHIN], 1
    ):
        cells = (
            next(csv.reader([line[:10_000]], delimiter=s, skipinitialspace=True), []) for s in _SEPARATORS
        )
        tried = [
            _Header(number, s, [name.strip() for name in names])
            for s, names in zip(_SEPARATORS, cells, strict=True)
        ]
        found = [header for header in tried if "text" in plain.field_names(tuple(header.names))]
        if found:
            return max(found, key=lambda header: sum(map(bool, plain.field_names(tuple(header.names)))))
    return None


def _rows(file: File, stream: TextIO, header: _Header) -> Iterator[tuple[int, list[str]] | Problem]:
    """Each row, with the line on which it starts. Blank rows and repeats of the header are passed over."""
    body = islice(iter(lambda: stream.readline(lines.MAX_LINE), ""), header.line, None)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        line = header.line + reader.line_num + 1
        try:
            cells = [cell.strip().strip("\ufeff\x1a") for cell in next(reader)]
        except StopIteration:
            return
        except InputError as error:
            yield Problem.of(file.path, error, line)
            return
        except csv.Error as error:
            last = header.line + reader.line_num
            if "expected after" not in str(error):  # so there is no telling where the next row starts
                yield Problem(
                    str(file.path),
                    line,
                    "A quote is not closed, or a cell is too long. The rest was not read.",
                )
                return
            yield Problem(
                str(file.path),
                line,
                f'A quote in line {last} is out of place. Inside a cell, write it as "".',
            )
        else:
            if any(cells) and cells not in (header.names, ["```"]):
                yield line, cells


def _fault(cells: list[str], header: _Header) -> str | None:
    if any(map(is_undecoded, cells)):
        return f'{lines.NOT_UTF8} In Excel, that is "CSV UTF-8".'
    if any(cells[len(header.names) :]):
        return (
            f"The row has more cells than the header. Put quotes around text that holds {header.separator!r}."
        )
    if len(cells) == 1 and sum(map(bool, header.names)) > 1:
        return f"The row has one cell, but the header has {len(header.names)}."
    return None


def check_names(names: Sequence[str], where: str) -> None:
    named = [name for name in names if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise InputError(f"{where} has two columns named {twice!r}. Rename or remove one.")


def record(cells: Sequence[str], names: Sequence[str]) -> Fields:
    fields = plain.field_names(tuple(names))
    return Fields(
        (name, "" if cell in _NO_VALUE and own != "text" else cell)
        for name, own, cell in zip(names, fields, chain(cells, [""] * len(fields)), strict=False)
        if name
    )


FORMAT = Format("csv", "a table with a text column", _recognises, _read)
