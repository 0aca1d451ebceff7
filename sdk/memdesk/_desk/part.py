"""The base class of each group of the Desk's methods."""

from memdesk import _backlog
from memdesk_store.storage.transport import Transport


class DeskPart:
    _transport: Transport  # runs an operation of the store, in this process or on a server

    @property
    def _call(self) -> Transport:
        """The transport, once integrations' waiting steps are stored, since `why` must see them."""
        _backlog.wait()
        return self._transport
