"""The keys that apply, as their actions describe them."""

from collections.abc import Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult

from memdesk_console.render.layout import Hanging, lines, paragraphs, section
from memdesk_console.render.words import ident
from memdesk_console.tui.dialogs.dialog import Dialog
from memdesk_console.tui.widgets.bars import Hint
from memdesk_console.tui.widgets.detail import Detail


class Help(Dialog):
    BINDINGS = [  # noqa: RUF012
        ("question_mark,f1,q", "cancel"),
        ("down,j,J,pagedown,space", "page(1)"),
        ("up,k,K,pageup", "page(-1)"),
    ]

    def __init__(self, groups: Mapping[str, Sequence[tuple[str, str]]]) -> None:
        super().__init__("Keys", [Hint("j", "j k", "Scroll"), Hint("escape", "esc", "Close")])
        self._groups = groups

    def compose_body(self) -> ComposeResult:
        width = max(len(key) for keys in self._groups.values() for key, _ in keys)
        tables = (
            section(title, lines(*(Hanging(ident(key.ljust(width + 2)), Text(help)) for key, help in keys)))
            for title, keys in self._groups.items()
        )
        yield Detail(paragraphs(*tables))

    def action_page(self, direction: int) -> None:
        self.query_one(Detail).page(direction)
