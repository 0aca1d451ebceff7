"""Telling the encoding of a user's file. Import, sync and the residue search all ask here."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, cast

UTF8 = "utf-8-sig"  # with or without a byte-order mark

MARK_DAMAGE = "memdesk-mark-damage"
"""For `errors=`. Like "surrogateescape", which UTF-16 cannot use, it leaves what `is_undecoded` finds."""
codecs.register_error(MARK_DAMAGE, lambda error: ("\udcff", cast(UnicodeDecodeError, error).end))

# Each further single-byte code page is mistaken for Windows-1252 in a file with few accents.
_CANDIDATES = ("utf-8", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "big5hkscs", "cp932", "cp949")
_BLOCK = 1024  # a multiple of four, so that leaving a block out keeps UTF-16 and UTF-32 aligned
_SAMPLED_BLOCKS = 128
_UNDECODED = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\0-\x7f]+")
# The middle of a long stretch of ASCII, which would drown a few Chinese words.
_FILLER = re.compile(rb"(?<=[\x01-\x7f]{4})(?:[\x01-\x7f]{4})+(?=[\x01-\x7f]{4})")


def decode(data: bytes) -> str:
    """The text of a file, without its byte-order mark. A damaged byte becomes U+FFFD."""
    return data.decode(encoding_of(blocks(io.BytesIO(data))), errors="replace")


def encoding_of(file: Iterable[bytes]) -> str:
    """The codec that reads a file, given its `blocks`. For UTF-8 and for binary data, that is `UTF8`.

    Blocks of plain ASCII tell nothing, so a file that has few other characters is read to its end.
    """
    telling = (block for number, block in enumerate(file) if number == 0 or not block.isascii())
    sample = b"".join(islice(telling, _SAMPLED_BLOCKS))
    # chardet takes damaged UTF-8 for a code page, and swaps the byte order of UTF-16 that is mostly digits.
    encoding: str | None = json.detect_encoding(sample)
    if encoding == "utf-8" and not _is_mostly_utf8(sample):
        import chardet  # slow to load, and few files need it

        encoding = chardet.detect(
            _FILLER.sub(b"", sample),
            include_encodings=_CANDIDATES,
            no_match_encoding="utf-8",
            compat_names=False,
        )["encoding"]
    return UTF8 if encoding is None or encoding == "utf-8" else encoding


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """The rest of a buffered stream, in the pieces that `encoding_of` takes."""
    return iter(lambda: stream.read(_BLOCK), b"")


def is_undecoded(text: str) -> bool:
    """Whether text that was read with `MARK_DAMAGE` holds a damaged byte."""
    return not text.isascii() and _UNDECODED.search(text) is not None


def mended(text: str) -> str:
    """Text that was read with `MARK_DAMAGE`, with U+FFFD in place of each mark."""
    return _UNDECODED.sub("\ufffd", text)


def _is_mostly_utf8(sample: bytes) -> bool:
    """Whether half of the stretches beyond ASCII are valid, or all but one of several characters.

    The last character may be cut short.
    """
    text, _ = codecs.utf_8_decode(sample, "surrogateescape", False)
    if not is_undecoded(text):
        return True
    stretches = _BEYOND_ASCII.findall(text)
    damaged_bytes = len(_UNDECODED.findall(text))
    is_one_slip = damaged_bytes <= 4 and damaged_bytes < sum(map(len, stretches))
    return is_one_slip or 2 * sum(map(is_undecoded, stretches)) <= len(stretches)
