"""How a server is set up."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import Access

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True, repr=False)
class Proxy:
    """A proxy that signs people in, and names them in a header."""

    header: str
    secret: str  # which it sends in Memdesk-Proxy-Secret; without that, anyone could send the header
    role: Access | None = None  # for people who have no token under their name

    def __post_init__(self) -> None:
        if len(self.secret) < 16 or not self.secret.isascii():
            raise InputError(
                "Sign-in by a proxy's header needs MEMDESK_PROXY_SECRET, of at least 16 ASCII characters. "
                "The proxy must send it as Memdesk-Proxy-Secret."
            )


@dataclass(frozen=True)
class Settings:
    host: str = LOOPBACK
    url: str | None = None  # where people reach it, if that is not this machine's own address
    other_names: tuple[str, ...] = ()
    proxy: Proxy | None = None
    requests_a_minute: int = 12_000
    access_log: bool = False
    sweeps: bool = False
    body_seconds: float = 20  # how long a request's body may stop arriving
    stop_seconds: float = 30  # how long requests have to finish, once the server is told to stop

    def __post_init__(self) -> None:
        if self.url and not re.fullmatch(
            r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\w[\w.~-]*)*/?", self.url, re.ASCII
        ):
            raise InputError("--url takes an address like https://tools.example.com/memdesk.")
        if self.host not in (LOOPBACK, "localhost") and not self.url:
            raise InputError(
                "To listen beyond this machine, give the address that people will use with --url."
            )

    @property
    def prefix(self) -> str:
        return urlsplit(self.url or "").path.rstrip("/")

    @property
    def is_https(self) -> bool:
        return (self.url or "").startswith("https:")

    @property
    def names(self) -> set[str]:
        """The host names that it answers to."""
        public = urlsplit(self.url or "").hostname
        return {name.lower() for name in (LOOPBACK, "localhost", "::1", public, *self.other_names) if name}
