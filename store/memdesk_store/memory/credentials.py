"""Tokens for the server: named, expiring, revocable, and stored only as a hash."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from hashlib import sha256

from sqlmodel import col

from memdesk_store.core import inputs
from memdesk_store.core.errors import ConflictError, InputError, NotFoundError
from memdesk_store.core.ids import new_id
from memdesk_store.core.views import Actor, TokenRestrictions
from memdesk_store.core.vocabulary import ACCESS_ROLES, Access
from memdesk_store.memory import subjects
from memdesk_store.storage.db.tables import EventRow, TokenRow
from memdesk_store.storage.keys.sealing import lookup_hash
from memdesk_store.storage.store import DEFAULT_TENANT, Caller, Store
from memdesk_store.storage.transaction import ReadTransaction

MOST_RESTRICTIONS = 1_000
_TOKEN = re.compile(r"mdk_(k[0-9a-z]{11})_[0-9a-f]{64}")


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Access
    agents: list[str]
    projects: list[str]
    subjects: int  # how many it is bound to; 0 is any
    created_at: datetime
    expires_at: datetime | None
    active: bool


@dataclass(frozen=True)
class NewToken(Token):
    token: str  # shown this once


@dataclass(frozen=True)
class Identity:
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
    """The log names whoever uses it by `name`. `agents`, `projects` and `subjects` bound an agent's token."""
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
        row = tx.insert(
            TokenRow, token_id, digest=_digest(secret), role=access, expires_at=ends, revoked=False
        )
        tx.seal(row.id, {"name": name, "bounds": asdict(restrictions)}, tx.project_owner())
        tx.log(
            "token.created",
            detail={"token": row.id, "role": access, "expires_at": ends},
            note={"reason": name},
        )
        return NewToken(**vars(_view(tx, row)), token=secret)


def listing(caller: Caller, *, limit: int | None = None, after: str | None = None) -> list[Token]:
    """Newest first, with those that have expired or were revoked."""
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
    """By its name or id. It stops working at once, on every server and in every browser."""
    with caller.administering() as tx:
        row = _named(tx, inputs.name(token, "token")) or next(
            iter(tx.having(TokenRow, "id", _as_id(token))), None
        )
        if row is None or row.tenant != tx.tenant or row.revoked:
            raise NotFoundError("No token that is still valid has this name or id.")
        tx.update(TokenRow, row.id, revoked=True)
        tx.log("token.revoked", detail={"token": row.id}, note={"reason": tx.field(row.id, "name")})
        return _view(tx, row)


def whoami(caller: Caller) -> Identity:
    """The name, role and tenant under which the caller acts."""
    return Identity(caller.actor.name, caller.access, caller.tenant)


def authenticate(store: Store, secret: str) -> Caller | None:
    shape = _TOKEN.fullmatch(secret)
    return holder(store, shape[1], _digest(secret)) if shape else None


def holder(store: Store, token_id: str, digest: str | None = None) -> Caller | None:
    """Whom a token stands for, while it is valid. Without `digest`, the proof must have been checked."""
    with store.reading(DEFAULT_TENANT) as tx:
        row = tx.maybe(TokenRow, token_id)
        if row is None or (digest is not None and not secrets.compare_digest(digest, row.digest)):
            return None
        return _caller(store, tx, row) if _is_active(tx, row) else None


def holder_named(store: Store, tenant: str, name: str) -> Caller | None:
    with store.reading(tenant) as tx:
        row = _named(tx, name)
        return _caller(store, tx, row) if row else None


def signature(store: Store, *parts: object) -> str:
    """For what a server hands to a browser. Every server of the store computes the same."""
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


def _caller(store: Store, tx: ReadTransaction, row: TokenRow) -> Caller:
    actor = Actor("agent" if row.role == "agent" else "person", tx.field(row.id, "name"))
    return Caller(store, actor, row.tenant, row.role, row.id, TokenRestrictions(**tx.field(row.id, "bounds")))


def _named(tx: ReadTransaction, name: str) -> TokenRow | None:
    rows = tx.where(TokenRow, TokenRow.tenant == tx.tenant, col(TokenRow.revoked).is_(False))
    return next((row for row in rows if _is_active(tx, row) and tx.field(row.id, "name") == name), None)


def _is_active(tx: ReadTransaction, row: TokenRow) -> bool:
    return not row.revoked and (row.expires_at is None or row.expires_at > tx.now)


def _view(tx: ReadTransaction, row: TokenRow) -> Token:
    restrictions, [created] = tx.field(row.id, "bounds"), tx.having(EventRow, "seq", row.created_seq)
    return Token(
        id=row.id,
        name=tx.field(row.id, "name"),
        role=row.role,
        agents=restrictions["agents"],
        projects=restrictions["projects"],
        subjects=len(restrictions["subjects"]),
        created_at=created.at,
        expires_at=row.expires_at,
        active=_is_active(tx, row),
    )


def _as_id(given: str) -> str:
    return given if given.isascii() and given.isalnum() else ""


def _digest(secret: str) -> str:
    """A plain hash is enough: the secret has 256 random bits."""
    return sha256(secret.encode()).hexdigest()
