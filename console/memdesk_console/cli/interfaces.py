"""Opening the terminal console and the web UI."""

import os
import signal
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Thread
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from memdesk_console.cli.common import Commands, opened, require_terminal
from memdesk_store.core.errors import InputError

if TYPE_CHECKING:
    from memdesk import Desk
    from memdesk_store.storage.store import Store
    from memdesk_web.settings import Settings

commands = Commands("Open")

_TEAM = "For a team"
_NO_TERMINAL = "The console needs a terminal. `memdesk --help` lists the commands for scripts."


def console(*, read_only: bool) -> None:
    require_terminal(_NO_TERMINAL)
    with opened(read_only=read_only) as desk, ExitStack() as stack:
        if not (read_only or desk.is_remote or desk.warning):
            stack.enter_context(_model_at_work())
        wanted = _run_console(desk)
    if wanted == "demo":
        demo(tui=True)


@commands.add("serve --url https://tools.example.com/memdesk")
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8321,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="Where people reach it, with any sub-path.", rich_help_panel=_TEAM
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="What to listen on.", rich_help_panel=_TEAM)
    ] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another host name to answer to.", rich_help_panel=_TEAM),
    ] = None,
    proxy_header: Annotated[
        str | None,
        typer.Option(metavar="HEADER", help="Trust a proxy to name people in this.", rich_help_panel=_TEAM),
    ] = None,
    proxy_role: Annotated[
        Literal["auditor", "reviewer", "admin"] | None,
        typer.Option(help="For those whom it names and who have no token.", rich_help_panel=_TEAM),
    ] = None,
    rate_limit: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Requests a minute, for each token.", rich_help_panel=_TEAM),
    ] = 12_000,
    access_log: Annotated[
        bool,
        typer.Option("--access-log", help="Print each request's route and status.", rich_help_panel=_TEAM),
    ] = False,
) -> None:
    """Serve the web UI and the API, sweep every hour, and do the model's work."""
    from memdesk_store.service.opening import open_store
    from memdesk_store.storage.host.home import Home
    from memdesk_web.settings import Proxy, Settings

    if proxy_role and not proxy_header:
        raise InputError("--proxy-role needs --proxy-header.")
    proxy = (
        Proxy(proxy_header, os.environ.get("MEMDESK_PROXY_SECRET", ""), proxy_role) if proxy_header else None
    )
    settings = Settings(host, url, tuple(allow_host or ()), proxy, rate_limit, access_log, sweeps=True)
    with closing(open_store(Home.locate())) as store:
        _run_site(store, port, settings, open_browser=False)


@commands.add("demo --tui")
def demo(
    tui: Annotated[
        bool, typer.Option("--tui", help="Open the terminal console instead of the web UI.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the link in a browser.")] = True,
) -> None:
    """Look around a throw-away store that a scripted support agent has filled."""
    from memdesk import Desk
    from memdesk_console.demo import TOUR, demo_store

    if tui:
        require_terminal(_NO_TERMINAL)
    signal.signal(signal.SIGTERM, lambda _signal, _frame: sys.exit(0))  # so that the store is still removed
    with demo_store() as store:
        if tui:
            _run_console(Desk(store))
        else:
            print(TOUR, file=sys.stderr)
            _run_site(store, port, None, open_browser=browser)


@contextmanager
def _model_at_work() -> Iterator[None]:
    from memdesk_store.advice import background
    from memdesk_store.service.opening import open_store
    from memdesk_store.storage.host.home import Home
    from memdesk_store.storage.store import Caller

    with closing(open_store(Home.locate())) as store, background.working(store, Caller.person(store).tenant):
        yield


def _run_console(desk: "Desk") -> str | None:
    from memdesk_console.tui.app import Console

    app = Console(desk)
    wanted = app.run()
    if app.return_code:
        raise typer.Exit(app.return_code)
    return wanted


def _run_site(store: "Store", port: int, settings: "Settings | None", *, open_browser: bool) -> None:
    from memdesk_store.storage.store import Caller
    from memdesk_web import server

    def announce(link: str) -> None:
        if settings and settings.url:  # a team server's output ends up in logs, which must let nobody in
            print(
                f"Serving {settings.url}. `memdesk token create` makes a token to sign in with.", flush=True
            )
        else:
            print(f"Sign in at {link}", flush=True)
        print("Ctrl+C stops the server.", file=sys.stderr)
        if open_browser:
            Thread(target=webbrowser.open, args=[link], daemon=True).start()

    server.serve(Caller.person(store), settings, port=port, on_ready=announce)
