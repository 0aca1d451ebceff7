"""Typed rows over SQLAlchemy Core.

The models in `tables` describe the schema and give rows their types. The rows themselves are plain
namespaces, which cost a fraction of ORM objects and are never flushed behind an operation's back.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from memdesk_store.db.tables import Logged, Table

Row = TypeVar("Row", bound=Table)
_Item = TypeVar("_Item")

BATCH = 500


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
    names = tuple(result.keys())
    for values in result:
        yield cast(Row, SimpleNamespace(**dict(zip(names, values, strict=True))))


def batches(items: Iterable[_Item], size: int = BATCH) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


@cache
def _blank(model: type[Table]) -> dict[str, None]:
    return dict.fromkeys(table_of(model).columns.keys())


# Building a statement costs more than running it, so the common ones are built once.


@cache
def select_matching(model: type[Table], column: str) -> sa.Select[Any]:
    table = table_of(model)
    return sa.select(table).where(table.c[column].in_(sa.bindparam("values", expanding=True)))


@cache
def select_one(model: type[Table], column: str) -> sa.Select[Any]:
    table = table_of(model)
    return sa.select(table).where(table.c[column] == sa.bindparam("value"))


@cache
def insert_into(model: type[Table]) -> sa.Insert:
    return sa.insert(table_of(model))


@cache
def update_one(model: type[Table]) -> sa.Update:
    table = table_of(model)
    return sa.update(table).where(table.c.id == sa.bindparam("row_id"))
