"""The channels through which a server tells people that there is work."""

from __future__ import annotations

from memdesk._desk.part import DeskPart
from memdesk_store.service.notifications import channels as channels_


class Notifying(DeskPart):
    def add_channel(self, name: str, url: str, *, digest: str = "1d") -> channels_.Channel:
        """Add a channel by its Apprise URL. `digest` is how often it hears of the queue, or "never"."""
        return self._call(channels_.add, name, url, digest=digest)

    def channels(self) -> list[channels_.Channel]:
        """The channels, without their URLs."""
        return self._call(channels_.listing)

    def test_channel(self, channel: str) -> channels_.Channel:
        """Send a test message now. If it was not accepted, the result's `failure` says why."""
        return self._call(channels_.send_test, channel)

    def remove_channel(self, channel: str) -> channels_.Channel:
        """Send no more to a channel. `channel` is its name or id."""
        return self._call(channels_.remove, channel)
