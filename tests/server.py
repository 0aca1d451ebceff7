"""A real server on loopback, for tests that need no browser."""

from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread

from memdesk import Desk
from memdesk_store.memory import credentials
from memdesk_store.memory.recent_tokens import RecentTokens
from memdesk_store.storage.store import Caller
from memdesk_web.server import Server, listen


@contextmanager
def running(caller, settings=None):
    """Serve on a free port. Yields the server and its sign-in link."""
    links = SimpleQueue()
    with listen(0) as listener:
        server = Server(caller, listener, links.put, settings)
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield server, links.get(timeout=60)
        finally:
            server.should_exit = True
            thread.join()


class SharedServer:
    """One server for many tests, pointed at the store of each in turn."""

    def __init__(self, server, link):
        self._access = server.access
        self.url = link.partition("/sign-in")[0]

    def serving(self, store):
        self._access.owner, self._access.tokens = Caller.person(store), RecentTokens(store)
        return self

    def token(self, role="admin", name=None, tenant=None, **bounds):
        admin = Caller.person(self._access.owner.store, tenant=tenant)
        return credentials.create(admin, name or role, role, **{"expires_at": "never"} | bounds).token

    def desk(self, role="admin", name=None, tenant=None, **bounds):
        return Desk(self.url, token=self.token(role, name, tenant, **bounds))
