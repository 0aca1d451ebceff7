"""What is to be imported: a folder or a file on disk, or a file's bytes in memory."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import IO, Any, TextIO

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.storage.host import unpacking
from memdesk_store.text import decoding

COMPRESSIONS: tuple[unpacking.Packing, ...] = ("gzip", "zstd")
MAX_WHOLE = 256 * 2**20  # for a file that cannot be read a line at a time
MAX_PACKAGE = 64 * 2**20  # a workbook or a Word document, unpacked
MAX_UNPACKED = 4 * 2**30
MAX_RATIO = 200
MIN_UNPACKED = 16 * 2**20  # allowed at any ratio

Advance = Callable[[int], None]

_UPLOAD = "upload:"
_HEAD = 2**18
_COMMENTS = re.compile(r"\A(?:(?:#|//|```)[^\r\n]*+\s*+)++")
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?|[{}]')


@dataclass(frozen=True)
class File:
    """A file or a folder to import. With `data`, the path is only a name, and no disk is touched.

    A gzip or Zstandard file is unpacked as it is read.
    """

    path: Path
    data: bytes | None = field(default=None, repr=False)

    @classmethod
    def upload(cls, name: str, data: bytes) -> "File":
        """A file sent as bytes. As a path does, its name tells its format and identifies its records."""
        return cls(Path(_UPLOAD + PureWindowsPath(inputs.name(name, "file's name")).name), data)

    @property
    def is_folder(self) -> bool:
        return self.data is None and self.path.is_dir()

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.data is None else len(self.data)

    @property
    def name(self) -> str:
        return self.path.name.removeprefix(_UPLOAD)

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix

    @cached_property
    def start(self) -> bytes:
        """The first bytes, to tell the format by. A folder has none."""
        if self.data is None and not self.path.is_file():
            return b""
        with self.open() as stream:
            return stream.read(_HEAD)

    @cached_property
    def top(self) -> str:
        """The first bytes as text."""
        return decoding.decode(self.start)

    @property
    def head(self) -> str:
        return self.top.lstrip()

    @cached_property
    def keys(self) -> frozenset[str]:
        """The keys of the first JSON object, and as `outer.inner` those one level down."""
        found, outer, depth = set(), "", 0
        head = self.head if self.suffix in (".md", ".markdown") else _COMMENTS.sub("", self.head)
        for token in _JSON_TOKEN.finditer(head if head.startswith(("{", "[")) else ""):
            if token[0] in "{}":
                depth += 1 if token[0] == "{" else -1
                if depth <= 0:
                    break
            elif token[2] and depth <= 2:
                outer = token[1] if depth == 1 else outer
                found.add(outer if depth == 1 else f"{outer}.{token[1]}")
        return frozenset(found)

    @contextmanager
    def open(self, advance: Advance | None = None) -> Iterator["io.BufferedReader[_Counted]"]:
        """The file's bytes, unpacked. `advance` is told how many stored bytes each read took."""
        with ExitStack() as stack:
            stored = stack.enter_context(self._stored())
            stream = io.BufferedReader(_Counted(stored, advance))
            if (packing := unpacking.packing_of(stream.peek(4))) in COMPRESSIONS:
                inner = stack.enter_context(unpacking.decompressed(stream, packing))
                stream = io.BufferedReader(_Counted(inner, None, self._allowance()))
            yield stream

    @contextmanager
    def text(self, advance: Advance | None = None, within: int | None = None) -> Iterator[TextIO]:
        """The file as text, split only at CR and LF. `is_undecoded` tells a line that has a damaged byte.

        The encoding is told from the whole file, or from its first `within` bytes.
        """
        with self.open(advance) as stream:
            is_pipe = self.data is None and not self.path.is_file()  # which can be read only once
            encoding = decoding.encoding_of([stream.peek()] if is_pipe else self._blocks(within))
            yield io.TextIOWrapper(stream, encoding, decoding.MARK_DAMAGE)

    def read(self, advance: Advance | None = None) -> bytes:
        with self.open(advance) as stream:
            return _whole(stream)

    def members(self) -> list[str]:
        """The names in a zip archive, if this is one."""
        if unpacking.packing_of(self.start) != "zip":
            return []
        with self._archive() as members:
            return [member.name for member in members]

    def has_member(self, start: str) -> bool:
        return any(name.startswith(start) for name in self.members())

    def member(self, name: str) -> "File":
        """One of `members`, unpacked into memory."""
        with self._archive() as members:
            member = next(member for member in members if member.name == name)
            with member.open() as inner:
                if not member.is_streamed:
                    raise InputError("The archive is not a plain zip file. Unpack it first.")
                return File(self.path, _whole(io.BufferedReader(_Counted(inner, None, self._allowance()))))

    def package(self, limit: int) -> bytes:
        """A zip file that a library is to unpack, once it is known to unpack to at most `limit` bytes."""
        data = self.read()
        refusal = InputError(f"The file unpacks to more than {limit // 2**20} MiB, which is the limit.")
        with self._archive(unpacking.Allowance(limit, refusal)) as members:
            if not all(member.is_streamed for member in members):
                raise InputError("The file is not packed as Office packs it. Save it again.")
        return data

    @contextmanager
    def _archive(self, allowance: unpacking.Allowance | None = None) -> Iterator[Iterator[unpacking.Member]]:
        try:
            with self._stored() as stored:
                yield unpacking.members(stored, "zip", allowance)
        except (
            *unpacking.DAMAGE,
            RuntimeError,
            ValueError,
        ) as error:  # also a password, or an unknown method
            raise InputError(f"The archive cannot be read: {error}.") from None

    def _blocks(self, within: int | None) -> Iterator[bytes]:
        """Stops quietly at damaged compression, which the reader reports after the lines before it."""
        with suppress(InputError), self.open() as stream:
            total = 0
            for block in decoding.blocks(stream):
                yield block
                if within and (total := total + len(block)) > within:
                    return

    def _stored(self) -> IO[bytes]:
        return self.path.open("rb") if self.data is None else io.BytesIO(self.data)

    def _allowance(self) -> unpacking.Allowance:
        limit = min(max(self.size * MAX_RATIO, MIN_UNPACKED), MAX_UNPACKED)
        refusal = InputError(
            f"The file unpacks to more than {limit // 2**20:,} MiB, which is the limit for its size. "
            "Unpack it first."
        )
        return unpacking.Allowance(limit, refusal)


def files_under(folder: Path, *suffixes: str) -> list[File]:
    """The files with these suffixes at any depth, but for hidden folders, packages and linked folders."""
    found: list[File] = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name.startswith(".") or path.name == "node_modules":
            continue
        if path.is_file():
            found += [File(path)] if File(path).suffix in suffixes else []
        elif not path.is_symlink():
            found += files_under(path, *suffixes)
    return found


class _Counted(io.RawIOBase):
    """A stream that reports the bytes read to `advance`, and charges them to `allowance`."""

    def __init__(
        self, inner: Any, advance: Advance | None, allowance: unpacking.Allowance | None = None
    ) -> None:
        self._inner, self._advance, self._allowance = inner, advance, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._inner.readinto1(buffer)
        except unpacking.DAMAGE:
            raise InputError("The compressed data is damaged or cut short.") from None
        if self._allowance:
            self._allowance.spend(count)
        if self._advance and count:
            self._advance(count)
        return count


def _whole(stream: IO[bytes]) -> bytes:
    data = bytearray()
    while chunk := stream.read(2**20):
        data += chunk
        if len(data) > MAX_WHOLE:
            raise InputError(f"The file has more than {MAX_WHOLE // 2**20} MiB, which is the limit.")
    return bytes(data)
