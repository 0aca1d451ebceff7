"""An open store, and the transactions in which callers use it."""

import getpass
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, RefusedError, StorageError, VerificationError
from memdesk_store.core.views import Actor, TokenRestrictions
from memdesk_store.core.vocabulary import Access
from memdesk_store.storage import standing_orders
from memdesk_store.storage.caches import Caches
from memdesk_store.storage.commit import Commit
from memdesk_store.storage.db import engine, rows
from memdesk_store.storage.db.tables import ErasureRow, HeadRow, OwnerRow, TokenRow
from memdesk_store.storage.errands import Errands
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.host.turnstile import Turnstile
from memdesk_store.storage.keys.backends import KeyBackend, key_backend_at
from memdesk_store.storage.keys.interface import KeyStore
from memdesk_store.storage.log.checkpoint import Checkpoint, Signer
from memdesk_store.storage.log.merkle import Frontier
from memdesk_store.storage.log.tree import HEAD_ID, Tree
from memdesk_store.storage.retry import Retry
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

Clock = Callable[[], datetime]

DEFAULT_TENANT = "default"
SYSTEM = Actor("system", "memdesk")
UNRESTRICTED = TokenRestrictions()
FAILING_SECONDS = 30.0  # no longer, as a server that is thought to fail gets no write that could succeed
BEHIND = (
    "This data is older than its keys, as after a backup was put back. It can be read, without what "
    "was erased since. Run `memdesk restore` to write to it again."
)


def system_clock() -> datetime:
    """Return the time now, in UTC."""
    return datetime.now(UTC)


class _Head(NamedTuple):
    note: str
    origin: str
    frontier: Frontier


class _Handles:
    """What a process must open for itself: a forked child may not share its parent's."""

    def __init__(self, home: Home, key_backend: KeyBackend | None = None) -> None:
        self.key_backend = key_backend or key_backend_at(home.key_store)
        self.owns_key_backend = key_backend is None
        self.keys = self.key_backend.open()
        self.engine = engine.connect(home.database)
        self.caches = Caches(home.indexes)
        self.retry = Retry()
        self.errands = Errands()
        self.turnstile = Turnstile()  # for shared writes, and the snapshots that prepare them
        self.open_commit: Commit | None = None  # while other writes may join it


