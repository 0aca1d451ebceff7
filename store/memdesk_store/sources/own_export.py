"""Reading Memdesk's own whole-store export."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from memdesk_store.errors import InputError
from memdesk_store.exports import format as lines
from memdesk_store.sources.lines import Meter, json_lines, open_text
from memdesk_store.sources.records import Exported, Format, Problem, Progress, Record


def _recognises(path: Path) -> bool:
    if not path.is_file():
        return False
    with open_text(path) as file:
        return '"memdesk-export"' in file.read(1024).lstrip().partition("\n")[0]


def _read(path: Path, progress: Progress) -> Iterator[Record]:
    whole = False
    for item in json_lines(path, Meter(path.stat().st_size, progress).advance):
        if isinstance(item, Problem):
            yield item
            continue
        number, fields = item
        try:
            line = lines.LINE.validate_python(fields)
        except ValidationError as error:
            first = error.errors()[0]
            yield Problem(str(path), number, f"{'.'.join(map(str, first['loc'])) or 'type'}: {first['msg']}.")
            continue
        if isinstance(line, lines.Header) and line.format > lines.VERSION:
            raise InputError(f"{path} has format {line.format}, from a newer Memdesk. Upgrade to import it.")
        whole = whole or isinstance(line, lines.Footer)
        yield Exported(path, number, line)
    if not whole:
        yield Problem(str(path), None, "The export has no end line, so it was cut short.")


FORMAT = Format(lines.NAME, "a file from `memdesk export`", _recognises, _read)
