"""The passages of a PDF, for an import and for an erasure's search alike.

A PDF places lines on pages and knows no paragraphs, so those are told from how the lines end.
"""

import io
import logging
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memdesk_store.core.errors import InputError

MAGIC = b"%PDF-"
MAX_FILE = 64 * 2**20
MAX_PAGES = 2_000
NO_EXTRA = "Word and PDF documents need an extra: pip install 'memdesk[documents]'"

_LONG = 1_000  # characters, after which a passage ends at the next line that ends a sentence
_LONGEST = 4_000
_SHORT_LINE = 0.8  # of the page's longest
_SENTENCE_END = re.compile(r"""[.!?。！？]["'”’)]?$""")
_ITEM = re.compile(r"[•◦▪●■‣]|(?:[*–o-]|\d{1,2}[.)])\s")
_PAGE_NUMBER = re.compile(r"^(?:Page )?\d{1,3}(?: of \d+)?$")
_BROKEN_WORD = re.compile(r"(?<=[a-z])-\n(?=[a-z])")
_GLYPHS = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": "", "\uf0b7": "•", "\x7f": "•"}
)

logging.getLogger("pypdf").addHandler(logging.NullHandler())  # its warnings may quote the document


class Page(NamedTuple):
    passages: list[str]  # those that begin on it
    fault: Literal["damaged", "blank"] | None = None


def pages(data: bytes) -> list[Page]:
    """Return each page's passages. A list that runs on to the next page stays in one."""
    found: list[Page] = []
    last: list[str] = []  # the passages of the latest page that has any
    for text in _texts(data):
        passages = [each for each in _passages(text or "") if any(map(str.isalpha, each))]
        fault: Literal["damaged", "blank"] | None = (
            None if passages else "damaged" if text is None else "blank"
        )
        if passages and last and _ITEM.match(passages[0]) and len(last[-1]) < _LONGEST:
            last[-1] += f" {passages.pop(0)}"
        found.append(Page(passages, fault))
        last = passages or last
    return found


def _texts(data: bytes) -> Iterator[str | None]:
    """Yield each page's text, or None for a page that is damaged."""
    try:
        import pypdf
    except ImportError:
        raise InputError(NO_EXTRA) from None
    if len(data) > MAX_FILE:
        raise InputError(f"The PDF has more than {MAX_FILE // 2**20} MiB, which is the limit.")
    try:
        found = pypdf.PdfReader(io.BytesIO(data)).pages
        count = len(found)
    except pypdf.errors.FileNotDecryptedError:
        raise InputError("The PDF has a password. Save a copy without one.") from None
    except Exception:  # pypdf raises many kinds for a damaged file
        raise InputError("The PDF is damaged or cut short.") from None
    if count > MAX_PAGES:
        raise InputError(f"The PDF has {count:,} pages; the limit is {MAX_PAGES:,}.")
    for number in range(count):
        try:
            text = found[number].extract_text()
        except Exception:
            yield None
        else:
            yield text


def _passages(page: str) -> Iterator[str]:
    """A list stays with the text before it, without which an item could say the opposite."""
    lines = [" ".join(line.split()) for line in page.translate(_GLYPHS).split("\n")]
    written = [place for place, line in enumerate(lines) if line]
    for place in (*written[:1], *written[-1:]):
        lines[place] = _PAGE_NUMBER.sub("", lines[place])
    width = max(map(len, lines))
    passage, is_ended = "", False
    for line in lines:
        if line and ((is_ended and not _ITEM.match(line)) or len(passage) > _LONGEST):
            yield _joined(passage)
            passage = ""
        passage = f"{passage}\n{line}".strip()
        is_ended = bool(_SENTENCE_END.search(passage[-2:])) and (
            len(line) < _SHORT_LINE * width or len(passage) > _LONG
        )
    yield _joined(passage)


def _joined(passage: str) -> str:
    return _BROKEN_WORD.sub("", passage).replace("\n", " ")
