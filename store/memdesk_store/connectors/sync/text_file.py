"""Changing some lines of another tool's file, and no other byte of it."""

import io
import os
import re
import shutil
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import read_text
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.storage.host.files import overwrite_private, replacing, sync_folder
from memdesk_store.text import decoding

_MAX = 64 * 2**20
_LINE = re.compile(r"([^\r\n]*+)(\r\n|\r|\n|\Z)")
# These leave a byte-order mark in the text, so that it is written back as it was.
_UNICODE = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")


class TextFile:
    """A file as it was when it was opened. It keeps its encoding, its byte-order mark and its line ends."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._original = self._stored()
        self._mark, self._codec, written = _decoded(path, self._original or b"")
        pairs = [(line, end) for line, end in _LINE.findall(written) if line or end]
        self.lines: list[str] = [line for line, _ in pairs]
        self._ends: list[str] = [end for _, end in pairs]
        self._newline = next(filter(None, self._ends), "\n")

    @property
    def exists(self) -> bool:
        return self._original is not None

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def splice(self, start: int, stop: int, lines: list[str]) -> None:
        """Put these in place of `self.lines[start:stop]`."""
        ends = [self._newline] * len(lines)
        if lines and stop > start:
            ends[-1] = self._ends[stop - 1]
        elif lines and start and not self._ends[start - 1]:
            self._ends[start - 1] = self._newline
        self.lines[start:stop], self._ends[start:stop] = lines, ends

    def save(self, keeping_time: Container[Path] = ()) -> None:
        """All at once, and only if the file still is as it was read.

        If the file is among `keeping_time`, its modification time stays as it is.
        """
        written = self._mark + "".join(line + end for line, end in zip(self.lines, self._ends, strict=True))
        try:
            data = written.encode(self._codec)
        except UnicodeEncodeError:
            if self._codec in _UNICODE:
                raise InputError("The text holds half of a surrogate pair, which no file can.") from None
            raise InputError(
                f"{self.path.name} is saved as {self._codec}, which lacks a character of the text. "
                "Save the file as UTF-8."
            ) from None
        if data == (self._original or b""):
            return
        target = self.path.resolve()  # so that a link stays a link
        with replacing(target, None) as draft:
            overwrite_private(draft, data)
            if self.exists:
                shutil.copymode(target, draft)
            if self.exists and self.path in keeping_time:
                status = target.stat()
                os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))
            self._check_unchanged()
        self._original = data

    def delete(self) -> None:
        self._check_unchanged()
        self.path.unlink()
        sync_folder(self.path.parent)

    def _check_unchanged(self) -> None:
        if self._stored() != self._original:
            raise changed_meanwhile(self.path)

    def _stored(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None


def changed_meanwhile(path: Path) -> ConflictError:
    return ConflictError(f"{path.name} has changed meanwhile, so it was left as it is.")


def _decoded(path: Path, data: bytes) -> tuple[str, str, str]:
    """The byte-order mark, the codec that gives these very bytes back, and the text."""
    as_read = read_text(File(path, data), _MAX)
    for codec in (*_UNICODE, decoding.encoding_of(decoding.blocks(io.BytesIO(data)))):
        with suppress(UnicodeError):
            whole = data.decode(codec)
            written = whole.removeprefix("\ufeff")
            if re.sub("\r\n?", "\n", written) == as_read and whole.encode(codec) == data:
                return whole[: len(whole) - len(written)], codec, written
    raise InputError(f"{path.name} is compressed or damaged, so it cannot be changed in place.")
