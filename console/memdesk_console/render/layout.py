"""Arranging text in blocks. Unlike Rich's tables, these neither cut a value nor pad a line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

from memdesk_console.render.words import dim, line, plain
from memdesk_store.core.display import counted

LIST_LIMIT = 20
_BRIEF = 300
_LONGEST_STEP = 10_000

Block = RenderableType | None
Item = TypeVar("Item")


@dataclass(frozen=True)
class Hanging:
    """`body`, wrapped to the right of `lead`."""

    lead: Text
    body: RenderableType
    repeat: bool = False

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        indent = self.lead.cell_len
        inner = options.update(width=max(options.max_width - indent, 2), overflow="fold", no_wrap=False)
        lead = list(Text.assemble(self.lead).render(console))
        for number, row in enumerate(console.render_lines(self.body, inner.reset_height(), pad=False)):
            yield from lead if self.repeat or number == 0 else [Segment(" " * indent)]
            yield from row
            yield Segment.line()


def lines(*blocks: Block) -> Group:
    return Group(*(block for block in blocks if block))


def paragraphs(*blocks: Block) -> Group:
    """The blocks that are not empty, with a blank line between them."""
    spaced = [part for block in blocks if block for part in (Text(), block)]
    return Group(*spaced[1:])


def indented(block: Block) -> Block:
    return Hanging(Text("  "), block) if block else None


def cut(text: Text, width: int = 74) -> Text:
    shortened = text.copy()
    shortened.truncate(width, overflow="ellipsis")
    return shortened


def bullet(block: RenderableType) -> Hanging:
    return Hanging(dim("- "), block)


def quoted(text: str | None, *, brief: bool = False) -> Hanging:
    """Stored text behind a bar, so that none of its lines can be mistaken for Memdesk's own."""
    shown = line(text, _BRIEF) if brief else plain(text and text.rstrip("\n"))
    return Hanging(dim("│ "), shown, repeat=True)


def quoted_marked(text: Text) -> Hanging:
    text.rstrip()
    return Hanging(dim("│ "), text, repeat=True)


def quoted_step(text: str | None, *, brief: bool = False) -> RenderableType:
    """A step can hold a megabyte of tool output, which would take many seconds to lay out."""
    if brief or text is None or len(text) <= _LONGEST_STEP:
        return quoted(text, brief=brief)
    rest = counted(len(text) - _LONGEST_STEP, "more character")
    return lines(quoted(text[:_LONGEST_STEP]), dim(f"and {rest}"))


def fields(*rows: tuple[str, Block]) -> Block:
    """Values beside their labels. A row without a value is left out."""
    shown = [(label, Text(value) if isinstance(value, str) else value) for label, value in rows if value]
    width = max((cell_len(label) for label, _ in shown), default=0) + 2
    return lines(*(Hanging(dim(label.ljust(width)), value) for label, value in shown)) if shown else None


def section(title: str, body: Block) -> Block:
    return lines(Text(title, "bold"), indented(body)) if body else None


def listed(
    items: Sequence[Item],
    show: Callable[[Item], Block],
    *,
    limit: int | None = LIST_LIMIT,
    arrange: Callable[..., Group] = lines,
) -> Block:
    """The first `limit` items, then "and N more"."""
    shown = items[:limit]
    rest = len(items) - len(shown)
    return arrange(*map(show, shown), dim(f"and {rest:,} more") if rest else None) if items else None
