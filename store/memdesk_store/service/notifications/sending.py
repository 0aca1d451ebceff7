"""Handing one message to Apprise. Nothing that it says is passed on, since that may quote the URL."""

import logging
import re
from typing import TYPE_CHECKING

from memdesk_store.core.errors import InputError

if TYPE_CHECKING:
    from apprise import NotifyBase

SECONDS = 20
"""How long a message may take."""

# An admin of a team's server has no business with its machine: neither its files nor its desktop and devices.
_NAMES_A_FILE = ("template", "keyfile", "subfile", "pgpkey", "pgppub", "pgpprv")
_ON_THIS_MACHINE = ("blink1", "dbus", "gio", "glib", "gnome", "kde", "macosx", "qt", "syslog", "windows")


def service_of(url: str) -> str:
    """Return the name of the service that a URL stands for, without contacting it. Raises InputError."""
    return str(_plugin(url).service_name)


def send(url: str, title: str, body: str, *, is_urgent: bool = False) -> str | None:
    """Send a message. Returns None if it was accepted, and otherwise a sentence that says why not."""
    from apprise import Apprise, AppriseResultStatus, NotifyType

    try:
        plugin = _plugin(url)
    except InputError:
        return "The installed Apprise cannot use its URL."
    kind = NotifyType.WARNING if is_urgent else NotifyType.INFO
    result = Apprise(plugin).notify(body, title, kind, body_format="text", timeout=SECONDS)
    if result:
        return None
    said = " ".join(entry.message for entry in result.logs())
    if result.status == AppriseResultStatus.TIMEOUT:
        return f"It did not answer within {SECONDS} seconds."
    if status := re.search(r"\berror=([1-5]\d\d)\b", said):
        return f"It answered with the HTTP status {status[1]}."
    if "connection error" in said.lower():
        return "The connection to it failed."
    return "It did not accept the message."


def _plugin(url: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset  # here, since it takes a second to load
    from apprise.utils.parse import parse_qsd

    logging.getLogger("apprise").propagate = False
    scheme = url.partition("://")[0].lower()
    if scheme in _ON_THIS_MACHINE:
        raise InputError(f"{scheme}:// would notify only the server's own machine. Choose another service.")
    options = parse_qsd(url.partition("?")[2], simple=True)["qsd"]  # type: ignore[no-untyped-call]
    if option := next((name for name in _NAMES_A_FILE if name in options), None):
        raise InputError(f"The URL's option {option}= can name a file on the server, so it is not allowed.")
    asset = AppriseAsset(
        app_id="Memdesk", app_desc="Memdesk", app_url="", image_url_mask="", image_url_logo=""
    )
    plugin = None if re.search(r"\s", url) else Apprise.instantiate(url, asset)
    if plugin is None:
        raise InputError(
            "That is not one complete URL of a service that Apprise knows. For a plain webhook, write "
            "jsons:// in place of https://. For mail, write mailtos://USER:PASSWORD@HOST?to=ADDRESS."
        )
    plugin.optional = False  # the URL could otherwise have a failure count as a success
    return plugin
