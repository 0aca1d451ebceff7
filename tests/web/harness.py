"""A real server and a real browser, as plain context managers."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

from tests.browser import find_chromium
from tests.server import running

CHROMIUM = find_chromium()  # now, while HOME still leads to a browser that Playwright installed
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def running_site(caller, settings=None):
    """Serve on a free port, and yield the sign-in link."""
    with running(caller, settings) as (_, link):
        yield link


@contextmanager
def browser_page(**options):
    """Yield a page; `options` go to Playwright's `new_context`.

    Playwright keeps an event loop in this thread until the block ends, so async code must run outside it.
    """
    assert CHROMIUM, "No Chromium was found. `python -m tests.browser` installs one."
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)) as browser,
    ):
        yield browser.new_context(**options).new_page()


def address_of(link):
    return link.partition("/sign-in")[0]
