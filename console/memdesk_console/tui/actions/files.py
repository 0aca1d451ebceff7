"""Files that a person names in a form."""

from collections.abc import Callable
from pathlib import Path
from typing import TextIO

from memdesk import InputError
from memdesk_console.tui.actions.action import Ui
from memdesk_console.tui.dialogs.form import Field, Form
from memdesk_store.connectors.parsing.lines import read_text
from memdesk_store.storage.host.files import written_privately


def save_as(ui: Ui, title: str, note: str, name: str, write: Callable[[TextIO, bool], object]) -> None:
    """Ask for a new file's name. `write` gets the open file, and whether its name ends in .html."""

    def submit(typed: str) -> str:
        path = _path(typed)
        try:
            if path.exists():
                raise InputError("That file exists already. Choose another name.")
            with written_privately(path) as file:
                write(file, path.suffix.lower() in (".html", ".htm"))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error
        return f"Saved {path}"

    ui.ask(Form(title, note, submit, Field("File", "", name), doing="Saving…"))


def read(typed: str) -> str:
    try:
        return read_text(_path(typed), limit=2**20)
    except OSError as error:
        raise InputError(f"Cannot read {typed}: {error.strerror}.") from error


def _path(typed: str) -> Path:
    try:
        return Path(typed).expanduser().resolve()
    except (RuntimeError, ValueError) as error:  # an unknown ~user, or a NUL
        raise InputError(f"That is no usable path: {error}") from error
