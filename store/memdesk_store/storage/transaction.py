"""One operation's view of the store: rows, sealed records and, when writing, the log."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, cast, overload

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import ids
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import InputError, NotFoundError, StorageError
from memdesk_store.core.views import Actor, TokenRestrictions
from memdesk_store.storage.caches import Caches, RowKey, TransactionCache, WriteCache
from memdesk_store.storage.db import changes as changeable
from memdesk_store.storage.db import engine, rows
from memdesk_store.storage.db.changes import (
    ErasureChanges,
    MemoryRowChanges,
    NameChanges,
    RunChanges,
    SealedChanges,
    VersionChanges,
)
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import Row, table_of
from memdesk_store.storage.db.tables import (
    ActorRow,
    ErasureRow,
    EventRow,
    HoldRow,
    Listed,
    Logged,
    MemoryColumns,
    MemoryRow,
    MemoryUseRow,
    NameRow,
    OwnerRow,
    ReviewActionRow,
    RunColumns,
    RunRow,
    SealedColumns,
    SealedRow,
    TokenRow,
    VersionColumns,
    VersionRow,
)
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.interface import KeyStore
from memdesk_store.storage.log import events
from memdesk_store.storage.log.merkle import Frontier, leaf_hash
from memdesk_store.storage.record_fields import from_stored, to_stored
from memdesk_store.storage.records import MODELS, EventNote, NameContent, Record, RecordKind

_Logged = TypeVar("_Logged", bound=Logged)
_Listed = TypeVar("_Listed", bound=Listed)
_Record = TypeVar("_Record", bound=Record)
_Columns = ParamSpec("_Columns")
Condition = sa.ColumnExpressionArgument[bool] | bool

Detail = Mapping[str, object]
"""The public part of an event. It holds ids, numbers, times and fixed words, and never content."""

NO_SLOT = -1
"""For a record that arrived already erased, and so never had a key here."""


class EventLinks(TypedDict, total=False):
    """What an event is about."""

    run: str | None
    step: str | None
    memory: str | None
    version: int | None
    subject: str | None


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
        self.connection = connection
        self.keys = keys
        self.caches = caches  # shared by all of this process's transactions
        self.cache = TransactionCache()
        self.tenant = tenant
        self.now = now

    # Lookups

    def maybe(self, model: type[_Logged], row_id: str) -> _Logged | None:
        """Return the row with this id, or None."""
        if (model, row_id) not in self.cache.rows:
            self.having(model, "id", row_id)
        return cast("_Logged | None", self.cache.rows.get((model, row_id)))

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
        return self._tracked(model, rows.matching(self.connection, model, column, [value]))

    def having_any(self, model: type[Row], column: str, values: Iterable[object]) -> list[Row]:
        """Return the rows, of any tenant, that have one of these values in a column. None matches nothing."""
        if column == "id" and issubclass(model, Logged):  # those that were read already are not read again
            row_ids, known = sorted({str(value) for value in values if value is not None}), self.cache.rows
            self.preload(model, row_ids)
            return [cast("Row", known[model, i]) for i in row_ids if (model, i) in known]
        return self._tracked(model, self._fetch(model, column, values))

    def where(
        self, model: type[Row], *conditions: Condition, order: Iterable[Any] = (), limit: int | None = None
    ) -> list[Row]:
        """Return the rows that meet all the conditions, which must include the tenant if it matters."""
        statement = _select(model, conditions, order).limit(limit)
        return self._tracked(model, list(rows.rows_of(model, self.connection.execute(statement))))

    def preload(self, model: type[Logged], row_ids: Iterable[str | None]) -> None:
        """Read these rows in one query, so that getting each costs none."""
        unread = (i for i in row_ids if i and (model, i) not in self.cache.rows)
        self._tracked(model, self._fetch(model, "id", unread))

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
        return self._fetch(model, "id", row_ids)

    def query(self, model: type[MemoryRow], prepared: Prepared, **values: object) -> list[MemoryColumns]:
        """Run a prepared query, for hot paths where building a statement would cost more than running it."""
        return [*rows.fetch(self.connection, model, prepared, values)]

    def count(self, model: type[Row], *conditions: Condition) -> int:
        """Return how many rows meet all the conditions."""
        statement = _select(model, conditions, ()).with_only_columns(
            sa.func.count(), maintain_column_froms=True
        )
        return int(self.connection.scalar(statement) or 0)

    def position(self) -> int:
        """Return the number of the newest event in this snapshot."""
        return int(_NEWEST_EVENT.run(self.connection, {})[0][0] or 0)

    def adopt(self, earlier: "ReadTransaction") -> None:
        """Start from the rows that a finished transaction read at the same position of the log."""
        self.cache.rows = earlier.cache.rows | self.cache.rows

    def forget(self) -> None:
        """Drop what has been read, so that a long scan does not hold the whole store."""
        self.cache.rows.clear()
        self.cache.records.clear()
        self.cache.hashes.clear()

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
        key = repr((self.tenant, parts))
        if key not in self.cache.hashes:
            self.cache.hashes[key] = sealing.lookup_hash(self.keys, self.tenant, *parts)
        return self.cache.hashes[key]

    def lookup_for(self, subject: str | None, *parts: object) -> str:
        """Return a keyed hash that nobody can compute once this subject's key has been destroyed."""
        owner = self.get(OwnerRow, subject) if subject else None
        if not (owner and owner.keys_hashes):
            return self.lookup(*parts)
        if owner.id not in self.cache.hashes:
            self.cache.hashes[owner.id] = sealing.lookup_hash(self.keys, "owner", self.keys.key(owner.slot))
        return self.lookup(*parts, self.cache.hashes[owner.id])

    def actor_id(self, actor: Actor) -> str:
        """Return the id that an actor has, or would have, in the table of actors."""
        return self.lookup("actor", actor.kind, actor.name)

    def actor(self, actor_id: str) -> Actor:
        """Return the actor that has this id."""
        return Actor(self.get(ActorRow, actor_id).kind, self.require(NameContent, actor_id).name)

    def _fetch(self, model: type[Row], column: str, values: Iterable[object]) -> list[Row]:
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        found = rows.matching(self.connection, model, column, distinct)
        if model is SealedRow:  # so that a key database is asked once for all their keys
            records = (record for record in cast("list[SealedRow]", found) if not record.erased)
            self.keys.preload(slot for record in records for slot in (record.slot, record.owner_slot))
        return found

    def _tracked(self, model: type[Row], found: list[Row]) -> list[Row]:
        if not issubclass(model, Logged):
            return found
        known = self.cache.rows
        return cast("list[Row]", [known.setdefault((model, r.id), r) for r in cast("list[Logged]", found)])


