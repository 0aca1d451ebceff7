"""What each group of the Desk's methods has."""

from memdesk_store.storage.transport import Transport


class DeskPart:
    _call: Transport
