"""Reading compressed files and archives as streams, for import and the residue search.

Nothing is unpacked to disk. Each caller sets its own limit, as an `Allowance`.
"""

import bz2
import gzip
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, Literal, NamedTuple

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Packing = Literal["gzip", "zstd", "bzip2", "xz", "zip", "tar"]

HEADER_BYTES = tarfile.BLOCKSIZE
"""How much of a file's start `packing_of` needs to know every kind."""

DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)
"""What reading raises when the packed data is damaged or cut short. bzip2 raises a plain `OSError`."""

_SIGNATURES: dict[Packing, tuple[int, tuple[bytes, ...]]] = {  # the offset, and the bytes there
    "zip": (0, (b"PK\x03\x04",)),
    "tar": (257, (b"ustar\0", b"ustar  \0")),
    "gzip": (0, (b"\x1f\x8b\x08",)),
    "zstd": (0, (b"\x28\xb5\x2f\xfd",)),
    "bzip2": (0, (b"BZh",)),
    "xz": (0, (b"\xfd7zXZ\0",)),
}
_DECOMPRESSORS: dict[Packing, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "zstd": zstd.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
}


class Member(NamedTuple):
    """A file inside another. It can be opened until the next member is asked for."""

    name: str  # empty for the one member of a compressed file
    open: Callable[[], Any]
    is_streamed: bool = True  # `zipfile` unpacks bzip2 and LZMA without a bound on each read


class Allowance:
    """How many more bytes may be unpacked. Going past that raises `refusal`."""

    def __init__(self, limit: int, refusal: Exception) -> None:
        self._left, self._refusal = limit, refusal

    def require(self, size: int) -> None:
        """Refuse now if `size` bytes would not fit, without counting them."""
        if size > self._left:
            raise self._refusal

    def spend(self, size: int) -> None:
        """Count `size` bytes as unpacked, or refuse if they do not fit."""
        self.require(size)
        self._left -= size


def packing_of(start: bytes) -> Packing | None:
    """How a file that starts with these bytes is packed, or None if it is not."""
    return next((kind for kind, (at, marks) in _SIGNATURES.items() if start.startswith(marks, at)), None)


def decompressed(file: IO[bytes], packing: Packing) -> IO[bytes]:
    """The content of a gzip, Zstandard, bzip2 or xz file. Closing it leaves `file` open."""
    content: IO[bytes] = _DECOMPRESSORS[packing](file)
    return content


def members(file: IO[bytes], packing: Packing, allowance: Allowance | None = None) -> Iterator[Member]:
    """The files packed in `file`. A zip archive that declares more than `allowance` is refused at once."""
    if packing == "zip":
        with zipfile.ZipFile(file) as zipped:
            if allowance:
                allowance.require(sum(entry.file_size for entry in zipped.infolist()))
            for entry in zipped.infolist():
                is_streamed = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
                yield Member(entry.filename, partial(zipped.open, entry), is_streamed)
    elif packing == "tar":
        with tarfile.open(fileobj=file, mode="r:") as tarred:
            for item in filter(tarfile.TarInfo.isfile, tarred):
                yield Member(item.name, partial(tarred.extractfile, item))
    else:
        yield Member("", partial(decompressed, file, packing))
