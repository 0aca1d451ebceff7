"""Checking a token that has just been checked, without opening the data again.

The key store has a revocation before it commits. So while it has no new standing order, no token was revoked.
"""

import threading
import time
from typing import NamedTuple

from memdesk_store.memory import credentials
from memdesk_store.storage.keys.interface import StandingOrder
from memdesk_store.storage.store import Caller, Store, storage_errors

SECONDS = 1.0  # no longer, since a restore can take a token away without revoking it


class _Accepted(NamedTuple):
    caller: Caller
    orders: int  # how many the key store had
    trusted_until: float


class RecentTokens:
    """The tokens that a server has lately accepted."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._accepted: dict[str, _Accepted] = {}  # by digest
        self._checking = threading.Lock()  # or all requests with a token would check it at the same moment

    def recognise(self, secret: str) -> Caller | None:
        """Return the caller of a token that was just accepted, unless it may have ended since."""
        last = self._accepted.get(credentials.digest_of(secret))
        if last is None or time.monotonic() > last.trusted_until or last.orders != len(self._orders()):
            return None
        ends = last.caller.expires_at
        return last.caller if ends is None or ends > self._store.clock() else None

    def authenticate(self, secret: str) -> Caller | None:
        """Return the caller that a secret stands for, or None if it is no valid token."""
        if caller := self.recognise(secret):
            return caller
        with self._checking:
            return self.recognise(secret) or self._check(secret)

    def _check(self, secret: str) -> Caller | None:
        trusted_until = time.monotonic() + SECONDS
        if caller := credentials.authenticate(self._store, secret):
            orders = self._orders()
            if all(order.id != caller.token for order in orders):  # or its revocation is about to commit
                self._accepted[credentials.digest_of(secret)] = _Accepted(caller, len(orders), trusted_until)
        return caller

    def _orders(self) -> list[StandingOrder]:
        with storage_errors(self._store.home):
            return self._store.keys.orders()
