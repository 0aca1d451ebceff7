"""JSON Lines: `text` and, optionally, `subject`, `run`, `id`, `layer` and `created_at`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memdesk_store import inputs
from memdesk_store.errors import InputError
from memdesk_store.sources.lines import Meter, json_lines, open_text
from memdesk_store.sources.records import Format, Problem, Progress, Record, SourceMemory, SourceRun, by_shape
from memdesk_store.vocabulary import LAYERS


def _recognises(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return True
    with open_text(path) as file:
        first = file.read(2**16).lstrip().partition("\n")[0]
    return first.startswith("{") and '"text"' in first


def _read(path: Path, progress: Progress) -> Iterator[Record]:
    for item in json_lines(path, Meter(path.stat().st_size, progress).advance):
        if isinstance(item, Problem):
            yield item
            continue
        line, fields = item
        try:
            # A misspelt "Subject" that was passed over would leave a person's data out of their erasure.
            yield _memory(path, line, {_plain(name): value for name, value in fields.items()})
        except InputError as error:
            yield Problem(str(path), line, str(error))


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _memory(path: Path, line: int, fields: dict[str, Any]) -> SourceMemory:
    if fields.get("text") is None:
        raise InputError('The record has no "text".')
    text = inputs.text(fields["text"], '"text"')
    subject, run, own_id, layer, written = (
        _word(fields, n) for n in ("subject", "run", "id", "layer", "createdat")
    )
    created_at = inputs.parse_time(written) if written else None
    where = ("jsonl", str(path), subject)
    return SourceMemory(
        locator=(*where, own_id) if own_id else by_shape(text, *where, run, created_at),
        has_id=own_id is not None,
        text=text,
        path=path,
        line=line,
        subject=subject,
        layer=inputs.choice(
            "_".join((layer or "long_term").lower().replace("-", " ").split()), '"layer"', LAYERS
        ),
        created_at=created_at,
        run=SourceRun((*where, "run", run), run, "unknown", subject, started_at=created_at) if run else None,
    )


def _word(fields: dict[str, Any], name: str) -> str | None:
    """An optional field as text. A number counts, and a blank is no value."""
    value = fields.get(name)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value).removesuffix(".0")
    if value is None:
        return None
    return (
        inputs.text(
            value, f'"{name.replace("createdat", "created_at")}"', inputs.MAX_NAME, may_be_blank=True
        ).strip()
        or None
    )


FORMAT = Format("jsonl", "JSON Lines with a text field", _recognises, _read)
