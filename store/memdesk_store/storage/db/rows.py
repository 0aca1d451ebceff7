"""Typed rows over SQLAlchemy Core.

The models in `tables` describe the schema and give rows their types. The rows themselves are plain
namespaces, which cost a fraction of ORM objects and are never flushed behind an operation's back.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any, Generic, TypeVar, cast

import sqlalchemy as sa

from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.tables import Logged, Table

Row = TypeVar("Row", bound=Table)
_Item = TypeVar("_Item")

BATCH = 500
_LENGTHS = (1, 4, 16, 64, 200, BATCH)  # a list is padded to one of these, so that few statements serve all


@cache
def table_of(model: type[Table]) -> sa.Table:
    return Table.metadata.tables[str(model.__tablename__)]


def logged_models(base: type[Logged] = Logged) -> Iterator[type[Logged]]:
    for model in base.__subclasses__():
        if model.model_config.get("table"):
            yield model
        yield from logged_models(model)


def make_row(model: type[Row], values: dict[str, Any]) -> Row:
    """A row with these values, and None in every other column."""
    return cast(Row, SimpleNamespace(**_blank(model) | values))


def rows_of(model: type[Row], result: sa.CursorResult[Any]) -> Iterator[Row]:
    names = tuple(_blank(model))
    return (_row(names, values) for values in result)


def fetch(
    connection: sa.Connection, model: type[Row], query: Prepared, values: Mapping[str, Any]
) -> list[Row]:
    return [_row(query.names, found) for found in query.run(connection, values)]


class Among(Generic[Row]):
    """A prepared query for the rows with one of several values in a column, and any other conditions."""

    def __init__(self, model: type[Row], column: str, *also: Any, limit: int | None = None) -> None:
        self._model, table = model, table_of(model)
        self._column, self._query = table.c[column], sa.select(table).where(*also).limit(limit)
        self._by_length: dict[int, tuple[Prepared, list[str]]] = {}

    def __call__(self, connection: sa.Connection, values: Sequence[object], **others: object) -> list[Row]:
        """The values must be distinct."""
        found: list[Row] = []
        for start in range(0, len(values), BATCH):
            batch = values[start : start + BATCH]
            query, names = self._prepared(_LENGTHS[bisect_left(_LENGTHS, len(batch))])
            found += fetch(connection, self._model, query, dict(zip(names, cycle(batch)), **others))
        return found

    def _prepared(self, length: int) -> tuple[Prepared, list[str]]:
        if length not in self._by_length:
            names = [f"value{number}" for number in range(length)]
            among = [sa.bindparam(name, type_=self._column.type) for name in names]
            self._by_length[length] = Prepared(self._query.where(self._column.in_(among))), names
        return self._by_length[length]


def matching(connection: sa.Connection, model: type[Row], column: str, values: Sequence[object]) -> list[Row]:
    """The rows that have one of these distinct values in a column."""
    return cast("list[Row]", _among(model, column)(connection, values))


def insert(connection: sa.Connection, model: type[Row], row: Row) -> None:
    _insert(model).run(connection, vars(row))


def update(connection: sa.Connection, model: type[Table], row_id: object, values: Mapping[str, Any]) -> None:
    _update(model, tuple(values)).run(connection, {**values, "row_id": row_id})


def batches(items: Iterable[_Item], size: int = BATCH) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def _row(names: Sequence[str], values: Sequence[Any]) -> Any:
    row = SimpleNamespace()
    vars(row).update(zip(names, values, strict=True))
    return row


@cache
def _blank(model: type[Table]) -> dict[str, None]:
    return dict.fromkeys(table_of(model).columns.keys())


# Building a statement costs more than running it, so the common ones are built once.


@cache
def _among(model: type[Table], column: str) -> Among[Any]:
    return Among(model, column)


@cache
def _insert(model: type[Table]) -> Prepared:
    return Prepared(sa.insert(table_of(model)))


@cache
def _update(model: type[Table], columns: tuple[str, ...]) -> Prepared:
    table = table_of(model)
    return Prepared(sa.update(table).where(table.c.id == sa.bindparam("row_id")))
