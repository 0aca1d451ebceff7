"""Statements that are compiled once.

On SQLite, SQLAlchemy's own execution costs several times what a small query does. There a prepared
statement runs on the driver's cursor, with the conversions that SQLAlchemy would have applied.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

_Conversions = list[tuple[int, Callable[[Any], Any]]]


class _Compiled(NamedTuple):
    sql: str
    parameters: Sequence[str]
    constants: Mapping[str, Any]
    going_in: _Conversions
    coming_out: _Conversions


class Prepared:
    """A statement that is run often. `names` are the columns that it selects."""

    def __init__(self, statement: sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._columns = list(statement.selected_columns) if isinstance(statement, sa.Select) else []
        self._compiled: _Compiled | None = None

    def run(self, connection: sa.Connection, values: Mapping[str, Any]) -> list[Sequence[Any]]:
        """Run it with these parameters, which must have the same names every time, and return its rows."""
        if connection.dialect.name != "sqlite":
            result = connection.execute(self._statement, values)
            return list(result) if self._columns else []
        compiled = self._compiled = self._compiled or self._compile(connection.dialect, values)
        given = {**compiled.constants, **values} if compiled.constants else values
        bound = _converted([given[name] for name in compiled.parameters], compiled.going_in)
        driver = cast(sqlite3.Connection, connection.connection.driver_connection)
        found = driver.execute(compiled.sql, bound).fetchall()
        return [_converted(list(row), compiled.coming_out) for row in found] if compiled.coming_out else found

    def _compile(self, dialect: sa.Dialect, given: Iterable[str]) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(given))
        names = list(compiled.positiontup or ())
        going_in = (compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in names)
        coming_out = (
            column.type.dialect_impl(dialect).result_processor(dialect, None) for column in self._columns
        )
        return _Compiled(
            str(compiled),
            names,
            {name: compiled.binds[name].value for name in names if not compiled.binds[name].required},
            [(index, convert) for index, convert in enumerate(going_in) if convert],
            [(index, convert) for index, convert in enumerate(coming_out) if convert],
        )


def _converted(values: list[Any], conversions: _Conversions) -> list[Any]:
    for index, convert in conversions:
        if values[index] is not None:
            values[index] = convert(values[index])
    return values
