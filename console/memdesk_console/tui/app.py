"""The app: which page is open, and the keys that work on all of them."""

from collections.abc import Callable
from typing import ClassVar, assert_never

from textual.app import App
from textual.binding import BindingType

from memdesk import Desk
from memdesk_console.tui.dialogs.help import Help
from memdesk_console.tui.keys import key
from memdesk_console.tui.links import Erased, Follow, Link, ToMemory, ToPreview, ToReceipt, ToRun, ToWhy
from memdesk_console.tui.pages.erasure import ErasurePage
from memdesk_console.tui.pages.inbox import InboxPage
from memdesk_console.tui.pages.memories import MemoriesPage
from memdesk_console.tui.pages.memory import MemoryPage
from memdesk_console.tui.pages.page import Page
from memdesk_console.tui.pages.preview import PreviewPage
from memdesk_console.tui.pages.receipt import ReceiptPage
from memdesk_console.tui.pages.run import RunPage
from memdesk_console.tui.pages.runs import RunsPage
from memdesk_console.tui.pages.why import WhyPage, which_output

_SECTIONS: dict[str, Callable[[Desk], Page]] = {
    page.SECTION: page for page in (InboxPage, MemoriesPage, RunsPage, ErasurePage)
}


class Console(App[None]):
    """The pages form a stack: a section at the bottom, and above it each link that was followed."""

    TITLE = "Memdesk"
    ENABLE_COMMAND_PALETTE = False
    CSS_PATH = "console.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        key("1", "section('Inbox')", "Inbox", "Go to the inbox", id="go.inbox", show=False),
        key("2", "section('Memories')", "Memories", "Go to all memories", id="go.memories", show=False),
        key("3", "section('Runs')", "Runs", "Go to the runs", id="go.runs", show=False),
        key("4", "section('Erasure')", "Erasure", "Go to requests and receipts", id="go.erasure", show=False),
        key("w", "why", "Why", "Trace an output back to its memories", id="go.why", show=False),
        key("ctrl+r", "reload", "Reload", "Read this page from the store again", id="reload", show=False),
        key("escape", "back", "Back", "Go back to the previous page", id="back"),
        key("question_mark,f1", "help", "Help", "List the keys that apply here", id="help"),
        key("q", "quit", "Quit", "Leave the console", id="quit"),
    ]

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk = desk

    @property
    def pages(self) -> list[Page]:
        return [screen for screen in self.screen_stack if isinstance(screen, Page)]

    def on_mount(self) -> None:
        self.push_screen(InboxPage(self.desk))

    def on_follow(self, message: Follow) -> None:
        self.push_screen(self._page_for(message.link))

    def on_erased(self, message: Erased) -> None:
        self.clear_notifications()
        self.action_section("Erasure")
        self.push_screen(ReceiptPage(self.desk, message.receipt))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or len(self.pages) > 1

    def action_section(self, name: str) -> None:
        while self.pages:
            self.pop_screen()
        self.push_screen(_SECTIONS[name](self.desk))

    async def action_back(self) -> None:
        self.pop_screen()
        self.action_reload()

    def action_reload(self) -> None:
        self.pages[-1].reload()

    def action_why(self) -> None:
        page = self.pages[-1]
        page.ask(which_output(self.desk), page.follow)

    def action_help(self) -> None:
        self.push_screen(Help(active.binding for active in self.screen.active_bindings.values()))

    def _page_for(self, link: Link) -> Page:
        match link:
            case ToMemory():
                return MemoryPage(self.desk, link)
            case ToRun(run_id):
                return RunPage(self.desk, run_id)
            case ToWhy(output):
                return WhyPage(self.desk, output)
            case ToPreview():
                return PreviewPage(self.desk, link)
            case ToReceipt(receipt):
                return ReceiptPage(self.desk, receipt)
            case _:
                assert_never(link)
