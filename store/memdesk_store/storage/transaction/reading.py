"""Reading rows and sealed records from one snapshot."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack, cast, overload

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import ids
from memdesk_store.core.errors import InputError, NotFoundError, StorageError
from memdesk_store.core.views import Actor
from memdesk_store.storage.caches import Caches, TransactionCache
from memdesk_store.storage.db import engine, rows
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import Row, table_of
from memdesk_store.storage.db.tables import (
    ActorRow,
    EventRow,
    Listed,
    Logged,
    MemoryColumns,
    MemoryRow,
    OwnerRow,
    RunColumns,
    RunRow,
    SealedColumns,
    SealedRow,
    Table,
    VersionColumns,
    VersionRow,
)
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.interface import KeyStore
from memdesk_store.storage.record_fields import from_stored
from memdesk_store.storage.records import MODELS, NameContent, Record, RecordKind

if TYPE_CHECKING:
    from memdesk_store.text.flags.analysis import Analysis

_Logged = TypeVar("_Logged", bound=Logged)
_Listed = TypeVar("_Listed", bound=Listed)
_Record = TypeVar("_Record", bound=Record)
Condition = sa.ColumnExpressionArgument[bool] | bool

NO_SLOT = -1
"""For a record that arrived already erased, and so never had a key here."""


class _Scan(TypedDict, total=False):
    order: Iterable[Any]
    limit: int | None


class ReadTransaction:
    """A consistent snapshot of one tenant.

    A lookup (`get`, `find`, `having`, `where`) tracks its rows: each is read once, and everyone who holds it
    sees an update. A scan (`stream`, `peek`, `query`) tracks nothing, so that it can read a whole store in
    little memory, and gives rows of a type that cannot be updated.
    """

    def __init__(
        self, connection: sa.Connection, keys: KeyStore, caches: Caches, tenant: str, now: datetime
    ) -> None:
        self._connection = connection
        self.keys = keys
        self.caches = caches  # shared by all of this process's transactions
        self.cache = TransactionCache()
        self.tenant = tenant
        self.now = now
        self.analyses: dict[str, Analysis] = {}  # by text, those that are still to be screened or indexed
        # The scopes in which it has looked for similar texts, each with whether that left no memory out.
        self.compared_in: dict[str, bool] = {}
        self._position: int | None = None

    @property
    def connection(self) -> sa.Connection:
        """The connection, for a query of any tables."""
        return self._connection

    def connection_for(self, model: type[Table]) -> sa.Connection:
        """Return the connection, for a query of this one table."""
        return self._connection

    # Lookups

    def maybe(self, model: type[_Logged], row_id: str) -> _Logged | None:
        """Return the row with this id, or None."""
        known = self.cache.rows[model]
        if row_id not in known:
            self._tracked(model, rows.matching(self._connection, model, "id", [row_id]))
        return cast("_Logged | None", known.get(row_id))

    def get(self, model: type[_Logged], row_id: str) -> _Logged:
        """Return a row that another row refers to. Raises StorageError if it is missing: that is damage."""
        row = self.maybe(model, row_id)
        if row is None:
            raise StorageError(f"Row {row_id} is missing from {model.__tablename__}. Run `memdesk verify`.")
        return row

    def find(self, model: type[_Listed], prefix: object, noun: str) -> _Listed:
        """Return the tenant's one row whose id begins with what a caller typed. Errors call it a `noun`."""
        matches = self.starting_with(model, prefix, noun)
        if not matches:
            raise NotFoundError(f"No {noun} has the id {prefix!r}.")
        if len(matches) > 1:
            examples = " and ".join(row.id for row in matches)
            raise InputError(f"More than one {noun} has an id that begins {prefix!r}, such as {examples}.")
        return matches[0]

    def starting_with(self, model: type[_Listed], prefix: object, noun: str) -> list[_Listed]:
        """Return at most two of the tenant's rows whose ids begin with what a caller typed."""
        if not isinstance(prefix, str):
            raise InputError(f"The {noun} id must be text, not {type(prefix).__name__}.")
        first = prefix.strip().lower()
        if not (first.isascii() and first.isalnum()):
            return []
        if len(first) == ids.LENGTH:
            return [row] if (row := self.maybe(model, first)) and row.tenant == self.tenant else []
        span = col(model.id).between(first, first.ljust(ids.LENGTH, ids.ALPHABET[-1]))
        return self.where(model, span, self.in_tenant(model, by_index=False), order=[model.id], limit=2)

    def having(self, model: type[Row], column: str, value: object) -> list[Row]:
        """Return the rows, of any tenant, that have this value in a column."""
        return self._tracked(model, rows.matching(self.connection_for(model), model, column, [value]))

    def having_any(self, model: type[Row], column: str, values: Iterable[object]) -> list[Row]:
        """Return the rows, of any tenant, that have one of these values in a column. None matches nothing."""
        if column == "id" and issubclass(model, Logged):  # those that were read already are not read again
            row_ids = sorted({str(value) for value in values if value is not None})
            self.preload(model, row_ids)
            return cast("list[Row]", list(filter(None, map(self.cache.rows[model].get, row_ids))))
        return self._tracked(model, self._fetch(self.connection_for(model), model, column, values))

    def where(
        self, model: type[Row], *conditions: Condition, order: Iterable[Any] = (), limit: int | None = None
    ) -> list[Row]:
        """Return the rows that meet all the conditions, which must include the tenant if it matters."""
        statement = _select(model, conditions, order).limit(limit)
        return self._tracked(model, list(rows.rows_of(model, self.connection.execute(statement))))

    def preload(self, model: type[Logged], row_ids: Iterable[str | None]) -> None:
        """Read these rows in one query, so that getting each costs none."""
        if unread := [i for i in row_ids if i and i not in self.cache.rows[model]]:
            self._tracked(model, self._fetch(self._connection, model, "id", unread))

    def in_tenant(self, model: type[Listed], *, by_index: bool) -> sa.ColumnElement[bool]:
        """Return the condition that a row is this tenant's.

        SQLite assumes that a tenant has few rows, and prefers an index on it to a better one. Without
        `by_index`, the condition is written so that no index can serve it.
        """
        return (col(model.tenant) if by_index else col(model.tenant).concat("")) == self.tenant

    # Scans

    @overload
    def stream(
        self, model: type[MemoryRow], *conditions: Condition, **how: Unpack[_Scan]
    ) -> Iterator[MemoryColumns]: ...
    @overload
    def stream(
        self, model: type[RunRow], *conditions: Condition, **how: Unpack[_Scan]
    ) -> Iterator[RunColumns]: ...
    @overload
    def stream(
        self, model: type[SealedRow], *conditions: Condition, **how: Unpack[_Scan]
    ) -> Iterator[SealedColumns]: ...
    @overload
    def stream(self, model: type[Row], *conditions: Condition, **how: Unpack[_Scan]) -> Iterator[Row]: ...
    def stream(self, model: Any, *conditions: Condition, **how: Unpack[_Scan]) -> Iterator[Any]:
        """Yield the rows that meet all the conditions, one at a time, in an `order` and up to a `limit`."""
        statement = _select(model, conditions, how.get("order", ())).limit(how.get("limit"))
        with engine.scan(self.connection, statement) as result:
            yield from rows.rows_of(model, result)

    @overload
    def peek(self, model: type[SealedRow], row_ids: Iterable[str]) -> list[SealedColumns]: ...
    @overload
    def peek(self, model: type[VersionRow], row_ids: Iterable[str]) -> list[VersionColumns]: ...
    def peek(self, model: Any, row_ids: Iterable[str]) -> list[Any]:
        """Return the rows that have these ids, without tracking them."""
        return self._fetch(self.connection_for(model), model, "id", row_ids)

    def query(self, model: type[MemoryRow], prepared: Prepared, **values: object) -> list[MemoryColumns]:
        """Run a prepared query of one table, where building a statement would cost more than running it."""
        return [*rows.fetch(self.connection_for(model), model, prepared, values)]

    def count(self, model: type[Row], *conditions: Condition) -> int:
        """Return how many rows meet all the conditions."""
        statement = _select(model, conditions, ()).with_only_columns(
            sa.func.count(), maintain_column_froms=True
        )
        return int(self.connection.scalar(statement) or 0)

    def position(self) -> int:
        """Return the number of the newest event in this snapshot."""
        if self._position is None:
            self._position = int(_NEWEST_EVENT.run(self.connection, {})[0][0] or 0)
        return self._position

    def adopt(self, earlier: "ReadTransaction") -> None:
        """Start from the rows that a finished transaction read at the same position of the log."""
        for table, read in earlier.cache.rows.items():
            self.cache.rows[table] = read | self.cache.rows[table]

    def start_from_last_write(self) -> None:
        """Start from what this process's last write knew, in order to prepare the next.

        A write that is under way may be changing those rows, so the next must check all that it is given.
        """
        if left := self.caches.last_write:
            is_latest = left.log.size > self.position()
            self.cache = left.cache.copy() if is_latest else TransactionCache(hashes=left.cache.hashes)

    def forget(self) -> None:
        """Drop what has been read, so that a long scan does not hold the whole store."""
        self.cache.rows.clear()
        self.cache.records.clear()
        self.cache.hashes.clear()
        self.cache.owners.clear()

    # Sealed records

    def read(self, model: type[_Record], record_id: str | None) -> _Record | None:
        """Return the record that is sealed under a row's id, or None if it was erased or there is no id."""
        if record_id is None:
            return None
        if record_id not in self.cache.records:
            sealed = self.get(SealedRow, record_id)
            self.cache.records[record_id] = None if sealed.erased else self.open(Record, sealed)
        return _as(model, self.cache.records[record_id])

    def require(self, model: type[_Record], record_id: str) -> _Record:
        """Return a record that no erasure can have taken, such as an actor's name."""
        record = self.read(model, record_id)
        if record is None:
            raise StorageError(f"Record {record_id} has lost its key. Run `memdesk verify`.")
        return record

    def is_readable(self, record_id: str) -> bool:
        """Return whether a record is neither erased nor without its keys."""
        return self.read(Record, record_id) is not None

    def open(self, model: type[_Record], sealed: SealedColumns) -> _Record | None:
        """Return what the keys can still get from a record, even one that is marked erased."""
        if sealed.wrap is None or sealed.body is None:
            return None
        envelope = sealing.Envelope(sealed.slot, sealed.owner_slot, sealed.wrap, sealed.body)
        stored = sealing.unseal(self.keys, sealed.id, envelope)
        return None if stored is None else _as(model, from_stored(MODELS[RecordKind.of(sealed.id)], stored))

    def has_keys(self, sealed: SealedColumns) -> bool:
        """Return whether both of a record's keys exist."""
        return sealed.slot != NO_SLOT and all(
            self.keys.key(slot) for slot in (sealed.slot, sealed.owner_slot)
        )

    # Names

    def lookup(self, *parts: object) -> str:
        """Return the keyed hash by which this tenant finds a row without the database seeing its name."""
        key, known = repr((self.tenant, parts)), self.cache.hashes.lookups
        return known.get(key) or known.setdefault(key, sealing.lookup_hash(self.keys, self.tenant, *parts))

    def lookup_for(self, subject: str | None, *parts: object) -> str:
        """Return a keyed hash that nobody can compute once this subject's key has been destroyed."""
        owner = self.get(OwnerRow, subject) if subject else None
        if not (owner and owner.keys_hashes):
            return self.lookup(*parts)
        if owner.id not in self.cache.owners:
            self.cache.owners[owner.id] = sealing.lookup_hash(self.keys, "owner", self.keys.key(owner.slot))
        return self.lookup(*parts, self.cache.owners[owner.id])

    def actor_id(self, actor: Actor) -> str:
        """Return the id that an actor has, or would have, in the table of actors."""
        return self.lookup("actor", actor.kind, actor.name)

    def actor(self, actor_id: str) -> Actor:
        """Return the actor that has this id."""
        return Actor(self.get(ActorRow, actor_id).kind, self.require(NameContent, actor_id).name)

    def _fetch(
        self, connection: sa.Connection, model: type[Row], column: str, values: Iterable[object]
    ) -> list[Row]:
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        found = rows.matching(connection, model, column, distinct)
        if model is SealedRow:  # so that a key database is asked once for all their keys
            records = (record for record in cast("list[SealedRow]", found) if not record.erased)
            self.keys.preload(slot for record in records for slot in (record.slot, record.owner_slot))
        return found

    def _tracked(self, model: type[Row], found: list[Row]) -> list[Row]:
        if not issubclass(model, Logged):
            return found
        known = self.cache.rows[model]
        return cast("list[Row]", [known.setdefault(row.id, row) for row in cast("list[Logged]", found)])


_NEWEST_EVENT = Prepared(sa.select(sa.func.max(table_of(EventRow).c.seq)))


def _as(model: type[_Record], record: Record | None) -> _Record | None:
    if record is None or isinstance(record, model):
        return record
    raise TypeError(f"A {type(record).__name__} was read as a {model.__name__}.")


def _select(model: type[Row], conditions: Iterable[Condition], order: Iterable[Any]) -> sa.Select[Any]:
    # SQLModel types `Model.column == value` as bool, though it is an SQL expression.
    return sa.select(table_of(model)).where(*cast(Any, conditions)).order_by(*order)
