"""New rows that a write keeps back, to insert many of them with one statement."""

from collections import defaultdict
from functools import cache

import sqlalchemy as sa

from memdesk_store.storage.db import rows
from memdesk_store.storage.db.tables import Table

MOST = 5_000


class Unsent:
    """The rows themselves are kept, so one that changes meanwhile is inserted as it then is."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection
        self._rows: defaultdict[type[Table], dict[object, Table]] = defaultdict(dict)
        self._count = 0

    def __contains__(self, model: type[Table]) -> bool:
        return model in self._rows

    def add(self, key: object, row: Table) -> None:
        """Keep a row back. `key` is its primary key."""
        model = rows.model_of(row)
        if self._count >= MOST or key in self._rows[model]:  # the database is the one to refuse a repeat
            self.send()
        self._rows[model][key] = row
        self._count += 1

    def has(self, key: object, row: Table) -> bool:
        """Return whether this very row is still kept back."""
        model = rows.model_of(row)
        return model in self._rows and self._rows[model].get(key) is row

    def send(self) -> None:
        """Insert all the rows, each table after those that it refers to."""
        waiting, self._rows, self._count = self._rows, defaultdict(dict), 0
        for model in sorted(waiting, key=_place):
            rows.insert_all(self._connection, model, waiting[model].values())


@cache
def _place(model: type[Table]) -> int:
    return Table.metadata.sorted_tables.index(rows.table_of(model))
