"""Writing rows and sealed records, and the events that pin them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, ParamSpec, TypedDict, TypeVar, Unpack, cast, overload

import sqlalchemy as sa
from typing_extensions import override

from memdesk_store.core import ids
from memdesk_store.core.canonical import canonical
from memdesk_store.core.views import Actor, TokenRestrictions
from memdesk_store.storage.caches import LastWrite
from memdesk_store.storage.db import changes as changeable
from memdesk_store.storage.db import rows
from memdesk_store.storage.db.changes import (
    ErasureChanges,
    MemoryRowChanges,
    NameChanges,
    RunChanges,
    SealedChanges,
    VersionChanges,
)
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import (
    ActorRow,
    ErasureRow,
    EventRow,
    HoldRow,
    Listed,
    Logged,
    MemoryRow,
    MemoryUseRow,
    NameRow,
    OwnerRow,
    ReviewActionRow,
    RunRow,
    SealedRow,
    Table,
    TokenRow,
    VersionRow,
)
from memdesk_store.storage.db.unsent import Unsent
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.log import events
from memdesk_store.storage.log.merkle import Frontier, leaf_hash
from memdesk_store.storage.record_fields import to_stored
from memdesk_store.storage.records import MODELS, EventNote, NameContent, Record, RecordKind
from memdesk_store.storage.transaction.reading import NO_SLOT, ReadTransaction

_Logged = TypeVar("_Logged", bound=Logged)
_Columns = ParamSpec("_Columns")

RowKey = tuple[type[Logged], str]
"""A row's table and id."""

Detail = Mapping[str, object]
"""The public part of an event. It holds ids, numbers, times and fixed words, and never content."""

_NO_NOTE = EventNote()
_SALTED = (RunRow, MemoryRow, VersionRow)


class EventLinks(TypedDict, total=False):
    """What an event is about."""

    run: str | None
    step: str | None
    memory: str | None
    version: int | None
    subject: str | None


class WriteTransaction(ReadTransaction):
    """A transaction under the write lock.

    Write rows and records, then call `log`: its event pins everything written since the last one. A
    transaction that ends with rows which no event pins is rolled back.

    New rows reach the database together, when a query could find them or the transaction ends. Getting a row
    by its id needs no query, and so sends none.
    """

    def __init__(self, reading: ReadTransaction, acting: Actor, frontier: Frontier) -> None:
        super().__init__(reading.connection, reading.keys, reading.caches, reading.tenant, reading.now)
        self.acting = acting
        self.frontier = frontier
        self.restrictions = TokenRestrictions()
        self.confined_to: str | None = None  # the run, where an agent's credential is acting in one
        # With each row as it was before, or None if it is new.
        self.unlogged: dict[RowKey, Logged | None] = {}
        self.opt_outs: dict[str, str] = {}  # each name whose "do not remember" it changed, with the tenant
        self.first_seq = frontier.size
        self.memories: dict[str, MemoryRow] = {}  # those that it has written, by id, the latest last
        self._digests: dict[RowKey, str] = {}  # as this transaction last logged them
        self._unsent = Unsent(self._connection)
        self._new_ids = ids.Nearby(frontier.size)
        if (left := self.caches.last_write) and left.log == frontier:
            self.cache = left.cache.copy()

    def finish(self) -> None:
        """Send the last rows, and leave the next write what most writes look up."""
        if self.unlogged:
            raise AssertionError(f"Rows were written without an event: {list(self.unlogged)}")
        self._unsent.send()
        self.caches.last_write = LastWrite(self.frontier, self.cache.lasting())

    @property
    def seq(self) -> int:
        """The number that the next event will get."""
        return self.frontier.size

    @property
    @override
    def connection(self) -> sa.Connection:
        self._unsent.send()
        return self._connection

    @override
    def connection_for(self, model: type[Table]) -> sa.Connection:
        return self.connection if model in self._unsent else self._connection

    @override
    def position(self) -> int:
        return self.seq - 1

    @override
    def forget(self) -> None:
        self._unsent.send()  # or they could be found neither here nor there
        super().forget()

    def new_id(self, kind: str) -> str:
        """Return a random id that begins with the letter `kind`, near the others of this transaction."""
        return self._new_ids.new(kind)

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
        self._unsent.add(row.id, row)
        self.cache.rows[table][row.id], self.unlogged[table, row.id] = row, None
        if table is MemoryRow:
            self.memories[row.id] = cast("MemoryRow", row)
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
        if not self._unsent.has(row.id, tracked):
            rows.update(self.connection, model, row.id, changes)
        vars(tracked).update(changes)
        vars(row).update(changes)
        if model is MemoryRow:
            self.memories.pop(row.id, None)
            self.memories[row.id] = cast("MemoryRow", tracked)
        if model is SealedRow:  # an erasure, so forget the names that were looked up too
            self.cache.records.pop(row.id, None)
            self.cache.hashes.clear()
            self.cache.owners.clear()
            self.cache.moves.clear()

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
        self._unsent.add(seq, event)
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
