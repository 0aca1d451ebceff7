"""Whole jobs, in Chromium against a real server."""

import pytest
from playwright.sync_api import expect

from tests.web.harness import address_of, browser_page, running_site

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with browser_page() as page:
        yield page.context.browser


@pytest.fixture
def link(caller):
    with running_site(caller) as link:
        yield link


@pytest.fixture
def visit(browser):
    """Opens a link in a fresh profile. A script error or a breach of the content policy fails the test."""
    pages, problems = [], []

    def visit(link, path=None, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.goto(link)
        if path:
            page.goto(address_of(link) + path)
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []
