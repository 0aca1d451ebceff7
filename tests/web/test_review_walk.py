"""Two reviewers and an agent, at random, in Chromium. `tests/review_walk.py` has what must hold."""

from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from memdesk_store.storage.store import Caller
from tests.review_walk import REVIEWERS, SEEDS, Step, Walk
from tests.web.harness import address_of, browser_page, running_site

pytestmark = pytest.mark.slow

STEPS = 45

# Notes what is on the page at the moment of each key and click, and whether a request is under way.
WITNESS = """
window.seen = { listed: [], read: [] };
const refs = (element) => element?.outerHTML.match(/m[0-9a-z]{11}@\\d+/g) ?? [];
for (const name of ["keydown", "pointerdown"]) addEventListener(name, () => {
  seen.listed.push(...refs(document.querySelector("#main")));
  seen.read.push(document.querySelector("article[data-ref]")?.dataset.ref);
}, true);
const running = new Set();
const show = () => document.documentElement.toggleAttribute("data-busy", running.size > 0);
addEventListener("htmx:before:request", (e) => e.defaultPrevented || (running.add(e.detail.ctx), show()));
document.addEventListener("htmx:finally:request", (e) => {
  setTimeout(() => (running.delete(e.detail.ctx), show()), 20);
});
"""
TEXT = """document.body.innerText + [...document.querySelectorAll("input, textarea")].map((f) => f.value)"""


class Reviewer:
    def __init__(self, walk, name, page):
        self.walk, self.name, self.page = walk, name, page
        self.random = walk.random

    def take_a_step(self):
        self.settle()
        self.page.evaluate("""() => {
            window.seen = { listed: [], read: [] };
            for (const old of document.querySelectorAll(".toast, .skipped")) old.dataset.old = "";
        }""")
        moves = [self.key] * 4 + [self.burst, self.reject] * 2 + [self.click, self.double_click, self.refresh]
        step = self.random.choice(moves)()
        self.settle()
        seen = self.page.evaluate("seen")
        step.listed, step.read, step.screen = set(seen["listed"]), set(seen["read"]), self.page.evaluate(TEXT)
        if not step.did.startswith("burst"):
            step.said = " ".join(
                self.page.locator(":is(.toast, .skipped):not([data-old])").all_inner_texts()
            ).strip()
        self.walk.check(step)
        self.page.keyboard.press("Escape")

    def key(self):
        key = self.random.choice("aaasjk  *um")
        self.page.keyboard.type(key)
        return Step(self.name, repr(key))

    def burst(self):
        keys = "".join(self.random.choices("aasj", k=4))
        with self.slow_server():
            self.page.keyboard.type(keys)
            self.walk.propose()
        return Step(self.name, f"burst {keys}")

    def reject(self):
        """A colleague may decide the card, and the list refresh, while the reason is half typed."""
        if not self.page.locator("[data-key=r]:visible").count():
            return self.refresh()
        reason, is_disturbed = self.walk.reason(), self.random.random() < 0.5
        self.page.keyboard.type(f"r{reason[:4]}")
        if is_disturbed:
            for card in self.page.locator("article[data-ref]").all():
                self.walk.interfere(card.get_attribute("data-ref"))
            self.refresh()
        self.page.keyboard.type(reason[4:])
        self.page.keyboard.press(self.random.choice(["Enter", "Control+Enter"]))
        return Step(self.name, f"reject, disturbed={is_disturbed}", reason=reason)

    def click(self):
        if rows := self.page.locator("#entries .row-link").all():
            self.random.choice(rows).click()
        return Step(self.name, "click a row", most=0)

    def double_click(self):
        """The second click comes after the next card has."""
        button = self.page.locator("article footer [data-key=a]:visible")
        for _ in range(button.count()):
            button.click()
            self.settle()
            self.page.mouse.down(click_count=2)
            self.page.mouse.up(click_count=2)
        return Step(self.name, "double-click Approve", most=1)

    def refresh(self):
        self.page.clock.fast_forward(5_000)
        self.settle()
        return Step(self.name, "refresh", most=0)

    @contextmanager
    def slow_server(self):
        held = []
        is_slow = True
        self.page.route("**/*", lambda route: held.append(route) if is_slow else route.continue_())
        yield
        is_slow = False
        for route in held:
            route.continue_()
        self.settle()
        self.page.unroute_all(behavior="wait")

    def settle(self):
        expect(self.page.locator("html")).not_to_have_attribute("data-busy", "", timeout=60_000)


@pytest.mark.parametrize("seed", SEEDS)
def test_only_what_was_shown_is_decided(desk, store, seed):
    walk, reviewers, errors = Walk(desk, seed), [], []
    with ExitStack() as stack:
        links = [stack.enter_context(running_site(Caller.person(store, name))) for name in REVIEWERS]
        browser = stack.enter_context(browser_page()).context.browser
        for name, link in zip(REVIEWERS, links, strict=True):
            page = browser.new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.add_init_script(WITNESS)
            page.clock.install()
            page.goto(link)
            page.goto(address_of(link) + "/inbox")
            reviewers.append(Reviewer(walk, name, page))
        first_cards = {each.page.locator("article[data-ref]").get_attribute("data-ref") for each in reviewers}
        assert len(first_cards) == 2

        for _ in range(STEPS):
            if walk.random.random() < 0.6:
                walk.propose()
            walk.random.choice(reviewers).take_a_step()
    assert errors == []
    assert {"approved", "rejected", "snoozed"} <= set(walk.done)
