"""Reading text and JSON Lines files as people and tools save them."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from memdesk_store.errors import InputError
from memdesk_store.sources.records import Problem

MAX_LINE = 32 * 2**20
MAX_NESTING = 100

_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_UTF8 = "This is not UTF-8 text. Save the file as UTF-8."


def open_text(path: Path) -> TextIO:
    """Any Unicode file, split only at CR and LF. Bytes that are not UTF-8 come through as surrogates."""
    with path.open("rb") as file:
        start = file.read(4)
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return path.open(encoding="utf-32", errors="replace")
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return path.open(encoding="utf-16", errors="replace")
    if start[:2].count(0) == 1:
        return path.open(encoding="utf-16-le" if start[0] else "utf-16-be", errors="replace")
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


def read_text(path: Path, limit: int) -> str:
    with open_text(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"The file has more than {limit:,} characters, which is the limit.")
    if _UNDECODED.search(text):
        raise InputError(_NOT_UTF8)
    return text


def json_lines(
    path: Path, advance: Callable[[int], None], *, growing: bool = False
) -> Iterator[tuple[int, dict[str, Any]] | Problem]:
    """Each object with its line number. In a `growing` file, a half-written last line is no problem."""
    with open_text(path) as file:
        position = 0
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
            try:
                if len(line) > MAX_LINE:
                    while line and not line.endswith("\n"):
                        line = file.readline(MAX_LINE)
                    raise InputError(f"The line is longer than {MAX_LINE // 2**20} MiB, which is the limit.")
                if stripped := line.strip(" \t\n\x1a\ufeff"):
                    yield number, _object(stripped)
            except InputError as error:
                if line.endswith("\n") or not growing:
                    yield Problem(str(path), number, str(error))
            read = file.buffer.tell()
            if read > position:
                advance(read - position)
                position = read


def _object(line: str) -> dict[str, Any]:
    if not line.isascii() and _UNDECODED.search(line):
        raise InputError(_NOT_UTF8)
    too_deep = InputError(f"The JSON nests deeper than {MAX_NESTING} levels, which is the limit.")
    try:
        value = json.loads(line, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(
            f"This is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise InputError("A number in the JSON is too long.") from None
    if not isinstance(value, dict):
        raise InputError('Expected one JSON object on each line, like {"text": "…"}.')
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        members = (member for item in level for member in (item.values() if isinstance(item, dict) else item))
        if not (level := [member for member in members if isinstance(member, dict | list)]):
            return value
    raise too_deep


class Meter:
    """Turns steps through several files into progress through all of them."""

    def __init__(self, total: int, report: Callable[[int, int], None]) -> None:
        self._done, self._total, self._report = 0, total, report
        report(0, total)

    def advance(self, amount: int) -> None:
        self._done += amount
        self._report(min(self._done, self._total), self._total)
