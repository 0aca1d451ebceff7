"""Who a request comes from: by a token, a browser's cookie, or a trusted proxy's header."""

import secrets
from dataclasses import dataclass, field, replace
from urllib.parse import unquote_to_bytes

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.core.views import Actor
from memdesk_store.memory import browser_sessions, credentials
from memdesk_store.memory.recent_tokens import RecentTokens
from memdesk_store.storage.store import Caller
from memdesk_web.settings import Settings


@dataclass(frozen=True)
class Visitor:
    caller: Caller
    csrf: str
    has_cookie: bool


@dataclass(repr=False)
class Authenticator:
    """Finds the caller behind a request.

    `owner` is whoever started the server. The sign-in link makes a browser the owner, until the server stops
    or one such browser signs out.
    """

    owner: Caller
    port: int
    settings: Settings = field(default_factory=Settings)
    link_secret: str = field(default_factory=secrets.token_urlsafe)
    session: str = field(default_factory=secrets.token_urlsafe)

    def __post_init__(self) -> None:
        self.tokens = RecentTokens(self.owner.store)

    @property
    def cookie(self) -> str:
        """Browsers share cookies between ports, so two servers on one machine need two names."""
        return "memdesk" if self.settings.url else f"memdesk-{self.port}"

    @property
    def sign_in_path(self) -> str:
        return f"/sign-in?secret={self.link_secret}"

    async def bearer(self, request: Request) -> Caller | None:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        # Looking into a key folder is quicker than handing over to a thread. A database may keep us waiting.
        known = None if self.owner.store.home.keys_address else self.tokens.recognise(secret.strip())
        return known or await run_in_threadpool(self.tokens.authenticate, secret.strip())

    def visitor(self, request: Request) -> Visitor | None:
        if self.settings.proxy and (name := self._proxied_name(request)):
            caller = credentials.holder_named(self.owner.store, self.owner.tenant, name)
            if caller is None and (role := self.settings.proxy.role):
                caller = replace(self.owner, actor=Actor("person", name), access=role)
            return Visitor(caller, self.csrf(f"proxy {name}"), False) if caller else None
        cookie = request.cookies.get(self.cookie, "")
        caller = (
            self.owner if matches(cookie, self.session) else browser_sessions.holder(self.owner.store, cookie)
        )
        return Visitor(caller, self.csrf(cookie), True) if caller else None

    def sign_out(self, request: Request) -> None:
        """End the request's session, so that a copy of its cookie is useless too."""
        cookie = request.cookies.get(self.cookie, "")
        if matches(cookie, self.session):
            self.session = secrets.token_urlsafe()
        elif caller := browser_sessions.holder(self.owner.store, cookie):
            browser_sessions.end(caller, cookie)

    def csrf(self, session: str) -> str:
        return credentials.signature(self.owner.store, "form", session)

    def _proxied_name(self, request: Request) -> str | None:
        proxy = self.settings.proxy
        if proxy is None or not matches(request.headers.get("memdesk-proxy-secret"), proxy.secret):
            return None
        names = request.headers.getlist(proxy.header)  # a second header would have come from the visitor
        name = names[0].encode("latin-1").decode(errors="replace").strip() if len(names) == 1 else ""
        return name if 0 < len(name) <= inputs.MAX_NAME else None


def scope_header(request: Request, name: str) -> str | None:
    """The header `Memdesk-NAME`, read as UTF-8 with or without percent-encoding.

    MCP and OTLP clients set a run's subject and project in headers, which no model writes and no log keeps.
    """
    value = request.headers.get(f"memdesk-{name}")
    try:
        return None if value is None else unquote_to_bytes(value.encode("latin-1")).decode()
    except UnicodeError:
        raise InputError(f"The header Memdesk-{name.title()} is not UTF-8.") from None


def matches(given: object, secret: str) -> bool:
    return isinstance(given, str) and given.isascii() and secrets.compare_digest(given, secret)
