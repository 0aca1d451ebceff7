"""One operation's view of the store: rows, sealed content and, when writing, the log."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from typing import Any, TypeVar, cast

import sqlalchemy as sa
from sqlmodel import col

from memdesk_store.core import ids
from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import InputError, NotFoundError, StorageError
from memdesk_store.core.views import Actor, TokenRestrictions
from memdesk_store.storage.caches import Caches, Context
from memdesk_store.storage.db import engine, rows
from memdesk_store.storage.db.prepared import Prepared
from memdesk_store.storage.db.rows import Row, table_of
from memdesk_store.storage.db.tables import (
    ActorRow,
    EventRow,
    Listed,
    Logged,
    NameRow,
    OwnerRow,
    PolicyRow,
    RunRow,
    SealedRow,
)
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.interface import KeyStore
from memdesk_store.storage.keys.sealing import Content
from memdesk_store.storage.log import events
from memdesk_store.storage.log.merkle import Frontier, leaf_hash

_Logged = TypeVar("_Logged", bound=Logged)
_Value = TypeVar("_Value")
_Listed = TypeVar("_Listed", bound=Listed)
Condition = sa.ColumnExpressionArgument[bool] | bool

_CONTEXT = (ActorRow, NameRow, OwnerRow, RunRow)  # never a memory's text, which is always unsealed afresh
_MOST_HANDED_ON = 200

NO_SLOT = -1
"""For a record that arrived already erased, and so never had a key here."""


class ReadTransaction:
    """A consistent snapshot of one tenant. A row is read once and then shared."""

    def __init__(
        self, connection: sa.Connection, keys: KeyStore, caches: Caches, tenant: str, now: datetime
    ) -> None:
        self.connection = connection
        self.keys = keys
        self.caches = caches
        self.tenant = tenant
        self.now = now
        self._rows: dict[tuple[type[Logged], str], Logged] = {}
        self._opened: dict[str, Content | None] = {}
        self._hashes: dict[str, str] = {}
        self._remembered: dict[tuple[str, str], Any] = {}

    def maybe(self, model: type[_Logged], row_id: str) -> _Logged | None:
        if (model, row_id) not in self._rows:
            self.having(model, "id", row_id)
        return cast("_Logged | None", self._rows.get((model, row_id)))

    def get(self, model: type[_Logged], row_id: str) -> _Logged:
        """A row that another row refers to, and that must therefore exist."""
        row = self.maybe(model, row_id)
        if row is None:
            raise StorageError(f"Row {row_id} is missing from {model.__tablename__}. Run `memdesk verify`.")
        return row

    def find(self, model: type[_Listed], prefix: object, noun: str) -> _Listed:
        """The one row whose id begins with what a caller typed."""
        matches = self.starting_with(model, prefix, noun)
        if not matches:
            raise NotFoundError(f"No {noun} has the id {prefix!r}.")
        if len(matches) > 1:
            examples = " and ".join(row.id for row in matches)
            raise InputError(f"More than one {noun} has an id that begins {prefix!r}, such as {examples}.")
        return matches[0]

    def starting_with(self, model: type[_Listed], prefix: object, noun: str) -> list[_Listed]:
        if not isinstance(prefix, str):
            raise InputError(f"The {noun} id must be text, not {type(prefix).__name__}.")
        first = prefix.strip().lower()
        if not (first.isascii() and first.isalnum()):
            return []
        if len(first) == ids.LENGTH:
            return [row] if (row := self.maybe(model, first)) and row.tenant == self.tenant else []
        span = col(model.id).between(first, first.ljust(ids.LENGTH, ids.ALPHABET[-1]))
        return self.where(model, span, self.in_tenant(model, by_index=False), order=[model.id], limit=2)

    def in_tenant(self, model: type[Listed], *, by_index: bool) -> sa.ColumnElement[bool]:
        """SQLite takes a tenant for a few rows, and so would read it all rather than use a better index."""
        return (col(model.tenant) if by_index else col(model.tenant).concat("")) == self.tenant

    def having(self, model: type[Row], column: str, value: object) -> list[Row]:
        return self._shared(model, rows.matching(self.connection, model, column, [value]))

    def having_any(self, model: type[Row], column: str, values: Iterable[object]) -> list[Row]:
        if column == "id" and issubclass(model, Logged):  # those that were read already are not read again
            row_ids = sorted({str(value) for value in values if value is not None})
            self.preload(model, row_ids)
            return [cast("Row", self._rows[model, i]) for i in row_ids if (model, i) in self._rows]
        return self._shared(model, self.peek(model, column, values))

    def peek(self, model: type[Row], column: str, values: Iterable[object]) -> list[Row]:
        """Like `having_any`, but the rows are not kept or shared, so never update one."""
        distinct = list(dict.fromkeys(value for value in values if value is not None))
        found = rows.matching(self.connection, model, column, distinct)
        if model is SealedRow:  # so that a key database is asked once for all their keys
            records = (record for record in cast("list[SealedRow]", found) if not record.erased)
            self.keys.preload(slot for record in records for slot in (record.slot, record.owner_slot))
        return found

    def query(self, model: type[Row], prepared: Prepared, **values: object) -> list[Row]:
        """For hot paths, where building a statement would cost more than running it. Not shared either."""
        return rows.fetch(self.connection, model, prepared, values)

    def preload(self, model: type[Logged], row_ids: Iterable[str | None]) -> None:
        self._shared(
            model, self.peek(model, "id", (i for i in row_ids if i and (model, i) not in self._rows))
        )

    def where(
        self, model: type[Row], *conditions: Condition, order: Iterable[Any] = (), limit: int | None = None
    ) -> list[Row]:
        statement = _select(model, conditions, order).limit(limit)
        return self._shared(model, list(rows.rows_of(model, self.connection.execute(statement))))

    def stream(
        self, model: type[Row], *conditions: Condition, order: Iterable[Any] = (), limit: int | None = None
    ) -> Iterator[Row]:
        """Rows one at a time, for scans. They are not shared, so never update one."""
        with engine.scan(self.connection, _select(model, conditions, order).limit(limit)) as result:
            yield from rows.rows_of(model, result)

    def count(self, model: type[Row], *conditions: Condition) -> int:
        statement = _select(model, conditions, ()).with_only_columns(
            sa.func.count(), maintain_column_froms=True
        )
        return int(self.connection.scalar(statement) or 0)

    def remembered(self, name: str, work_out: Callable[[], _Value]) -> _Value:
        """Something that is worked out once in a transaction."""
        if (self.tenant, name) not in self._remembered:
            self._remembered[self.tenant, name] = work_out()
        return cast(_Value, self._remembered[self.tenant, name])

    def adopt(self, earlier: "ReadTransaction") -> None:
        """Start from what a finished transaction read, at the same position of the log."""
        self._rows = earlier._rows | self._rows

    def forget(self) -> None:
        """Drop what has been read, so that a long scan does not hold the whole store."""
        self._rows.clear()
        self._opened.clear()
        self._hashes.clear()

    def position(self) -> int:
        """The newest event in this snapshot."""
        return int(_NEWEST_EVENT.run(self.connection, {})[0][0] or 0)

    def unseal(self, record_id: str) -> Content | None:
        """The content sealed under a row's id, or None if it has been erased."""
        if record_id not in self._opened:
            record = self.get(SealedRow, record_id)
            self._opened[record_id] = None if record.erased else self.open(record)
        return self._opened[record_id]

    def open(self, record: SealedRow) -> Content | None:
        """What the keys can still get from a record, whatever its row says."""
        if record.wrap is None or record.body is None:
            return None
        envelope = sealing.Envelope(record.slot, record.owner_slot, record.wrap, record.body)
        return sealing.unseal(self.keys, record.id, envelope)

    def has_keys(self, record: SealedRow) -> bool:
        return record.slot != NO_SLOT and all(
            self.keys.key(slot) for slot in (record.slot, record.owner_slot)
        )

    def field(self, record_id: str | None, name: str) -> Any:
        return (self.unseal(record_id) or {}).get(name) if record_id else None

    def lookup(self, *parts: object) -> str:
        key = repr((self.tenant, parts))
        if key not in self._hashes:
            self._hashes[key] = sealing.lookup_hash(self.keys, self.tenant, *parts)
        return self._hashes[key]

    def actor_id(self, actor: Actor) -> str:
        return self.lookup("actor", actor.kind, actor.name)

    def actor(self, actor_id: str) -> Actor:
        return Actor(self.get(ActorRow, actor_id).kind, self.field(actor_id, "name"))

    def _shared(self, model: type[Row], found: list[Row]) -> list[Row]:
        if not issubclass(model, Logged):
            return found
        shared = [self._rows.setdefault((model, row.id), row) for row in cast("list[Logged]", found)]
        return cast("list[Row]", shared)


