"""Printing. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.segment import Segment
from rich.text import Text

from memdesk_console import following
from memdesk_store.core import labels
from memdesk_store.core.display import one_line, to_json, visible

if TYPE_CHECKING:
    from memdesk import Desk

_Result = TypeVar("_Result")
_PIPE_WIDTH, _ON_SCREEN = 200, 100
_GAP = "  "
_LONGEST_CELL, _WIDEST_SQUEEZED, _NARROWEST_LAST = 300, 24, 36


def emit(result: _Result, as_json: bool, render: Callable[[_Result], RenderableType]) -> None:
    if as_json:
        print(to_json(result))
    else:
        show(render(result))


def emit_listing(
    find: Callable[..., list[_Result]],
    limit: int | None,
    as_json: bool,
    render: Callable[[list[_Result]], RenderableType],
) -> None:
    """A terminal gets the first rows, unless a limit is given. Pipes and JSON get all."""
    is_cut = limit is None and not as_json and sys.stdout.isatty()
    found = find(limit=_ON_SCREEN + 1 if is_cut else limit)
    emit(found[:_ON_SCREEN] if is_cut else found, as_json, render)
    if is_cut and len(found) > _ON_SCREEN:
        show(f"These are the first {_ON_SCREEN}. --limit or a pipe shows more.", stderr=True)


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
            console.print(renderable, crop=False)
        stream.writelines(line.rstrip() + "\n" for line in capture.get().splitlines())


def complain(message: str, level: str = "error") -> None:
    print(f"memdesk: {'' if level == 'error' else level + ': '}{visible(message)}", file=sys.stderr)


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show that work of unknown length goes on, and for how long it has."""
    with _progress(SpinnerColumn(), TextColumn(description), TimeElapsedColumn()) as bar:
        bar.add_task(description, total=None)
        yield


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    with _progress(TextColumn(description), BarColumn(), DownloadColumn(), TimeRemainingColumn()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def counting(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show how many of some jobs are done. Until it is told, the bar only shows that work goes on."""
    with _progress(TextColumn(description), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def erasure_progress(desk: "Desk") -> Iterator[None]:
    """Show how far a preview or an erasure has got. Without a terminal, the store is not asked."""
    if not sys.stderr.isatty():
        yield
        return
    with _progress(TextColumn("{task.description}"), BarColumn(20), TimeElapsedColumn()) as bar:
        task = bar.add_task(labels.ERASURE_STAGE["gathering"], total=None)

        def update(now: following.Progress) -> None:
            bar.tasks[0].total = now.total or None  # `update` cannot take a total back
            bar.update(task, description=now.words, completed=now.done)

        with following.following(desk, update):
            yield


def _progress(*columns: ProgressColumn) -> Progress:
    console, is_seen = Console(stderr=True), sys.stderr.isatty()
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not is_seen)


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str, squeeze: Sequence[str] = ()
) -> RenderableType:
    """On a terminal the `squeeze` columns are cut to fit. The last may get a line of its own instead."""
    cells = [[_cell(value) for value in row] for row in rows]
    return _Table(headings, cells, squeeze) if cells else empty


@dataclass(frozen=True)
class _Table:
    """Rich's own table would squeeze the text to nothing, and is slow when long."""

    headings: Sequence[str]
    rows: list[list[Text]]
    squeeze: Sequence[str]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        rows = [[Text(heading, "dim") for heading in self.headings], *self.rows]
        *widths, last = (max(cell.cell_len for cell in column) for column in zip(*rows, strict=True))
        is_stacked = False
        if console.is_terminal:
            widths = [
                min(width, _WIDEST_SQUEEZED) if heading in self.squeeze else width
                for heading, width in zip(self.headings, widths, strict=False)
            ]
            room = options.max_width - sum(widths) - len(_GAP) * len(widths)
            is_stacked = room < min(last, _NARROWEST_LAST)
            last = options.max_width - len(_GAP) if is_stacked else room
        for row in rows:
            for cell, width in zip(row, widths, strict=False):
                cell.truncate(width, overflow="ellipsis", pad=True)
            row[-1].truncate(last, overflow="ellipsis")
            first = Text(_GAP).join(row[:-1] if is_stacked else row)
            first.rstrip()
            has_second = is_stacked and row[-1] and row is not rows[0]
            for line in (first, Text.assemble(_GAP, row[-1]))[: 2 if has_second else 1]:
                yield from line.render(console)
                yield Segment.line()


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value.copy()
    return Text(one_line("" if value is None else str(value), _LONGEST_CELL))
