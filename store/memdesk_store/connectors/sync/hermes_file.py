"""Changing one entry of Hermes Agent's MEMORY.md or USER.md, by Hermes's own rules."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import portalocker
import yaml

from memdesk_store.connectors.importers import hermes
from memdesk_store.connectors.parsing.fields import as_object
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.sync.text_file import TextFile, changed_meanwhile
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.text.whitespace import tidy

_LIMITS = {hermes.NOTES: ("memory_char_limit", 2_200), hermes.PROFILE: ("user_char_limit", 1_375)}
_LOCK_SECONDS = 5


def change(file: TextFile, old: str, new: str | None) -> None:
    """Rewrite each entry that reads as `old` or, if `new` is None, remove it with one divider."""
    found, size = [entry for entry in hermes.entries(file.text) if entry.text == old], _size(file)
    if not found:
        raise changed_meanwhile(file.path)
    if new and hermes.DIVIDER in tidy(new).split("\n"):
        raise InputError(f"A line that holds only {hermes.DIVIDER} would divide the entry. Reword it.")
    for entry in reversed(found):
        if new:
            file.rewrite(entry.line - 1, old.split("\n"), tidy(new).split("\n"))
        else:
            _remove(file, entry.line - 1)
    if size <= (limit := _limit(file.path)) < _size(file):
        raise InputError(
            f"{file.path.name} would have {_size(file):,} characters, and past {limit:,} Hermes adds nothing "
            "to it. Shorten the text."
        )


def is_plain(file: File) -> bool:
    """Return whether a file with no divider can be one entry, as it has no headings and no bullets."""
    return not re.search(r"^(?:#+|[-*]) ", file.top, re.MULTILINE)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the lock that Hermes takes to change a file. If there is none, Hermes has never written there."""
    with ExitStack() as stack:
        if (lock := hermes.lock_of(path)).is_file():
            try:
                stack.enter_context(portalocker.Lock(lock, "r+", timeout=_LOCK_SECONDS))
            except portalocker.LockException:
                raise ConflictError(f"Hermes is writing to {path.name}, so it was left as it is.") from None
        yield


def _remove(file: TextFile, line: int) -> None:
    dividers = [number for number, text in enumerate(file.lines) if text.rstrip() == hermes.DIVIDER]
    above = max((number for number in dividers if number < line), default=None)
    below = min((number for number in dividers if number > line), default=None)
    if below is None:
        file.cut_end(above or 0)
    else:
        file.splice(0 if above is None else above + 1, below + 1, [])


def _size(file: TextFile) -> int:
    return len(f"\n{hermes.DIVIDER}\n".join(dict.fromkeys(e.text for e in hermes.entries(file.text))))


def _limit(path: Path) -> int:
    setting, default = _LIMITS.get(path.name, _LIMITS[hermes.NOTES])
    with suppress(OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        settings = yaml.safe_load((path.parent.parent / "config.yaml").read_bytes())
        return int(as_object(as_object(settings).get("memory"))[setting])
    return default
