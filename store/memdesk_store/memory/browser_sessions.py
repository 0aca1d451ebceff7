"""The sessions of people who signed in with a token. A session is a signed cookie until an event ends it."""

import re
import secrets
from datetime import timedelta

from memdesk_store.memory import credentials
from memdesk_store.storage.db.tables import EventRow
from memdesk_store.storage.log.tree import Tree
from memdesk_store.storage.store import DEFAULT_TENANT, Caller, Store
from memdesk_store.storage.transaction import ReadTransaction

LIFE = timedelta(days=7)
_COOKIE = re.compile(r"(?P<body>(?P<token>\w{12})\.(?P<ends>\d{1,12})\.\w{32})\.(?P<signature>\w+)", re.ASCII)


def begin(caller: Caller) -> str:
    """Return a cookie for a token's holder. It holds no secret of the token, and ends when the token does."""
    with caller.reading() as tx:
        body = f"{caller.token}.{int((tx.now + LIFE).timestamp())}.{secrets.token_hex(16)}"
        return f"{body}.{_signature(caller.store, tx, body)}"


def holder(store: Store, cookie: str) -> Caller | None:
    """Return the caller that a cookie stands for while its session lasts, else None."""
    parts = _COOKIE.fullmatch(cookie)
    if parts is None or int(parts["ends"]) < store.clock().timestamp():
        return None
    with store.reading(DEFAULT_TENANT) as tx:
        is_ours = secrets.compare_digest(parts["signature"], _signature(store, tx, parts["body"]))
        if not is_ours or tx.having(EventRow, "idempotency_key", _ending(store, cookie)):
            return None
    return credentials.holder(store, parts["token"])


def end(caller: Caller, cookie: str) -> None:
    """End the caller's session on every server. Any role may, and the token's other sessions go on."""
    with caller.writing() as tx:
        if not tx.having(EventRow, "idempotency_key", key := _ending(caller.store, cookie)):
            tx.log("token.signed_out", detail={"token": caller.token}, idempotency_key=key)


def _signature(store: Store, tx: ReadTransaction, body: str) -> str:
    """It covers the log's origin, so that a restore, which can lose a sign-out, ends every session."""
    return credentials.signature(store, "session", body, Tree(tx.connection).origin())


def _ending(store: Store, cookie: str) -> str:
    """The key of the event that ends a session. Idempotency keys are indexed, so it is found at once."""
    return credentials.signature(store, "signed out", cookie)
