"""What each group of the Desk's methods has."""

from memdesk_store.live.link import Link


class Linked:
    _call: Link
