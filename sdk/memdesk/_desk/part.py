"""The base class of each group of the Desk's methods."""

from memdesk_store.storage.transport import Transport


class DeskPart:
    _call: Transport  # runs an operation of the store, in this process or on a server
