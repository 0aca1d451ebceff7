"""What a person does on a page, and what they look at."""

import pytest

from tests.support import write_jsonl


def card(page):
    return page.get_by_role("article")


def toast(page):
    return page.locator(".toast")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def hold(page, pattern):
    """Hold back the requests that match. A page that is open already may be slow to heed a new route."""
    held = []
    page.route(pattern, lambda route: held.append(route))
    page.reload()
    return held


def release(page, held):
    """Let the first request that a route has held go on, once it has come."""
    for _ in range(3_000):
        if held:
            return held[0].continue_()
        page.wait_for_timeout(10)
    return pytest.fail("No request was made.")


def fill_inbox(desk, folder, count):
    desk.import_(
        write_jsonl(folder / "facts.jsonl", *({"text": f"Order {n} was a gift."} for n in range(count)))
    )
    return desk.inbox()


def states(desk, memories):
    return [desk.show(memory.id).state for memory in memories]
