"""The secrets that let a browser in. They last as long as the server runs."""

import secrets
from dataclasses import dataclass, field

from memdesk_web.links import url


@dataclass(frozen=True, repr=False)
class Access:
    port: int
    link_secret: str = field(default_factory=secrets.token_urlsafe)
    session: str = field(default_factory=secrets.token_urlsafe)
    csrf: str = field(default_factory=secrets.token_urlsafe)

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports, so two servers need two names."""
        return f"memdesk-{self.port}"

    @property
    def sign_in_path(self) -> str:
        return url("sign-in", secret=self.link_secret)


def matches(given: object, secret: str) -> bool:
    return isinstance(given, str) and given.isascii() and secrets.compare_digest(given, secret)
