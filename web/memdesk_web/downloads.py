"""Answers that a browser saves. They are streamed from the store, so nothing is cut short or spooled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Literal, TypeVar

from fastapi import Response
from fastapi.responses import StreamingResponse

from memdesk_store.core.display import to_json

ListFormat = Literal["json", "csv"]
BATCH = 500  # rows to ask the store for at once
_LINES_A_CHUNK = 200

_Row = TypeVar("_Row")
_TYPES = {"json": "application/json", "jsonl": "application/jsonl", "csv": "text/csv"}


def download(name: str, parts: Iterable[str]) -> Response:
    """Stream a file for the browser to save. `name` must not be stored text: it goes into a header."""
    return StreamingResponse(
        in_chunks(parts),
        media_type=_TYPES.get(name.rpartition(".")[2], "text/plain"),
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def in_chunks(lines: Iterable[str]) -> Iterator[str]:
    """Join lines into chunks to stream. The first is made now, so that an error still gets its status."""
    remaining = iter(lines)
    chunks = iter(lambda: "".join(islice(remaining, _LINES_A_CHUNK)), "")
    return chain([next(chunks, "")], chunks)


def listing(
    name: str, format: ListFormat, rows: Iterable[_Row], as_csv: Callable[[Iterable[_Row]], Iterable[str]]
) -> Response:
    # Without the byte order mark, Excel reads the file in the machine's old code page.
    return download(f"{name}.{format}", chain("\ufeff", as_csv(rows)) if format == "csv" else _array(rows))


def every(batch_after: Callable[[_Row | None], Sequence[_Row]]) -> Iterator[_Row]:
    """All the rows of a list that the store pages. The function gets the last row so far."""
    last = None
    while batch := batch_after(last):
        yield from batch
        last = batch[-1]


def _array(rows: Iterable[object]) -> Iterator[str]:
    yield "["
    for number, row in enumerate(rows):
        yield f"{',' if number else ''}\n{to_json(row, indent=None)}"
    yield "\n]\n"