class WriteTransaction(ReadTransaction):
    """A transaction under the write lock.

    Write rows and records, then call `log`: its event pins everything written since the last one. A
    transaction that ends with rows which no event pins is rolled back.
    """

    def __init__(self, reading: ReadTransaction, acting: Actor, frontier: Frontier, checkpoint: str) -> None:
        super().__init__(reading.connection, reading.keys, reading.caches, reading.tenant, reading.now)
        self.acting = acting
        self.frontier = frontier
        self.restrictions = TokenRestrictions()
        self.confined_to: str | None = None  # the run, where an agent's credential is acting in one
        self.unlogged: dict[
            RowKey, Logged | None
        ] = {}  # with each row as it was before, or None if it is new
        self.opt_outs: dict[str, str] = {}  # each name whose "do not remember" it changed, with the tenant
        self._digests: dict[RowKey, str] = {}  # as this transaction last logged them
        # Taken, not shared: if this transaction fails, it may have changed the rows in it.
        left, self.caches.last_write = self.caches.last_write, None
        if left and left.checkpoint == checkpoint:
            self.cache = left.cache

    def keep_cache(self, checkpoint: str) -> None:
        """After the commit that signed `checkpoint`, leave the next write what most writes look up."""
        self.caches.last_write = WriteCache.after(checkpoint, self.cache)

    @property
    def seq(self) -> int:
        """The number that the next event will get."""
        return self.frontier.size

    def written(self) -> Iterable[RowKey]:
        """Return the table and id of each row that this transaction has logged."""
        return self._digests.keys()

    @contextmanager
    def acting_as(self, actor: Actor) -> Iterator[None]:
        """Name another actor, such as a policy's rule, in the events that are logged meanwhile."""
        own, self.acting = self.acting, actor
        try:
            yield
        finally:
            self.acting = own

    def insert(
        self, model: Callable[_Columns, _Logged], /, *_: _Columns.args, **columns: _Columns.kwargs
    ) -> _Logged:
        """Add a row to a table, with the columns that the table's constructor takes."""
        table = cast("type[_Logged]", model)
        columns["updated_seq"] = self.seq
        if issubclass(table, Listed):
            columns.update(tenant=self.tenant, created_seq=self.seq)
        if table in _SALTED:
            columns["salt"] = events.new_salt()
        row = rows.make_row(table, columns)
        rows.insert(self.connection, row)
        self.cache.rows[table, row.id], self.unlogged[table, row.id] = row, None
        return row

    @overload
    def update(self, row: MemoryRow, /, **changes: Unpack[MemoryRowChanges]) -> None: ...
    @overload
    def update(self, row: VersionRow, /, **changes: Unpack[VersionChanges]) -> None: ...
    @overload
    def update(self, row: RunRow, /, **changes: Unpack[RunChanges]) -> None: ...
    @overload
    def update(self, row: NameRow, /, **changes: Unpack[NameChanges]) -> None: ...
    @overload
    def update(self, row: SealedRow, /, **changes: Unpack[SealedChanges]) -> None: ...
    @overload
    def update(self, row: ErasureRow, /, **changes: Unpack[ErasureChanges]) -> None: ...
    @overload
    def update(self, row: MemoryUseRow, /, *, version: str) -> None: ...
    @overload
    def update(self, row: ReviewActionRow, /, *, undone: bool) -> None: ...
    @overload
    def update(self, row: HoldRow, /, *, released: bool = ..., target: str = ...) -> None: ...
    @overload
    def update(self, row: OwnerRow, /, *, merged_into: str) -> None: ...
    @overload
    def update(self, row: TokenRow, /, *, revoked: bool) -> None: ...
    def update(self, row: Logged, /, **changes: Any) -> None:
        """Change a row, in the database and in place. A wrong column raises TypeError, and writes nothing."""
        model = rows.model_of(row)
        changeable.check(model, changes)
        tracked = self.get(model, row.id)  # another object only if the transaction has forgotten `row`
        if (model, row.id) not in self.unlogged:
            self.unlogged[model, row.id] = copy(tracked)
        changes["updated_seq"] = self.seq
        rows.update(self.connection, model, row.id, changes)
        vars(tracked).update(changes)
        vars(row).update(changes)
        if model is SealedRow:  # an erasure, so forget the names that were looked up too
            self.cache.records.pop(row.id, None)
            self.cache.hashes.clear()

    def seal(self, record_id: str, record: Record | None, owner: str) -> None:
        """Store a record under a row's id, guarded by the key of an owner. None stores it as erased."""
        if record is None:
            self.insert(
                SealedRow,
                id=record_id,
                tenant=self.tenant,
                slot=NO_SLOT,
                owner_slot=NO_SLOT,
                wrap=None,
                body=None,
                erased=True,
            )
        else:
            self._insert_sealed(record_id, record, self.get(OwnerRow, owner).slot)

    def attach(self, record_id: str, name: str, record: Record) -> str:
        """Seal something that is derived from a record, to be erased with it, and return its id."""
        attachment = ids.attachment_id(record_id, name)
        self._insert_sealed(
            attachment, record, self.get(SealedRow, record_id).owner_slot, attached_to=record_id
        )
        return attachment

    def reseal(self, record_id: str, record: Record) -> None:
        """Replace a record, under a new key. The caller must destroy the old key."""
        sealed = self.get(SealedRow, record_id)
        slot, _, wrap, body = self._envelope(record_id, record, sealed.owner_slot)
        self.update(sealed, slot=slot, wrap=wrap, body=body, erased=False)

    def project_owner(self, project: str | None = None) -> str:
        """Return the id of the owner of a project's records that are about nobody, adding it if it is new."""
        owner = self.lookup("owner", project)
        if self.maybe(OwnerRow, owner) is None:
            self.insert(OwnerRow, id=owner, slot=self.keys.fresh().number)
        return owner

    def enrol(self, actor: Actor) -> str:
        """Return an actor's id, adding the actor if it is new."""
        actor_id = self.actor_id(actor)
        if self.maybe(ActorRow, actor_id) is None:
            self.insert(ActorRow, id=actor_id, kind=actor.kind)
            self.seal(actor_id, NameContent(actor.name), self.project_owner())
        return actor_id

    def log(
        self,
        action: events.Action,
        *,
        note: EventNote | None = None,
        owner: str | None = None,
        detail: Detail | None = None,
        review_action: str | None = None,
        idempotency_key: str | None = None,
        **links: Unpack[EventLinks],
    ) -> int:
        """Append the event for everything written since the last one, and return its number.

        `detail` is public. `note` is sealed for `owner`, and so is erased with that subject. An event never
        changes, so the `idempotency_key` of a request is stored in the row of its note.
        """
        seq, actor = self.seq, self.enrol(self.acting)
        if note and note != _NO_NOTE:
            owner_slot = self.get(OwnerRow, owner or self.project_owner()).slot
            noted_key, idempotency_key = (idempotency_key, None) if note.request else (None, idempotency_key)
            self._insert_sealed(ids.note_id(seq), note, owner_slot, idempotency_key=noted_key)
        changes: dict[str, dict[str, tuple[str | None, str]]] = {}
        for (model, row_id), old in self.unlogged.items():
            before = (self._digests.get((model, row_id)) or events.row_digest(old)) if old else None
            after = self._digests[model, row_id] = events.row_digest(self.get(model, row_id))
            changes.setdefault(table_of(model).name, {})[row_id] = before, after
            was_opted_out = getattr(old, "do_not_remember", False)
            if model is NameRow and self.get(NameRow, row_id).do_not_remember != was_opted_out:
                self.opt_outs[row_id] = self.tenant
        self.unlogged.clear()
        header = {"seq": seq, "format": events.FORMAT, "tenant": self.tenant, "at": self.now}
        body = {
            "review_action": review_action,
            "idempotency_key": idempotency_key,
            "detail": canonical(detail).decode() if detail else None,
            "changes": canonical(changes).decode(),
        }
        event = rows.make_row(EventRow, {**header, "action": action, "actor": actor, **links, **body})
        event.nodes = b"".join(
            self.frontier.append(leaf_hash(events.leaf_of(event, {"detail": detail, "changes": changes})))
        )
        rows.insert(self.connection, event)
        return seq

    def _insert_sealed(
        self,
        record_id: str,
        record: Record,
        owner_slot: int,
        *,
        attached_to: str | None = None,
        idempotency_key: str | None = None,
    ) -> None:
        slot, _, wrap, body = self._envelope(record_id, record, owner_slot)
        self.insert(
            SealedRow,
            id=record_id,
            tenant=self.tenant,
            slot=slot,
            owner_slot=owner_slot,
            wrap=wrap,
            body=body,
            erased=False,
            attached_to=attached_to,
            idempotency_key=idempotency_key,
            salt=events.new_salt() if idempotency_key else None,
        )
        self.cache.records[record_id] = record

    def _envelope(self, record_id: str, record: Record, owner_slot: int) -> sealing.Envelope:
        if type(record) is not (model := MODELS[RecordKind.of(record_id)]):
            raise TypeError(f"Record {record_id} must be a {model.__name__}, not a {type(record).__name__}.")
        return sealing.seal(self.keys, record_id, to_stored(record), owner_slot)


_NO_NOTE = EventNote()
_SALTED = (RunRow, MemoryRow, VersionRow)
_NEWEST_EVENT = Prepared(sa.select(sa.func.max(table_of(EventRow).c.seq)))


def _as(model: type[_Record], record: Record | None) -> _Record | None:
    if record is None or isinstance(record, model):
        return record
    raise TypeError(f"A {type(record).__name__} was read as a {model.__name__}.")


def _select(model: type[Row], conditions: Iterable[Condition], order: Iterable[Any]) -> sa.Select[Any]:
    # SQLModel types `Model.column == value` as bool, though it is an SQL expression.
    return sa.select(table_of(model)).where(*cast(Any, conditions)).order_by(*order)
