"""What the index of mentions knows of some records: their folded texts, and the files that they came from."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from memdesk_store.storage.db.tables import SealedColumns
from memdesk_store.storage.record_fields import texts_in
from memdesk_store.storage.records import Origin, Record, source_of
from memdesk_store.text.mention_filter import MentionFilter


class Entry(NamedTuple):
    """One record's part of a summary."""

    slots: tuple[int, int]  # of the keys that guarded this content when it was read
    lines: list[bytes]  # one for each text
    source: Origin | None  # if it is on this disk

    @classmethod
    def of(cls, record: SealedColumns, content: Record, fold: Callable[[str], bytes]) -> "Entry":
        source = source_of(content)
        file = replace(source, line=None) if source and source.on_disk else None
        return cls((record.slot, record.owner_slot), list(map(fold, texts_in(content))), file)


Entries = Mapping[str, Entry | None]
"""By record. None is for one that the summary says nothing of, so that every search must read it."""


class Summary:
    """Two lines of JSON, then each distinct folded text. The second line is parsed only after a find."""

    def __init__(self, packed: bytes) -> None:
        head, self._records, *self._lines = packed.split(b"\n")
        left_out, sources = json.loads(head)
        self.left_out: list[str] = left_out
        self.sources = [Origin(**source) for source in sources]

    @staticmethod
    def pack(entries: Entries) -> bytes:
        lines: dict[bytes, int] = {}
        sources: dict[Origin, int] = {}
        records = {
            record: (
                entry.slots,
                [lines.setdefault(line, len(lines)) for line in entry.lines],
                sources.setdefault(entry.source, len(sources)) if entry.source else None,
            )
            for record, entry in entries.items()
            if entry
        }
        head = [record for record in entries if record not in records], list(map(vars, sources))
        return b"\n".join([json.dumps(head).encode(), json.dumps(records).encode(), *lines])

    def entries(self) -> dict[str, Entry | None]:
        """Return what `pack` was given."""
        return dict.fromkeys(self.left_out) | {
            record: Entry(
                (slot, owner_slot),
                [self._lines[line] for line in lines],
                None if source is None else self.sources[source],
            )
            for record, ((slot, owner_slot), lines, source) in self._numbered.items()
        }

    def may_mention(self, sought: MentionFilter) -> Iterator[str]:
        """Yield every record that has what is sought, and perhaps a few others."""
        yield from self.left_out
        if passed := set(sought.among(self._lines)):
            yield from (key for key, (_, lines, _) in self._numbered.items() if not passed.isdisjoint(lines))

    @cached_property
    def by_source(self) -> dict[Origin, list[str]]:
        """The records that came from each of `sources`."""
        found: list[list[str]] = [[] for _ in self.sources]
        for record, (_, _, source) in self._numbered.items():
            if source is not None:
                found[source].append(record)
        return dict(zip(self.sources, found, strict=True))

    @cached_property
    def _numbered(self) -> dict[str, tuple[tuple[int, int], list[int], int | None]]:
        """The entries, with numbers in the place of their lines and sources."""
        return dict(json.loads(self._records))
