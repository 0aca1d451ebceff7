"""Getting around, and the other keys that work on every page."""

from collections import defaultdict
from collections.abc import Callable

from memdesk_console.tui import pages, themes
from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.actions.undo import undo_last
from memdesk_console.tui.dialogs.form import Field, Form
from memdesk_console.tui.dialogs.help import Help
from memdesk_console.tui.model import Entry, Page
from memdesk_console.tui.pages.erasure import PreviewPage
from memdesk_console.tui.pages.inbox import InboxPage
from memdesk_console.tui.widgets.rows import Rows
from memdesk_console.tui.window import Window


@action("enter", "Open", "Follow the row's link", Entry, lambda entry: entry.link, needs="auditor")
def follow(ui: Ui, entry: Entry) -> None:
    if entry.link:
        ui.open(entry.link)


@action("y", None, "Copy the id", Entry, needs="auditor")
def copy(ui: Ui, entry: Entry) -> None:
    ui.app.copy_to_clipboard(entry.id)
    ui.say("Copied the id" if entry.name else f"Copied {entry.id}")


@action("u", None, "Undo your last decision", Window, lambda window: not isinstance(window.page, PreviewPage))
def undo(ui: Ui, _: Window) -> None:
    undo_last(ui)


@action("u", "Undo", "Undo your last decision", InboxPage)
def undo_in_inbox(ui: Ui, _: InboxPage) -> None:
    undo_last(ui)


def _go_to(ui: Ui) -> None:
    field = Field("Id", "of a memory, run or output; a run's label; a subject")
    ui.ask(Form("Go to", "", lambda name: pages.named(ui.desk, name), field))


def _switch_theme(ui: Ui) -> None:
    if not ui.app.native_ansi_color:
        ui.app.theme = (themes.LIGHT if ui.app.current_theme.dark else themes.DARK).name


def _help(ui: Ui) -> None:
    groups: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for bound in ui.available_actions():
        title = {Window: "Everywhere", Rows: "Moving"}.get(bound.action.on, "Here")
        groups[title].append((bound.action.shown, bound.action.help))
    ui.ask(Help(groups))


def _section(page: Callable[..., Page]) -> Callable[[Ui], None]:
    return lambda ui: ui.open(page(ui.desk), afresh=True)


def _always(on: type, keys: str, label: str | None, help: str, run: Callable[[Ui], object]) -> None:
    def carry_out(ui: Ui, _: object) -> None:
        run(ui)

    action(keys, label, help, on, needs="auditor")(carry_out)


_always(Window, "slash", "Filter", "Filter the list as you type", lambda ui: ui.filter.open())


@action("escape", "Clear", "Clear the filter", Window, lambda window: window.typed, needs="auditor")
def clear(ui: Ui, _: Window) -> None:
    ui.end_filter()


@action("escape", "Back", "Go back", Window, lambda window: window.came_from, needs="auditor")
def back(ui: Ui, _: Window) -> None:
    ui.back()


for _number, _page in enumerate(pages.SECTIONS, 1):
    _always(Window, str(_number), None, f"Go to {_page.NAME}", _section(_page))
_always(Window, "colon", None, "Go to an id, a run's label or a subject", _go_to)
_always(Window, "tab", None, "Zoom in on the detail, or out", lambda ui: ui.toggle_class("-zoomed"))
_always(Window, "T", None, "Switch between the dark and the light theme", _switch_theme)
_always(Window, "ctrl+p", "Commands", "Find a command", lambda ui: ui.app.action_command_palette())
_always(Window, "question_mark f1", "Help", "List the keys that apply", _help)
_always(Window, "q", "Quit", "Quit", lambda ui: ui.leave())

_always(Rows, "j", None, "Next row that no colleague has open", lambda ui: ui.rows.step(1))
_always(Rows, "k", None, "Previous row that no colleague has open", lambda ui: ui.rows.step(-1))
_always(Rows, "down", None, "Next row", lambda ui: ui.rows.move(1))
_always(Rows, "up", None, "Previous row", lambda ui: ui.rows.move(-1))
_always(Rows, "pagedown", None, "Next page", lambda ui: ui.rows.move(ui.rows.size.height))
_always(Rows, "pageup", None, "Previous page", lambda ui: ui.rows.move(-ui.rows.size.height))
_always(Rows, "g home", None, "First row", lambda ui: ui.to_start())
_always(Rows, "G end", None, "Last row that has been loaded", lambda ui: ui.rows.move(len(ui.rows.entries)))
_always(Rows, "J", None, "Scroll the detail down", lambda ui: ui.detail.page(1))
_always(Rows, "K", None, "Scroll the detail up", lambda ui: ui.detail.page(-1))
