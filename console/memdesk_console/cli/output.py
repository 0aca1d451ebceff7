"""Printing. Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from memdesk_store.core.display import one_line, to_json, visible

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
