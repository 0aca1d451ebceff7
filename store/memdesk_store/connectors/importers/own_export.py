"""Reading Memdesk's own whole-store export."""

from collections.abc import Iterator

from pydantic import ValidationError

from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.parsing.lines import Meter, json_lines
from memdesk_store.connectors.source_records import Exported, Format, Problem, Progress, SourceRecord
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.exports import format as lines


def _recognises(file: File) -> bool:
    return '"memdesk-export"' in file.head[:1024].partition("\n")[0]


def _read(file: File, progress: Progress) -> Iterator[SourceRecord]:
    path, whole = file.path, False
    for item in json_lines(file, Meter(file.size, progress).advance):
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
