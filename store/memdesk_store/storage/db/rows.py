"""Typed rows over SQLAlchemy Core.

The models in `tables` describe the schema and give rows their types. The rows themselves are plain
namespaces, which cost a fraction of ORM objects and are never flushed behind an operation's back.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, TypeVar, cast

import sqlalchemy as sa

from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.tables import Logged, Table

Row = TypeVar("Row", bound=Table)
_Item = TypeVar("_Item")

BATCH = 500
_LENGTHS = (1, 4, 16, 64, 200, BATCH)  # a list is padded to one of these, so that few statements serve all


@cache
def table_of(model: type[Table]) -> sa.Table:
    """Return the SQLAlchemy table that a model describes."""
    return Table.metadata.tables[str(model.__tablename__)]


def logged_models(base: type[Logged] = Logged) -> Iterator[type[Logged]]:
    """Yield the model of every table whose rows the log pins."""
    for model in base.__subclasses__():
        if model.model_config.get("table"):
            yield model
        yield from logged_models(model)


def make_row(model: type[Row], values: Mapping[str, Any]) -> Row:
    """Return a row with these values and the model's defaults. A wrong or missing column raises TypeError."""
    row = _row_type(model)()
    columns = vars(row)
    columns.update(_defaults(model), **values)
    if columns.keys() != _columns(model).keys():
        wrong = min(columns.keys() ^ _columns(model).keys())
        raise TypeError(
            f"A {model.__name__} {'has no' if wrong in values else 'needs the'} column {wrong!r}."
        )
    return cast(Row, row)


def model_of(row: Row) -> type[Row]:
    """Return the model of the table that a row is from."""
    return cast("type[Row]", cast(_Row, row).model)


def rows_of(model: type[Row], result: Iterable[Sequence[Any]]) -> Iterator[Row]:
    """Yield the rows of a result that has all the columns of the model's table, in order."""
    row_type, names = _row_type(model), _columns(model)
    for values in result:
        row = row_type()
        vars(row).update(zip(names, values, strict=True))
        yield cast(Row, row)


def fetch(
    connection: sa.Connection, model: type[Row], query: Prepared, values: Mapping[str, Any]
) -> list[Row]:
    """Run a prepared query that selects all the columns of the model's table."""
    return list(rows_of(model, query.run(connection, values)))


class Among(Generic[Row]):
    """A prepared query for the rows with one of several values in a column, and any other conditions."""

    def __init__(self, model: type[Row], column: str, *also: Any, limit: int | None = None) -> None:
        self._model, table = model, table_of(model)
        self._column, self._query = table.c[column], sa.select(table).where(*also).limit(limit)
        self._by_length: dict[int, tuple[Prepared, list[str]]] = {}

    def __call__(self, connection: sa.Connection, values: Sequence[object], **others: object) -> list[Row]:
        """Return the matching rows. The values must be distinct; `others` are the conditions' parameters."""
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
    """Return the rows that have one of these distinct values in a column."""
    return cast("list[Row]", _among(model, column)(connection, values))


def insert(connection: sa.Connection, row: Table) -> None:
    """Add a row that `make_row` made to its table."""
    insert_all(connection, model_of(row), [row])


def insert_all(connection: sa.Connection, model: type[Table], rows: Iterable[Table]) -> None:
    """Add rows that `make_row` made to one table."""
    if values := list(map(vars, rows)):
        _insert(model).run_each(connection, values)


def update(connection: sa.Connection, model: type[Table], row_id: object, values: Mapping[str, Any]) -> None:
    """Set some columns of the row that has this id."""
    _update(model, tuple(values)).run(connection, {**values, "row_id": row_id})


def batches(items: Iterable[_Item], size: int = BATCH) -> Iterator[list[_Item]]:
    """Yield the items in lists of at most `size`."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class _Row(SimpleNamespace):
    model: ClassVar[type[Table]]


@cache
def _row_type(model: type[Table]) -> type[_Row]:
    return type(model.__name__, (_Row,), {"model": model})


@cache
def _columns(model: type[Table]) -> dict[str, None]:
    """The names in order, as a dictionary for quick comparison."""
    return dict.fromkeys(table_of(model).columns.keys())


@cache
def _defaults(model: type[Table]) -> dict[str, Any]:
    return {name: field.default for name, field in model.model_fields.items() if not field.is_required()}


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
