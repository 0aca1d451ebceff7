"""Tokens for the server: named, expiring, revocable, and stored only as a hash."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError
from memdesk_store.core.ids import new_id
from memdesk_store.core.views import Actor, TokenRestrictions
from memdesk_store.core.vocabulary import ACCESS_ROLES, Access
from memdesk_store.memory import subjects
from memdesk_store.storage import standing_orders
from memdesk_store.storage.db.tables import EventRow, TokenRow
from memdesk_store.storage.keys.sealing import lookup_hash
from memdesk_store.storage.records import EventNote, TokenContent
from memdesk_store.storage.store import DEFAULT_TENANT, Caller, Store
from memdesk_store.storage.transaction import ReadTransaction, WriteTransaction

MOST_RESTRICTIONS = 1_000
_TOKEN = re.compile(r"mdk_(k[0-9a-z]{11})_[0-9a-f]{64}")


@dataclass(frozen=True)
class Token:
    """A token as listings show it, without its secret."""

    id: str
    name: str
    role: Access
    agents: list[str]
    projects: list[str]
    subjects: int  # how many subjects the token is restricted to; 0 means no restriction
    created_at: datetime
    expires_at: datetime | None
    active: bool


@dataclass(frozen=True)
class NewToken(Token):
    """A token that has just been made, with its secret."""

    token: str  # the secret, which is never shown again


@dataclass(frozen=True)
class Identity:
    """Whom the store takes a caller for."""

    name: str
    role: Access
    tenant: str


def create(
    caller: Caller,
    name: str,
    role: str,
    *,
    agents: Sequence[str] = (),
    projects: Sequence[str] = (),
    subjects: Sequence[str] = (),
    expires_at: datetime | str = "90d",
) -> NewToken:
    """Make a token. The log names whoever uses it by `name`.

    `agents`, `projects` and `subjects` restrict an agent's token to those.
    """
    with caller.administering() as tx:
        name, access = inputs.name(name, "token's name").strip(), inputs.choice(role, "role", ACCESS_ROLES)
        restrictions = _restrictions(tx, agents, projects, subjects)
        if access != "agent" and any(vars(restrictions).values()):
            raise InputError("Only an agent's token can be bound to agents, projects or subjects.")
        ends = None if expires_at == "never" else inputs.moment(expires_at, tx.now)
        if ends and ends <= tx.now:
            raise InputError("The token would have expired already. Give a time in the future.")
        if _named(tx, name):
            raise ConflictError(f"There is a token named {name!r}. Revoke it first, or choose another name.")
        token_id = new_id("k")
        secret = f"mdk_{token_id}_{secrets.token_hex(32)}"
        row = tx.insert(TokenRow, id=token_id, digest=digest_of(secret), role=access, expires_at=ends)
        tx.seal(row.id, TokenContent(name, restrictions), tx.project_owner())
        tx.log(
            "token.created",
            detail={"token": row.id, "role": access, "expires_at": ends},
            note=EventNote(reason=name),
        )
        return NewToken(**vars(_view(tx, row)), token=secret)


def listing(caller: Caller, *, limit: int | None = None, after: str | None = None) -> list[Token]:
    """List the tokens, newest first, with those that have expired or were revoked."""
    caller.require()
    with caller.reading() as tx:
        older = (
            [] if after is None else [TokenRow.created_seq < tx.find(TokenRow, after, "token").created_seq]
        )
        newest_first = [col(TokenRow.created_seq).desc()]
        rows = tx.where(
            TokenRow, TokenRow.tenant == tx.tenant, *older, order=newest_first, limit=inputs.limit(limit)
        )
        return [_view(tx, row) for row in rows]


def revoke(caller: Caller, token: str) -> Token:
    """Revoke a token by its name or id. It stops working at once, on every server and in every browser."""
    with caller.administering() as tx:
        row = _named(tx, inputs.name(token, "token")) or next(
            iter(tx.having(TokenRow, "id", _as_id(token))), None
        )
        if row is None or row.tenant != tx.tenant or row.revoked:
            raise NotFoundError("No token that is still valid has this name or id.")
        mark_revoked(tx, row)
        return _view(tx, row)


def mark_revoked(tx: WriteTransaction, row: TokenRow) -> None:
    """Revoke a token that is still valid, and log that."""
    tx.update(row, revoked=True)
    tx.log("token.revoked", detail={"token": row.id}, note=EventNote(reason=_name(tx, row)))


def whoami(caller: Caller) -> Identity:
    """Return the name, role and tenant under which the caller acts."""
    return Identity(caller.actor.name, caller.access, caller.tenant)


def authenticate(store: Store, secret: str) -> Caller | None:
    """Return the caller that a secret stands for, or None if it is no valid token."""
    shape = _TOKEN.fullmatch(secret)
    return holder(store, shape[1], digest_of(secret)) if shape else None


def holder(store: Store, token_id: str, digest: str | None = None) -> Caller | None:
    """Return the caller that a token stands for while it is valid, else None.

    Leave `digest` out only where the holder has proved themselves already, as by a signed cookie.
    """
    with store.reading(DEFAULT_TENANT) as tx:
        row = tx.maybe(TokenRow, token_id)
        if row is None or (digest is not None and not secrets.compare_digest(digest, row.digest)):
            return None
        return _caller(store, tx, row) if _is_active(tx, row) else None


def holder_named(store: Store, tenant: str, name: str) -> Caller | None:
    """Return the caller that the valid token of this name stands for, or None."""
    with store.reading(tenant) as tx:
        row = _named(tx, name)
        return _caller(store, tx, row) if row else None


def signature(store: Store, *parts: object) -> str:
    """Sign something that a server hands to a browser. Every server of the store computes the same."""
    return lookup_hash(store.keys, "signed for a browser", *parts)


def _restrictions(
    tx: ReadTransaction, agents: Sequence[str], projects: Sequence[str], about: Sequence[str]
) -> TokenRestrictions:
    def names(given: Sequence[str], what: str) -> list[str]:
        if len(given := inputs.several(given)) > MOST_RESTRICTIONS:
            raise InputError(f"A token can be bound to at most {MOST_RESTRICTIONS:,} {what}s.")
        return list(dict.fromkeys(inputs.name(name, what) for name in given))

    pseudonyms = [subjects.pseudonym(tx, name) for name in names(about, "subject")]
    return TokenRestrictions(names(agents, "agent"), names(projects, "project"), pseudonyms)


def _name(tx: ReadTransaction, row: TokenRow) -> str:
    return tx.require(TokenContent, row.id).name


def _caller(store: Store, tx: ReadTransaction, row: TokenRow) -> Caller:
    actor = Actor("agent" if row.role == "agent" else "person", _name(tx, row))
    bounds = tx.require(TokenContent, row.id).bounds
    return Caller(store, actor, row.tenant, row.role, row.id, bounds, row.expires_at)


def _named(tx: ReadTransaction, name: str) -> TokenRow | None:
    rows = tx.where(TokenRow, TokenRow.tenant == tx.tenant, col(TokenRow.revoked).is_(False))
    return next((row for row in rows if _name(tx, row) == name and _is_active(tx, row)), None)


def _is_active(tx: ReadTransaction, row: TokenRow) -> bool:
    return (row.expires_at is None or row.expires_at > tx.now) and not standing_orders.is_revoked(tx, row)


def _view(tx: ReadTransaction, row: TokenRow) -> Token:
    restrictions, [created] = (
        tx.require(TokenContent, row.id).bounds,
        tx.having(EventRow, "seq", row.created_seq),
    )
    return Token(
        id=row.id,
        name=_name(tx, row),
        role=row.role,
        agents=list(restrictions.agents),
        projects=list(restrictions.projects),
        subjects=len(restrictions.subjects),
        created_at=created.at,
        expires_at=row.expires_at,
        active=_is_active(tx, row),
    )


def _as_id(given: str) -> str:
    return given if given.isascii() and given.isalnum() else ""


def digest_of(secret: str) -> str:
    """Return what is stored of a secret. A plain hash is enough, as it has 256 random bits."""
    return sha256(secret.encode()).hexdigest()
