"""Syncing: seeing the diff, taking up its offers, and writing it."""

from dataclasses import replace

from memdesk_console.tui.actions.action import Ui, action
from memdesk_console.tui.pages.syncing import Shown, SyncPage
from memdesk_console.tui.window import Window


@action(
    "W",
    None,
    "See what a sync would write to the imported files",
    Window,
    lambda w: not isinstance(w.page, SyncPage),
)
def preview(ui: Ui, _: Window) -> None:
    ui.open(SyncPage(ui.desk))


@action("s", "Sync", "Write this diff, and import what has changed in the files", Shown)
def write(ui: Ui, shown: Shown) -> None:
    ui.change(lambda: shown.page.write(shown))


@action("m", "Merged", "Remove, or keep, what was merged away", Shown, lambda shown: shown.offers("merged"))
def remove_merged(ui: Ui, shown: Shown) -> None:
    shown.page.options = replace(shown.options, remove_merged=not shown.options.remove_merged)
    ui.reload(expected=True)


@action(
    "l", "Links", "Mend, or leave, the links to removed files", Shown, lambda shown: shown.offers("relinked")
)
def mend_links(ui: Ui, shown: Shown) -> None:
    shown.page.options = replace(shown.options, mend_links=not shown.options.mend_links)
    ui.reload(expected=True)
