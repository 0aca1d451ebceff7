"""Which groups of memories have changed, asked of many groups in one cheap query."""

import json
from collections.abc import Iterable
from functools import cache

import sqlalchemy as sa

from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryRow


def newest_writes(connection: sa.Connection, column: str, values: Iterable[str]) -> dict[str, int]:
    """Return the last event that wrote a memory with each of these values in a column, for those with any."""
    found = _query(connection.dialect.name, column).run(connection, {"values": json.dumps(list(values))})
    return {value: seq for value, seq in found if seq is not None}


@cache
def _query(dialect: str, column: str) -> Prepared:
    """One step into the index for each value. Grouping by the column would walk all of a group."""
    memories, given = table_of(MemoryRow), sa.bindparam("values", type_=sa.Text)
    each = (
        sa.func.json_each(given)
        if dialect == "sqlite"
        else sa.func.json_array_elements_text(sa.cast(given, sa.JSON))
    )
    value = each.table_valued("value").c.value
    newest = sa.select(sa.func.max(memories.c.updated_seq)).where(memories.c[column] == value)
    return Prepared(sa.select(value, newest.scalar_subquery()))
