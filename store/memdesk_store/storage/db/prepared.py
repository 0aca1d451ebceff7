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

    def bound(self, values: Mapping[str, Any]) -> list[Any]:
        given = {**self.constants, **values} if self.constants else values
        return _converted(list(map(given.__getitem__, self.parameters)), self.going_in)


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
        compiled = self._compiled or self._compile(connection.dialect, values)
        found = driver_of(connection).execute(compiled.sql, compiled.bound(values)).fetchall()
        return [_converted(list(row), compiled.coming_out) for row in found] if compiled.coming_out else found

    def run_each(self, connection: sa.Connection, each: Sequence[Mapping[str, Any]]) -> None:
        """Run a statement that returns nothing once for each set of parameters, in one call of the driver."""
        if connection.dialect.name != "sqlite":
            connection.execute(self._statement, each)
        else:
            compiled = self._compiled or self._compile(connection.dialect, each[0])
            driver_of(connection).executemany(compiled.sql, map(compiled.bound, each))

    def _compile(self, dialect: sa.Dialect, given: Iterable[str]) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(given))
        names = list(compiled.positiontup or ())
        going_in = (_going_in(compiled.binds[name].type, dialect) for name in names)
        coming_out = (
            column.type.dialect_impl(dialect).result_processor(dialect, None) for column in self._columns
        )
        self._compiled = _Compiled(
            str(compiled),
            names,
            {name: compiled.binds[name].value for name in names if not compiled.binds[name].required},
            [(index, convert) for index, convert in enumerate(going_in) if convert],
            [(index, convert) for index, convert in enumerate(coming_out) if convert],
        )
        return self._compiled


def driver_of(connection: sa.Connection) -> sqlite3.Connection:
    """Return the driver's own connection, on SQLite."""
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


def _going_in(kind: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> Callable[[Any], Any] | None:
    """The driver takes bytes and booleans as they are."""
    is_native = isinstance(kind, sa.LargeBinary | sa.Boolean)
    return None if is_native else kind.dialect_impl(dialect).bind_processor(dialect)


def _converted(values: list[Any], conversions: _Conversions) -> list[Any]:
    for index, convert in conversions:
        if values[index] is not None:
            values[index] = convert(values[index])
    return values