class Store:
    """An open store. It is safe to share between threads; `service.opening.open_store` makes one."""

    def __init__(self, home: Home, clock: Clock = system_clock, *, sharing: KeyBackend | None = None) -> None:
        """`sharing` is the key backend of an open store with the same keys, so that both use one lock."""
        self.home = home
        self.clock = clock
        self.warning: str | None = None
        self._failing_until = 0.0
        self._handles = {os.getpid(): _Handles(home, sharing)}
        self._head: _Head | None = None
        self.signer = Signer(self.keys.identity.name, self.keys.identity.signing_key)

    @property
    def keys(self) -> KeyStore:
        """The open key store."""
        return self._own().keys

    @property
    def key_backend(self) -> KeyBackend:
        """The folder or database that holds the keys and the write lock."""
        return self._own().key_backend

    @property
    def engine(self) -> sa.Engine:
        """The connections to the database."""
        return self._own().engine

    @property
    def waiting_writers(self) -> int:
        """How many of this process's threads wait for the write lock behind another of them."""
        handles = self._handles.get(os.getpid())
        return handles.key_backend.lock.threads.waiting if handles else 0

    @property
    def is_locked_by_me(self) -> bool:
        """Whether the calling thread holds the write lock."""
        return self._own().key_backend.lock.threads.is_mine

    @property
    def is_failing_to_write(self) -> bool:
        """Whether the disk or the database has just failed a write of this process, and taken none since."""
        return time.monotonic() < self._failing_until

    @property
    def retry(self) -> Retry:
        """What finishes an interrupted erasure in the background, until the store is closed."""
        return self._own().retry

    @property
    def errands(self) -> Errands:
        """What lets a model's work outlast the call that asked for it, until the store is closed."""
        return self._own().errands

    def close(self) -> None:
        """Close this process's connections and drop its caches. A later use opens them again."""
        if handles := self._handles.get(os.getpid()):
            handles.retry.stop()  # first, or its thread would open the connections again
            handles.errands.stop()
        if handles := self._handles.pop(os.getpid(), None):
            handles.engine.dispose()
            handles.caches.clear()
            handles.keys.close()
            if handles.owns_key_backend:
                handles.key_backend.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out across several transactions."""
        with storage_errors(self.home), self.key_backend.lock.held():
            yield

    @contextmanager
    def reading(self, tenant: str) -> Iterator[ReadTransaction]:
        """Open a snapshot of one tenant. It takes no lock, and checks no role."""
        with storage_errors(self.home), engine.transaction(self.engine, write=False) as connection:
            yield self._snapshot(connection, tenant)

    @contextmanager
    def preparing(self, tenant: str) -> Iterator[ReadTransaction]:
        """Open a snapshot in which to prepare a shared write. Call no model in it: others wait their turn."""
        turn = nullcontext() if self.is_locked_by_me else self._own().turnstile.turn()
        with turn, self.reading(tenant) as tx:
            yield tx

    @contextmanager
    def writing(
        self, tenant: str, actor: Actor, *, new_origin: str | None = None, shared: bool = False
    ) -> Iterator[WriteTransaction]:
        """Commit rows, events and a signed checkpoint together, or none of them.

        A `shared` write may go into one commit with other threads' writes, unless its caller holds the lock.
        `new_origin` starts a log, or carries one on under another name after a restore.
        """
        own = self._own()
        threads, joined = own.key_backend.lock.threads, None
        shared = shared and not threads.is_mine
        with storage_errors(self.home):
            try:
                with threads.turn(may_join=shared):
                    if shared and (joined := own.open_commit):
                        write = joined.joining(self._snapshot(joined.connection, tenant), actor)
                    else:
                        write = self._leading(tenant, actor, new_origin, shared)
                    with write as tx:
                        yield tx
            finally:
                if joined:  # even a refusal may rest on what the others wrote
                    joined.wait()

    def tenants(self) -> list[str]:
        """Return the name of every tenant that has data."""
        with self.reading(DEFAULT_TENANT) as tx:
            return list(tx.connection.scalars(sa.select(rows.table_of(OwnerRow).c.tenant).distinct()))

    def is_behind(self) -> bool:
        """Return whether the keys have seen a log that this data does not continue, as after a restore."""
        newest = self.keys.newest_checkpoint()  # before the snapshot, which can then only be newer
        with self.reading(DEFAULT_TENANT) as tx:
            head = self._checked_head(tx)
            return head is None or self._is_behind(tx, head, newest)

    def keep_checkpoint(self) -> None:
        """Durably give the key store the log's checkpoint, so that it knows every older copy as older."""
        with self.locked(), self.reading(DEFAULT_TENANT) as tx:
            self.keys.keep_checkpoint(Tree(tx.connection).note(), durably=True)

    def keep_orders(self) -> None:
        """Give the key store the standing orders that only the data has."""
        with self.locked(), self.reading(DEFAULT_TENANT) as tx:
            standing_orders.add_missing(tx, is_behind=self.is_behind())

    def is_read_only(self) -> bool:
        """Return whether PostgreSQL refuses writes to the data or the keys, as during a failover."""
        for address in filter(None, (self.home.data_address, self.home.keys_address)):
            from memdesk_store.storage.host import postgres  # it needs the driver

            if postgres.ask(address, "SHOW transaction_read_only") == ("on",):
                return True
        return False

    @contextmanager
    def _leading(
        self, tenant: str, actor: Actor, new_origin: str | None, shared: bool
    ) -> Iterator[WriteTransaction]:
        """Take the lock and open a commit for a write. Afterwards let others join it, and make it."""
        own = self._own()
        turn = ExitStack()
        if shared:  # meanwhile, the writes that are being prepared line up to join this one
            turn.enter_context(own.turnstile.turn())
        with (
            turn,
            own.key_backend.lock.held(),
            engine.transaction(own.engine, write=True) as connection,
            self._noting_failure(),  # last, since waiting in vain for another writer is none
        ):
            reading = self._snapshot(connection, tenant)
            head = self._checked_head(reading)
            if new_origin is None and (head is None or self._is_behind(reading, head)):
                raise StorageError(self.warning or BEHIND)
            start = head or _Head("", "", Frontier())
            if new_origin or (self._head and self._head.origin != start.origin):
                own.caches.clear()  # after a restore, positions mean other events
            with Commit(connection, own.caches, start.frontier) as commit:
                with commit.adding(reading, actor) as tx:
                    yield tx
                if commit.last and shared:
                    try:
                        own.open_commit = commit
                        commit.gather(own.key_backend.lock.threads)
                    finally:
                        own.open_commit = None
                turn.close()  # others can work while this waits for the disk
                if commit.last:
                    self._commit(commit.last, new_origin or start.origin, first=head is None)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error, OSError, StorageError):
            self._failing_until = time.monotonic() + FAILING_SECONDS
            raise

    def _commit(self, tx: WriteTransaction, origin: str, *, first: bool) -> None:
        note = self.signer.sign(Checkpoint(origin, tx.frontier.size, tx.frontier.root()))
        values = {"checkpoint": note, "slots": self.keys.size()}
        if first:
            rows.insert(tx.connection, rows.make_row(HeadRow, values | {"id": HEAD_ID}))
        else:
            rows.update(tx.connection, HeadRow, HEAD_ID, values)
        tx.connection.commit()
        self._head, self._failing_until = _Head(note, origin, tx.frontier), 0.0
        with suppress(OSError, StorageError):  # the write is durable, and an older checkpoint is still true
            self.keys.keep_checkpoint(note)

    def _checked_head(self, tx: ReadTransaction) -> _Head | None:
        """The head, if we signed it. Extending any other would put our signature on a forgery."""
        tree = Tree(tx.connection)
        row = tree.head()
        if row is None:
            return None
        if row.slots > self.keys.size():
            raise StorageError(
                f"The keys in {self.home.key_store} are older than the data. Put the newest copy back."
            )
        head = self._head
        if head is None or head.note != row.checkpoint:
            checkpoint = self.signer.public.open(row.checkpoint)
            head = _Head(row.checkpoint, checkpoint.origin, tree.frontier(checkpoint.size))
            if head.frontier.root() != checkpoint.root:
                raise VerificationError("The log does not match its checkpoint. Run `memdesk verify`.")
        return head

    def _is_behind(self, tx: ReadTransaction, head: _Head, newest: str | None = None) -> bool:
        newest = newest or self.keys.newest_checkpoint()
        if newest == head.note:
            return False
        try:
            seen = self.signer.public.open(newest or "")
        except VerificationError:  # lost in a crash; the list of erasures still tells what matters most
            return any(tx.maybe(ErasureRow, entry.id) is None for entry in self.keys.erasures())
        try:
            Tree(tx.connection).check_extends(seen, self.signer.public.open(head.note))
        except VerificationError:
            return True
        return seen.origin != head.origin

    def _snapshot(self, connection: sa.Connection, tenant: str) -> ReadTransaction:
        return ReadTransaction(
            connection, self.keys, self._own().caches, tenant, self.clock().astimezone(UTC)
        )

    def _own(self) -> _Handles:
        process = os.getpid()
        return self._handles.get(process) or self._handles.setdefault(process, _Handles(self.home))


