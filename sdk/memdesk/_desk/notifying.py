"""The channels through which a server tells people that there is work."""

from memdesk._desk.part import DeskPart
from memdesk_store.service.notifications import channels
from memdesk_store.service.notifications.channels import Channel


class Notifying(DeskPart):
    def add_channel(self, name: str, url: str, *, digest: str = "1d") -> Channel:
        """Add a channel by its Apprise URL. `digest` is how often it hears of the queue, or "never"."""
        return self._call(channels.add, name, url, digest=digest)

    def channels(self) -> list[Channel]:
        """The channels, without their URLs."""
        return self._call(channels.listing)

    def test_channel(self, channel: str) -> Channel:
        """Send a test message now. If it was not accepted, the result's `failure` says why."""
        return self._call(channels.send_test, channel)

    def remove_channel(self, channel: str) -> Channel:
        """Send no more to a channel. `channel` is its name or id."""
        return self._call(channels.remove, channel)
