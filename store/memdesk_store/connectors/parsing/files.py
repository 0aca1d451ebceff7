"""What is to be imported: a folder or a file on disk, or a file's bytes in memory."""

import codecs
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from lzma import LZMAError
from pathlib import Path, PureWindowsPath
from typing import IO, Any, TextIO

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_WHOLE = 256 * 2**20  # for a file that cannot be read a line at a time
MAX_UNPACKED = 4 * 2**30
MAX_RATIO = 200
MIN_UNPACKED = 16 * 2**20  # allowed at any ratio

Advance = Callable[[int], None]

_UPLOAD = "upload:"
_HEAD = 2**18
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {b"\x1f\x8b": gzip.open, b"\x28\xb5\x2f\xfd": zstd.open}
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, zstd.ZstdError, LZMAError)
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"?(\s*+:)?|[{}]')


@dataclass(frozen=True)
class File:
    """With `data`, the path is only a name, and no disk is touched. gzip and Zstandard are unpacked."""

    path: Path
    data: bytes | None = field(default=None, repr=False)

    @classmethod
    def upload(cls, name: str, data: bytes) -> "File":
        """Its name tells its format and, as a path does, its records from those of other files."""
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
        return self.start.decode(_encoding(self.start), errors="replace").removeprefix("\ufeff")

    @property
    def head(self) -> str:
        return self.top.lstrip()

    @cached_property
    def keys(self) -> frozenset[str]:
        """The keys of the first JSON object, and as `outer.inner` those one level down."""
        found, outer, depth = set(), "", 0
        for token in _JSON_TOKEN.finditer(self.head if self.head.startswith(("{", "[")) else ""):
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
        """`advance` is told of the bytes read, as they are stored."""
        with ExitStack() as stack:
            stored = stack.enter_context(self._stored())
            stream = io.BufferedReader(_Counted(stored, advance))
            start = stream.peek(4)
            for magic, unpack in _UNPACKERS.items():
                if start.startswith(magic):
                    inner = stack.enter_context(unpack(stream))
                    stream = io.BufferedReader(_Counted(inner, None, self._unpacked_limit()))
            yield stream

    @contextmanager
    def text(self, advance: Advance | None = None) -> Iterator[TextIO]:
        """Any Unicode file, split only at CR and LF. Bytes that are not UTF-8 come through as surrogates."""
        with self.open(advance) as stream:
            encoding = _encoding(stream.peek(4))
            errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
            yield io.TextIOWrapper(stream, encoding, errors)

    def read(self, advance: Advance | None = None) -> bytes:
        with self.open(advance) as stream:
            return _whole(stream)

    def members(self) -> list[str]:
        """The names in a zip archive, if this is one."""
        if not self.start.startswith(b"PK\x03\x04"):
            return []
        with self._archive() as archive:
            return archive.namelist()

    def member(self, name: str) -> "File":
        with self._archive() as archive, archive.open(name) as inner:
            if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError("The archive is not a plain zip file. Unpack it first.")  # it has no bound
            return File(self.path, _whole(io.BufferedReader(_Counted(inner, None, self._unpacked_limit()))))

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with self._stored() as stored, zipfile.ZipFile(stored) as archive:
                yield archive
        except (*_DAMAGE, RuntimeError, ValueError) as error:  # also a password, or an unknown method
            raise InputError(f"The archive cannot be read: {error}.") from None

    def _stored(self) -> IO[bytes]:
        return self.path.open("rb") if self.data is None else io.BytesIO(self.data)

    def _unpacked_limit(self) -> int:
        return min(max(self.size * MAX_RATIO, MIN_UNPACKED), MAX_UNPACKED)


def files_under(folder: Path, *suffixes: str) -> list[File]:
    """At any depth, but not in hidden folders or installed packages, and not through links to folders."""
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
    def __init__(self, inner: Any, advance: Advance | None, limit: int | None = None) -> None:
        self._inner, self._advance, self._limit, self._total = inner, advance, limit, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count: int = self._inner.readinto1(buffer)
        except _DAMAGE:
            raise InputError("The compressed data is damaged or cut short.") from None
        self._total += count
        if self._limit and self._total > self._limit:
            raise InputError(
                f"The file unpacks to more than {self._limit // 2**20:,} MiB, which is the limit for its "
                "size. Unpack it first."
            )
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


def _encoding(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(start) > 1 and start[:2].count(0) == 1:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8-sig"