@dataclass(frozen=True)
class Caller:
    """Who is using a store, and in which tenant. Every operation takes one."""

    store: Store
    actor: Actor
    tenant: str = DEFAULT_TENANT
    access: Access = "admin"
    token: str | None = None  # its id, where the caller came with one
    restrictions: TokenRestrictions = UNRESTRICTED
    expires_at: datetime | None = None  # when that token does

    def __post_init__(self) -> None:
        inputs.name(self.actor.name, f"{self.actor.kind}'s name")
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", inputs.name(self.tenant, "tenant")):
            raise InputError(
                "A tenant is named by up to 63 lower-case letters, digits, hyphens and underscores."
            )

    @classmethod
    def person(cls, store: Store, name: str | None = None, tenant: str | None = None) -> "Caller":
        """Return the person at this machine, unless the arguments or the environment name another."""
        name = (os.environ.get("MEMDESK_ACTOR") or _login()) if name is None else name
        tenant = (os.environ.get("MEMDESK_TENANT") or DEFAULT_TENANT) if tenant is None else tenant
        return cls(store, Actor("person", name), tenant)

    def as_agent(self, name: str) -> "Caller":
        """Return this caller with an agent's name, and only an agent's rights."""
        return replace(self, actor=Actor("agent", name), access="agent")

    def read_only(self) -> "Caller":
        """Return this caller with an auditor's rights."""
        self.require("auditor", "reviewer")
        return replace(self, access="auditor")

    def require(self, *allowed: Access) -> None:
        """Raise RefusedError unless the caller has one of these roles, or is an admin."""
        if self.access not in (*allowed, "admin"):
            needed = " or ".join([*allowed, "admin"])
            raise RefusedError(
                f"This needs the role {needed}, and {self.actor.name} has the role {self.access}."
            )

    # An operation says who may use it by the kind of transaction that it opens.

    def reading(self) -> AbstractContextManager[ReadTransaction]:
        """Open a snapshot, for an auditor or a reviewer."""
        self.require("auditor", "reviewer")
        return self.store.reading(self.tenant)

    def recording(self) -> AbstractContextManager[WriteTransaction]:
        """Open a write for an agent."""
        self.require("agent")
        return self._allowed(shared=True)

    def deciding(self) -> AbstractContextManager[WriteTransaction]:
        """Open a write for a reviewer."""
        self.require("reviewer")
        return self._allowed(shared=True)

    def administering(self) -> AbstractContextManager[WriteTransaction]:
        """Open a write for an admin: one that erases, hands data out or changes the rules."""
        self.require()
        return self._allowed(shared=False)

    def writing(self, *, shared: bool = False) -> AbstractContextManager[WriteTransaction]:
        """Open a write with no check of the role, to finish work that was already allowed."""
        return self.store.writing(self.tenant, self.actor, shared=shared)

    @contextmanager
    def _allowed(self, *, shared: bool) -> Iterator[WriteTransaction]:
        with self.writing(shared=shared) as tx:
            if self.token and (row := tx.maybe(TokenRow, self.token)) and row.revoked:
                raise RefusedError("The token was revoked while this request was waiting or under way.")
            yield tx


@contextmanager
def storage_errors(home: Home) -> Iterator[None]:
    """Turn the errors of the database and the file system into a StorageError that names the cause."""
    try:
        yield
    except DBAPIError as error:
        if home.data_address:
            raise StorageError(home.data_address.explain(error.orig or error)) from error
        raise StorageError(f"Cannot use the database {home.database}: {error.orig}.") from error
    except sqlite3.Error as error:
        raise StorageError(f"Cannot use the database {home.file}: {error}.") from error
    except OSError as error:
        raise StorageError(f"Cannot use {error.filename or home.keys}: {error.strerror or error}.") from error


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user may have no name
        return "local"
