"""Reading text, JSON and JSON Lines files as people and tools save them."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TextIO

from memdesk_store.connectors.parsing import files
from memdesk_store.connectors.parsing.files import Advance, File
from memdesk_store.connectors.source_records import Problem, Remark
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.text.decoding import is_undecoded, mended

MAX_LINE = 32 * 2**20
NOT_UTF8 = "This is not UTF-8 text. Save the file as UTF-8."

Numbered = tuple[int, dict[str, Any]]
"""A JSON object, and the line on which it starts."""

LineCheck = Callable[[str], None]
"""Sees JSON before it is parsed, and raises InputError to stop the reading."""

_LINES_NAMED = 10
_BLANK = " \t\n\x1a\ufeff\xa0"
_BETWEEN_VALUES = re.compile(f"(?:[{_BLANK},\\[\\]]++|(?://|#|```).*+)*+")
_DECODER = json.JSONDecoder(strict=False)
_TOO_DEEP = f"The JSON nests deeper than {inputs.MAX_NESTING} levels, which is the limit."
_NOT_AN_OBJECT = 'Expected one JSON object for each record, like {"text": "…"}.'


def open_text(path: Path) -> AbstractContextManager[TextIO]:
    return File(path).text()


def read_text(source: File | Path, limit: int, advance: Advance | None = None) -> str:
    text = _read_marked(source, limit, advance)
    if is_undecoded(text):
        raise InputError(f"{NOT_UTF8} The damage is in {_damaged_lines(text)}.")
    return text


def read_mended(source: File | Path, limit: int, advance: Advance | None = None) -> tuple[str, list[Remark]]:
    """A file's text with U+FFFD for each damaged character, and a remark that says where those are.

    This is for files that a program wrote, and that their owner cannot simply save again.
    """
    text = _read_marked(source, limit, advance)
    if not is_undecoded(text):
        return text, []
    where = f"{_as_file(source).path} has a damaged character in {_damaged_lines(text)}"
    return mended(text), [Remark(f"{where}. It was read as \ufffd.")]


def json_lines(
    source: File | Path, advance: Advance | None, *, growing: bool = False, check: LineCheck | None = None
) -> Iterator[Numbered | Problem]:
    """The object on each line, or its problem. Comments are passed over.

    In a `growing` file, which another program is still writing, a half-written last line is no problem.
    """
    file = _as_file(source)
    if file.is_folder:
        raise InputError(f"{file.path} is a folder. Name a file in it.")
    try:
        with file.text(advance) as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    while line and not line.endswith("\n"):
                        line = stream.readline(MAX_LINE)
                    message = f"The line is longer than {MAX_LINE // 2**20} MiB, which is the limit."
                    yield Problem(str(file.path), number, message)
                elif (stripped := line.strip(_BLANK)) and not stripped.startswith(("#", "//", "```")):
                    if check:
                        check(line)
                    try:
                        yield number, _object(stripped)
                    except InputError as error:
                        if line.endswith("\n") or not growing:
                            yield Problem(str(file.path), number, str(error))
    except (InputError, OSError) as error:
        yield Problem.of(file.path, error)


def json_objects(
    file: File, advance: Advance | None, check: LineCheck | None = None
) -> Iterator[Numbered | Problem]:
    """The objects of a file that has one on each line, or an array of them, or one across many lines."""
    if _has_one_a_line(file):
        yield from json_lines(file, advance, check=check)
        return
    text, line, counted, position = _read_marked(file, files.MAX_WHOLE, advance), 1, 0, 0
    if check:
        check(text)
    while (between := _BETWEEN_VALUES.match(text, position)) and (start := between.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            with _json_errors():
                value, position = _DECODER.raw_decode(text, start)
            _check_nesting(value)
        except InputError as error:
            at = getattr(error.__cause__, "lineno", line)
            yield Problem(str(file.path), at, f"{error} The file was read up to line {line}.")
            return
        if is_undecoded(written := text[start:position]):
            yield Problem(
                str(file.path), line, f"{NOT_UTF8} The damage is in {_damaged_lines(written, line)}."
            )
        else:
            yield (line, value) if isinstance(value, dict) else Problem(str(file.path), line, _NOT_AN_OBJECT)
    if file.head.startswith("[") and not text.rstrip(_BLANK).endswith("]"):
        yield Problem(str(file.path), line, "The array is not closed, so the file was cut short.")


def parse_json(text: str) -> Any:
    with _json_errors():
        value = _DECODER.decode(text)
    if text.count("[") + text.count("{") > inputs.MAX_NESTING:
        _check_nesting(value)
    return value


def _read_marked(source: File | Path, limit: int, advance: Advance | None) -> str:
    with _as_file(source).text(advance, within=4 * limit) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"The file has more than {limit:,} characters, which is the limit.")
    return text


def _damaged_lines(text: str, first: int = 1) -> str:
    found = [str(number) for number, line in enumerate(text.split("\n"), first) if is_undecoded(line)]
    more = f" and {len(found) - _LINES_NAMED:,} more" if len(found) > _LINES_NAMED else ""
    return f"{'lines' if found[1:] else 'line'} {', '.join(found[:_LINES_NAMED])}{more}"


def _has_one_a_line(file: File) -> bool:
    lines = (line.strip() for line in re.split("[\r\n]+", file.head, maxsplit=50))
    first, second, *_ = [line for line in lines if line and not line.startswith(("#", "//", "```"))] + [
        ""
    ] * 2
    if second and first[0] + first[-1] in ("{}", "[]"):
        return True
    return not (first.startswith("[") or first == "{" or file.suffix == ".json")


def _object(line: str) -> dict[str, Any]:
    if is_undecoded(line):
        raise InputError(NOT_UTF8)
    value = parse_json(line)
    if not isinstance(value, dict):
        raise InputError(_NOT_AN_OBJECT)
    return value


@contextmanager
def _json_errors() -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise InputError(f"This is not valid JSON: {cause}.") from error
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError:
        raise InputError("A number in the JSON is too long.") from None


def _check_nesting(value: object) -> None:
    if inputs.nests_deeper(value):
        raise InputError(_TOO_DEEP)


def _as_file(source: File | Path) -> File:
    return source if isinstance(source, File) else File(source)


class Meter:
    """Adds up the bytes read from several files, and reports them as progress through all of them."""

    def __init__(self, total: int, report: Callable[[int, int], None]) -> None:
        self._done, self._total, self._report = 0, total, report
        report(0, total)

    def advance(self, amount: int) -> None:
        self._done += amount
        self._report(min(self._done, self._total), self._total)
