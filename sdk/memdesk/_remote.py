"""Reaching a store through its server."""

import os
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, cast, get_args, get_origin
from urllib.parse import quote, urlencode, urlsplit

import httpx2
from tzlocal import get_localzone_name

from memdesk._per_process import PerProcess
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError, MemdeskError, RefusedError, StorageError
from memdesk_store.service.api import wire
from memdesk_store.service.api.route import KEY, LARGEST_PAGE, Route
from memdesk_store.service.api.routes import ROUTES
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transport import Arguments, Operation, Result

_PAUSES = (0.2, 1.0)  # between the three attempts
_PASSING = (502, 503, 504)
_SLOW_SECONDS = 3_600
_ERRORS = {kind: error for error, (_, kind) in wire.PROBLEMS.items()}
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)


class Remote:
    """The transport to a server.

    A failed request is retried only if it never arrived, or if its route is safe to repeat.
    """

    def __init__(self, url: str, token: str | None, *, timeout: float, read_only: bool) -> None:
        try:
            address = urlsplit(url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable or address.username or address.query or address.fragment:
            raise InputError(
                "A server's address looks like https://memdesk.example.com, with no name or password."
            )
        token = (token or os.environ.get("MEMDESK_TOKEN", "")).strip()
        if not (token.isascii() and token.isprintable() and token):
            raise InputError("A server needs a token. Pass token=, or set MEMDESK_TOKEN.")
        self._url = url.rstrip("/").removesuffix(wire.PREFIX)
        self._timeout = timeout
        headers = {"Authorization": f"Bearer {token}", "User-Agent": wire.USER_AGENT}
        with suppress(LookupError, ValueError):  # a zone with no name leaves dates to the server's
            headers[wire.TIME_ZONE] = get_localzone_name() or ""
        headers |= {wire.READ_ONLY: "true"} if read_only else {}
        is_local = address.hostname in ("localhost", "127.0.0.1", "::1")
        self._clients = PerProcess(lambda: httpx2.Client(headers=headers, trust_env=not is_local))

    @property
    def _client(self) -> httpx2.Client:
        """On a connection that they shared, processes would read each other's answers."""
        return self._clients.get()

    def __call__(
        self, operation: Operation[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        route = ROUTES[operation]
        given = route.flatten(args, kwargs)
        if "scan" in given:
            raise InputError(
                "A server searches no path given in 'scan'. Leave it out, or erase on the server's machine."
            )
        if unknown := sorted(given.keys() - route.fields.keys()):
            raise InputError(f"A server does not take the argument {unknown[0]!r}.")
        if route.streams:
            return cast(Result, self._stream(route, given))
        return cast(Result, self._pages(route, given) if route.paging else self._one(route, given)[0])

    def local(self, what: str) -> Caller:
        raise RefusedError(f"{what} needs the store's own files. Run it on the server's machine.")

    def close(self) -> None:
        self._client.close()

    def _pages(self, route: Route, given: dict[str, Any]) -> list[Any]:
        assert route.paging
        wanted, cursor = inputs.limit(given.pop("limit", None)), given.pop(route.paging.argument, None)
        found: list[Any] = []
        while size := min(LARGEST_PAGE, wanted - len(found)) if wanted else LARGEST_PAGE:
            page, response = self._one(
                route, given, {"limit": size} | ({"cursor": cursor} if cursor is not None else {})
            )
            found += page
            if "next" not in response.links:
                break
            cursor = route.paging.after(page, cursor)
        return found

    def _one(
        self, route: Route, given: dict[str, Any], query: dict[str, Any] | None = None
    ) -> tuple[Any, httpx2.Response]:
        with self._exchange(route, given, query or {}, stream=False) as response:
            if response.status_code == 204:
                return None, response
            try:
                value = response.json()
                result = wire.adapter(route.result).validate_python(
                    value[route.named] if route.named else value
                )
            except (ValueError, LookupError, TypeError):
                raise StorageError(
                    f"{self._url} did not answer as this version of Memdesk expects."
                ) from None
            code = response.headers.get(wire.CUSTOMER_CODE)
            return replace(result, customer_code=code) if code else result, response

    def _stream(self, route: Route, given: dict[str, Any]) -> Iterator[str]:
        """Yield the response line by line, as the operation does on a local store."""
        with self._exchange(route, given, {}, stream=True) as response:
            rest = ""
            for text in response.iter_text():
                *lines, rest = (rest + text).split("\n")
                yield from (line + "\n" for line in lines)
            if rest:
                yield rest

    @contextmanager
    def _exchange(
        self, route: Route, given: dict[str, Any], query: dict[str, Any], *, stream: bool
    ) -> Iterator[httpx2.Response]:
        request = self._request(route, dict(given), query)
        failures: list[httpx2.TransportError] = []
        try:
            with closing(self._send(request, route.repeatable, stream, failures)) as response:
                if not response.is_success:
                    response.read()
                    raise self._problem(response)
                yield response
        except httpx2.RequestError as error:
            cause = (
                "no answer in time" if isinstance(error, httpx2.TimeoutException) else str(error).rstrip(".")
            )
            was_sent = any(not isinstance(each, _NEVER_SENT) for each in (*failures, error))
            unsure = route.method != "GET" and not route.reads and was_sent
            raise StorageError(
                f"Cannot reach {self._url}: {cause}."
                + (" It may have done what was asked." if unsure else "")
            ) from None

    def _send(
        self, request: httpx2.Request, repeatable: bool, stream: bool, failures: list[httpx2.TransportError]
    ) -> httpx2.Response:
        """Send a request, trying again where that is safe. Each failed try is added to `failures`."""
        for pause in _PAUSES:
            try:
                response = self._client.send(request, stream=stream)
            except httpx2.TransportError as error:
                if not (repeatable or isinstance(error, _NEVER_SENT)):
                    raise
                failures.append(error)
            else:
                if response.status_code == 429:
                    with suppress(KeyError, ValueError):
                        pause = float(int(response.headers["Retry-After"]))
                retried = (429, *_PASSING) if repeatable else (429,)
                if response.status_code not in retried or pause > self._timeout:
                    return response
                response.close()
            time.sleep(max(pause, 0))
        return self._client.send(request, stream=stream)

    def _request(self, route: Route, given: dict[str, Any], query: dict[str, Any]) -> httpx2.Request:
        path = route.path.format_map({name: _segment(name, given.pop(name)) for name in route.in_path})
        headers, body = {}, None
        if KEY in route.fields:
            key = (
                inputs.name(given.pop(KEY), "idempotency key") if KEY in given else secrets.token_urlsafe(16)
            )
            headers["Idempotency-Key"] = quote(key, errors="surrogatepass")
        try:
            given = {name: _as_sent(route.fields[name].annotation, value) for name, value in given.items()}
            if route.method == "GET":
                query = query | {name: _in_query(value) for name, value in given.items()}
            else:
                body, headers["Content-Type"] = wire.dumps(given), "application/json"
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"An argument cannot be sent as JSON: {error}.") from None
        address = f"{self._url}{wire.PREFIX}{path}?{urlencode(query, errors='surrogatepass')}".removesuffix(
            "?"
        )
        timeout = httpx2.Timeout(
            self._timeout, read=max(self._timeout, _SLOW_SECONDS) if route.slow else self._timeout
        )
        try:
            return self._client.build_request(
                route.method, address, content=body, headers=headers, timeout=timeout
            )
        except httpx2.InvalidURL as error:
            raise InputError(f"The request cannot be sent: {error}.") from None

    def _problem(self, response: httpx2.Response) -> MemdeskError:
        status = response.status_code
        usual = (
            RefusedError
            if status in (401, 403, 429)
            else InputError
            if status in (400, 413)
            else StorageError
        )
        with suppress(ValueError, LookupError, TypeError):
            problem = response.json()
            return _ERRORS.get(problem["type"], usual)(problem["detail"])
        advice = (
            "The server behind it is down or too slow, and may have done what was asked."
            if status in _PASSING
            else "Is that a Memdesk server's address?"
        )
        return usual(f"{self._url} answered {status} {response.reason_phrase}. {advice}")


def _segment(name: str, value: object) -> str:
    value = str(value) if isinstance(value, int) else value
    text = inputs.text(value, f"{name}'s id", inputs.MAX_NAME, may_be_blank=True) or " "
    return quote(text, safe="@", errors="surrogatepass").replace(".", "%2E")


def _as_sent(annotation: Any, value: Any) -> Any:
    """One string stands for a list of one, as it does for a store on this machine."""
    is_list = any(get_origin(option) is Sequence for option in (annotation, *get_args(annotation)))
    return [value] if is_list and isinstance(value, str) else value


def _in_query(value: object) -> object:
    if isinstance(value, dict):
        return wire.dumps(value).decode()
    return wire.dumps(value).decode().strip('"') if isinstance(value, datetime | bool) else value
