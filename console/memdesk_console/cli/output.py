"""Printing. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console, RenderableType
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from memdesk_store.text.display import one_line, to_json, visible

_Result = TypeVar("_Result")
_PIPE_WIDTH = 200
_LONGEST_CELL = 300


def emit(result: _Result, as_json: bool, render: Callable[[_Result], RenderableType]) -> None:
    if as_json:
        print(to_json(result))
    else:
        show(render(result))


def show(renderable: RenderableType, *, stderr: bool = False) -> None:
    stream = sys.stderr if stderr else sys.stdout
    console = Console(
        file=stream,
        markup=False,
        emoji=False,
        highlight=False,
        width=None if stream.isatty() else _PIPE_WIDTH,
    )
    if isinstance(renderable, str):
        console.print(visible(renderable), soft_wrap=True)
    elif stream.isatty():
        console.print(renderable)
    else:
        with console.capture() as capture:
            console.print(renderable)
        stream.writelines(line.rstrip() + "\n" for line in capture.get().splitlines())


def complain(message: str, level: str = "error") -> None:
    print(f"memdesk: {'' if level == 'error' else level + ': '}{visible(message)}", file=sys.stderr)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str, squeeze: Sequence[str] = ()
) -> RenderableType:
    """One line for each row. Only the `squeeze` columns are cut to fit, the last of them least."""
    grid = Table(box=None, header_style="dim", pad_edge=False, expand=bool(squeeze))
    for heading in headings:
        is_last = bool(squeeze) and heading == squeeze[-1]
        widest = 24 if heading in squeeze and not is_last else None
        grid.add_column(
            heading, no_wrap=True, overflow="ellipsis", ratio=1 if is_last else None, max_width=widest
        )
    for row in rows:
        grid.add_row(
            *(
                cell if isinstance(cell, Text) else Text(one_line(str(cell or ""), _LONGEST_CELL))
                for cell in row
            )
        )
    return grid if grid.row_count else empty


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    columns = TextColumn(description), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
