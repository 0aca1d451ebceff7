"""Editing in $EDITOR: the one time that stored text is in a file."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from memdesk import InputError
from memdesk_store.connectors.parsing.lines import read_text
from memdesk_store.core import commands

_MAX_DRAFT = 64 * 2**20
_IN_MEMORY = ("/dev/shm",)
# Vim would keep the text in its swap, undo and history files.
_VIM_WITHOUT_FILES = ["-n", "-i", "NONE", "-c", "set nobackup nowritebackup noundofile"]


def edited(text: str, suffix: str) -> str:
    named = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not named:
        raise InputError("Set EDITOR to the editor that you want to use.")
    try:
        command = commands.split(named)
        if Path(command[0]).stem in ("vim", "nvim"):
            command += _VIM_WITHOUT_FILES
        with _private_folder() as folder:
            draft = folder / f"memdesk{suffix}"
            draft.touch(0o600)
            draft.write_text(text + "\n", encoding="utf-8")
            if subprocess.run([*command, str(draft)], check=False).returncode:
                raise InputError(f"{command[0]} ended with an error, so the draft is as it was.")
            return read_text(draft, _MAX_DRAFT).removesuffix("\n")
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"Cannot edit with {named}: {getattr(error, 'strerror', error)}.") from error


@contextmanager
def _private_folder() -> Iterator[Path]:
    """A temporary folder, in memory where possible. Its files are overwritten, then removed."""
    folders = (os.environ.get("XDG_RUNTIME_DIR"), *_IN_MEMORY)
    parent = next((folder for folder in folders if folder and os.access(folder, os.W_OK)), None)
    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {ending: signal.signal(ending, lambda *_: sys.exit(1)) for ending in endings}
    with TemporaryDirectory(prefix="memdesk-", dir=parent) as folder:
        try:
            yield Path(folder)
        finally:
            for path in Path(folder).iterdir():
                if not path.is_symlink():
                    with suppress(OSError), path.open("r+b") as file:
                        file.write(bytes(path.stat().st_size))
            for ending, handler in handlers.items():
                signal.signal(ending, handler)
