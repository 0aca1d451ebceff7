"""Opening the terminal console and the web UI."""

import signal
import sys
import webbrowser
from contextlib import closing
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

from memdesk_console.cli.common import Commands, opened, require_terminal

if TYPE_CHECKING:
    from memdesk import Desk
    from memdesk_store.store import Store

commands = Commands("Open")

_NO_TERMINAL = "The console needs a terminal. `memdesk --help` lists the commands for scripts."


def console() -> None:
    require_terminal(_NO_TERMINAL)
    with opened() as desk:
        _run_console(desk)


@commands.add("serve --port 8400")
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8321,
) -> None:
    """Serve the web UI on this machine, and print a sign-in link."""
    from memdesk_store.home import Home
    from memdesk_store.opening import open_store

    with closing(open_store(Home.locate())) as store:
        _run_site(store, port, open_browser=False)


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
            _run_site(store, port, open_browser=browser)


def _run_console(desk: "Desk") -> None:
    from memdesk_console.tui.app import Console

    Console(desk).run()


def _run_site(store: "Store", port: int, *, open_browser: bool) -> None:
    from memdesk_store.store import Caller
    from memdesk_web import server

    def announce(link: str) -> None:
        print(f"Sign in at {link}", flush=True)
        print("Ctrl+C stops the server.", file=sys.stderr)
        if open_browser:
            Thread(target=webbrowser.open, args=[link], daemon=True).start()

    server.serve(Caller.person(store), port=port, on_ready=announce)