class WriteTransaction(ReadTransaction):
    """A transaction under the write lock. Rows that it writes are pinned by the next call of `log`."""

    def __init__(self, reading: ReadTransaction, acting: Actor, frontier: Frontier, head: str) -> None:
        super().__init__(reading.connection, reading.keys, reading.caches, reading.tenant, reading.now)
        self.acting = acting
        self.frontier = frontier
        self.restrictions = TokenRestrictions()
        self.confined_to: str | None = None  # the run, where an agent's credential is acting in one
        self.unlogged: dict[tuple[type[Logged], str], Logged | None] = {}  # with each row as it was before
        self._digests: dict[tuple[type[Logged], str], str] = {}  # as this transaction last logged them
        context, self.caches.context = self.caches.context, None  # if this fails, it may have changed them
        if context and context.head == head:
            _, self._rows, self._opened, self._hashes, self._remembered = context

    def keep_cache(self, head: str) -> None:
        """Leave the next write what most writes look up. It holds only if nobody else writes in between."""
        if len(self._rows) + len(self._hashes) < _MOST_HANDED_ON:
            rows = {key: row for key, row in self._rows.items() if key[0] in _CONTEXT}
            known = {row_id for _, row_id in rows} | {name for name in self._opened if name.startswith("p")}
            opened = {record: content for record, content in self._opened.items() if record in known}
            policies = {key: value for key, value in self._remembered.items() if key[1] == "policy"}
            self.caches.context = Context(head, rows, opened, self._hashes, policies)

    @property
    def seq(self) -> int:
        """The number that the next event will get."""
        return self.frontier.size

    @contextmanager
    def acting_as(self, actor: Actor) -> Iterator[None]:
        own, self.acting = self.acting, actor
        try:
            yield
        finally:
            self.acting = own

    def insert(self, model: type[_Logged], row_id: str, **values: Any) -> _Logged:
        if issubclass(model, Listed):
            values |= {"tenant": self.tenant, "created_seq": self.seq}
        if model is PolicyRow:
            self._remembered.clear()
        row = rows.make_row(model, values | {"id": row_id, "updated_seq": self.seq})
        rows.insert(self.connection, model, row)
        self._rows[model, row_id], self.unlogged[model, row_id] = row, None
        return row

    def update(self, model: type[_Logged], row_id: str, **values: Any) -> _Logged:
        row = self.get(model, row_id)
        if (model, row_id) not in self.unlogged:
            self.unlogged[model, row_id] = copy(row)
        values["updated_seq"] = self.seq
        rows.update(self.connection, model, row_id, values)
        vars(row).update(values)
        if model is SealedRow:  # an erasure, so forget the names that were looked up too
            self._opened.pop(row_id, None)
            self._hashes.clear()
        return row

    def seal(self, record_id: str, content: Content | None, owner: str, *, replacing: bool = False) -> None:
        """Store content under a row's id. Whoever replaces a record must destroy its old key."""
        if content is None:
            envelope = {"slot": NO_SLOT, "owner_slot": NO_SLOT}
        else:
            content = {name: value for name, value in content.items() if value is not None}
            envelope = sealing.seal(self.keys, record_id, content, self.get(OwnerRow, owner).slot)._asdict()
        write = self.update if replacing else self.insert
        write(SealedRow, record_id, tenant=self.tenant, erased=content is None, **envelope)
        self._opened[record_id] = content

    def attach(self, record_id: str, name: str, content: Content) -> str:
        """Seal something that was derived from a record. It is erased, or redacted away, with that record."""
        attachment = ids.attachment_id(record_id, name)
        envelope = sealing.seal(self.keys, attachment, content, self.get(SealedRow, record_id).owner_slot)
        self.insert(
            SealedRow,
            attachment,
            tenant=self.tenant,
            erased=False,
            attached_to=record_id,
            **envelope._asdict(),
        )
        return attachment

    def project_owner(self, project: str | None = None) -> str:
        """The owner of records that are about nobody."""
        owner = self.lookup("owner", project)
        if self.maybe(OwnerRow, owner) is None:
            self.insert(OwnerRow, owner, slot=self.keys.fresh().number)
        return owner

    def enrol(self, actor: Actor) -> str:
        actor_id = self.actor_id(actor)
        if self.maybe(ActorRow, actor_id) is None:
            self.insert(ActorRow, actor_id, kind=actor.kind)
            self.seal(actor_id, {"name": actor.name}, self.project_owner())
        return actor_id

    def log(
        self,
        action: events.Action,
        *,
        note: Content | None = None,
        owner: str | None = None,
        detail: Content | None = None,
        **about: str | int | None,
    ) -> int:
        """Append the event for everything written since the last one.

        `about` names the run, step, memory, version and subject. `detail` is public, so it holds no
        content; `note` is sealed for `owner`.
        """
        seq, actor = self.seq, self.enrol(self.acting)
        if note and any(value is not None for value in note.values()):
            self.seal(ids.note_id(seq), note, owner or self.project_owner())
        changes: dict[str, dict[str, tuple[str | None, str]]] = {}
        for (model, row_id), old in self.unlogged.items():
            before = (self._digests.get((model, row_id)) or events.row_digest(old)) if old else None
            after = self._digests[model, row_id] = events.row_digest(self.get(model, row_id))
            changes.setdefault(table_of(model).name, {})[row_id] = before, after
        self.unlogged.clear()
        header = {"seq": seq, "format": events.FORMAT, "tenant": self.tenant, "at": self.now}
        body = {
            "detail": canonical(detail).decode() if detail else None,
            "changes": canonical(changes).decode(),
        }
        event = rows.make_row(EventRow, header | {"action": action, "actor": actor} | about | body)
        event.nodes = b"".join(
            self.frontier.append(leaf_hash(events.leaf_of(event, {"detail": detail, "changes": changes})))
        )
        rows.insert(self.connection, EventRow, event)
        return seq


_NEWEST_EVENT = Prepared(sa.select(sa.func.max(table_of(EventRow).c.seq)))


def _select(model: type[Row], conditions: Iterable[Condition], order: Iterable[Any]) -> sa.Select[Any]:
    # SQLModel types `Model.column == value` as bool, though it is an SQL expression.
    return sa.select(table_of(model)).where(*cast(Any, conditions)).order_by(*order)
