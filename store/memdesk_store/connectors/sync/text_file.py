"""Changing some lines of another tool's file, and no other byte of it."""

import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from difflib import SequenceMatcher, unified_diff
from pathlib import Path

from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import read_text
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.storage.host.files import overwrite_private, replacing, sync_folder
from memdesk_store.text import decoding

_NO_END = "\n\\ No newline at end of file"
_WRITE_BITS = 0o222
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
        self._was = self._whole_lines()
        self.is_removed = False  # `save` is to delete it

    @property
    def exists(self) -> bool:
        return self._original is not None

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    @property
    def is_changed(self) -> bool:
        return self.is_removed or self._whole_lines() != self._was

    def diff(self) -> str:
        """Return what `save` would do, as a unified diff."""
        names = (
            str(self.path) if self.exists else "/dev/null",
            "/dev/null" if self.is_removed else str(self.path),
        )
        lines = unified_diff(self._was, [] if self.is_removed else self._whole_lines(), *names, n=1)
        return "".join(
            line if line.endswith("\n") else line + _NO_END * (line[-1] != "\r") + "\n" for line in lines
        )

    def splice(self, start: int, stop: int, lines: list[str]) -> None:
        """Put these in place of `self.lines[start:stop]`."""
        ends, before = [self._newline] * len(lines), self._ends[:start]
        if lines and stop > start:
            ends[-1] = self._ends[stop - 1]
        elif lines and start and not before[-1]:
            before[-1], ends[-1] = self._newline, ""
        self.lines, self._ends = (
            self.lines[:start] + lines + self.lines[stop:],
            before + ends + self._ends[stop:],
        )

    def cut_end(self, start: int) -> None:
        """Remove the lines from `start` on. The file goes on ending as it did, with a line end or none."""
        last = self._ends[-1]
        self.splice(start, len(self.lines), [])
        self._ends[-1:] = [last] if self.lines else []

    def rewrite(self, start: int, old: list[str], new: list[str], indent: str = "") -> None:
        """Make the lines from `start` on say `new` where they say `old`. A line that is in both stays.

        What stands around the words of a line stays too, such as a bullet's marker. An added line gets
        `indent`.
        """
        old, new = [line.rstrip() for line in old], [line.rstrip() for line in new]

        def reworded(was: int, now: int) -> str:
            line = self.lines[start + was]
            at = line.rfind(old[was])
            if not (old[was] and new[now]) or at < 0:
                return new[now] and indent + new[now]
            return line[:at] + new[now] + line[at + len(old[was]) :]

        edits = SequenceMatcher(None, old[1:], new[1:], autojunk=False).get_opcodes()
        for kind, was, was_end, now, now_end in reversed(edits):
            if kind != "equal":
                paired = min(was_end - was, now_end - now)
                lines = [reworded(was + 1 + n, now + 1 + n) for n in range(paired)]
                lines += (line and indent + line for line in new[now + 1 + paired : now_end + 1])
                self.splice(start + was + 1, start + was_end + 1, lines)
        self.splice(start, start + 1, [reworded(0, 0)])

    def encoded(self) -> bytes:
        """Return the bytes to save. Raises InputError if the file's encoding cannot hold the text."""
        written = self._mark + "".join(self._whole_lines())
        try:
            return written.encode(self._codec)
        except UnicodeEncodeError:
            if self._codec in _UNICODE:
                raise InputError("The text holds half of a surrogate pair, which no file can.") from None
            raise InputError(
                f"{self.path.name} is saved as {self._codec}, which lacks a character of the text. "
                "Save the file as UTF-8."
            ) from None

    def save(self) -> None:
        """All at once, and only if the file still is as it was read."""
        if self.is_removed:
            self.delete()
            return
        if (data := self.encoded()) == (self._original or b""):
            return
        target = self.path.resolve()  # so that a link stays a link
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target, None) as draft:
            overwrite_private(draft, data)
            if self.exists:
                shutil.copymode(target, draft)
            self.check_unchanged()
        self._original = data

    def delete(self) -> None:
        self.check_unchanged()
        self.path.unlink()
        sync_folder(self.path.parent)

    def check_unchanged(self) -> None:
        if self._stored() != self._original:
            raise changed_meanwhile(self.path)

    def _whole_lines(self) -> list[str]:
        return [line + end for line, end in zip(self.lines, self._ends, strict=True)]

    def _stored(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None


class Edits:
    """Changes to several files. They are made in memory, so that they can be shown before they are saved."""

    def __init__(self) -> None:
        self._files: dict[Path, TextFile] = {}
        self._trying: dict[Path, TextFile] = {}

    def __getitem__(self, path: Path) -> TextFile:
        """Return a file with the edits so far, for the current `attempt` to go on with."""
        key = path.resolve()
        if key not in self._trying:
            self._trying[key] = copy(self._files[key]) if key in self._files else TextFile(path)
        return self._trying[key]

    @contextmanager
    def attempt(self) -> Iterator[set[Path]]:
        """Keep the block's edits only if it succeeds. Yields a set that then has the changed files."""
        self._trying, touched = {}, set[Path]()
        yield touched
        for file in self._trying.values():
            file.encoded()
        for key, file in self._trying.items():
            before = self._files.get(key)
            if file.is_removed or (file.lines != before.lines if before else file.is_changed):
                check_writable(file.path)
                touched.add(file.path)
        self._files |= self._trying

    def will_exist(self, path: Path) -> bool:
        """Return whether a file is there, and no edit removes it."""
        file = self._files.get(path.resolve())
        return path.is_file() and not (file and file.is_removed)

    def changed(self) -> list[TextFile]:
        """Return the files to save, in the order in which they were first opened."""
        return [file for file in self._files.values() if file.is_changed]


def check_writable(path: Path) -> None:
    """Raise ConflictError for a read-only file, which the system would let us replace or delete."""
    for each in (path, path.parent):
        if each.exists() and not each.stat().st_mode & _WRITE_BITS:
            raise ConflictError(
                f"{each.name} is read-only, so it was left as it is. Make it writable to sync it."
            )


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
