"""What holds on any page: for phones, screen readers, links and hostile text."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from memdesk_console.demo import demo_store
from memdesk_store.core.display import visible
from memdesk_store.storage.store import Caller
from tests.support import ALICE, HOSTILE, propose
from tests.web.client import Client, crawl
from tests.web.harness import address_of, running_site
from tests.web.journeys.steps import card, fill_inbox, follow, press, states, toast

pytestmark = pytest.mark.slow


def one_of_each_page(caller):
    by_path = {}
    for address in crawl(Client(caller).sign_in()):
        by_path.setdefault(
            re.sub(r"/[a-z][0-9a-z]{11}\b.*|/\d+|\?(?!at=|output=|edit=).*|=.*", "/", address), address
        )
    return list(by_path.values())


def test_a_phone_without_javascript_reviews_with_links_dialogs_and_marks(desk, link, visit, tmp_path):
    queue = fill_inbox(desk, tmp_path, 4)
    page = visit(link, java_script_enabled=False, viewport={"width": 360, "height": 700})
    press(page, "Menu")
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="Inbox").click()
    follow(page, queue[0].text)
    press(page, "Approve with limits…")
    page.get_by_label("Expires").fill("30d")
    press(page.get_by_role("dialog"), "Approve")
    expect(card(page)).to_contain_text(queue[1].text)
    follow(card(page), "Inbox")
    for memory in queue[1:3]:
        page.get_by_label(f"Mark {memory.id}").check()
    press(page, "Reject marked")
    expect(toast(page)).to_contain_text("Rejected: 2 memories")
    assert states(desk, queue) == ["active", "rejected", "rejected", "pending"]
    assert desk.show(queue[0].id).expires_at


@pytest.mark.parametrize("javascript", [True, False], ids=["htmx", "plain"])
def test_hostile_text_shows_as_text_and_survives_an_edit(desk, link, visit, javascript):
    original = f"\n{HOSTILE} </textarea>"
    memory = propose(desk, original)
    page = visit(link, "/inbox", java_script_enabled=javascript)
    expect(card(page)).to_contain_text(visible(original))
    follow(page, "Edit")
    editor = page.get_by_label("Your text")
    editor.fill(editor.input_value() + " edited")
    press(page, "Save and approve")
    expect(toast(page)).to_contain_text("Approved")
    assert desk.show(memory.id).text == original + " edited"


def test_a_link_keeps_its_anchor_through_signing_in(desk, link, visit):
    wanted = f"{address_of(link)}/inbox?show=secret#main"
    page = visit(wanted)
    page.get_by_label("Token").fill(desk.create_token("bo", "reviewer").token)
    with page.expect_navigation(url=wanted, wait_until="commit"):
        press(page, "Sign in")
    expect(page.get_by_role("navigation", name="Sections")).to_be_visible()


def test_on_a_phone_no_message_covers_the_menu_and_memories_follow_their_filters(desk, link, visit):
    for number in range(12):
        with desk.run(agent=f"agent-{number}", subject=ALICE) as run:
            run.propose(f"Fact {number}.")
    page = visit(link, "/memories?done=applied", viewport={"width": 360, "height": 700})
    menu = page.get_by_role("button", name="Menu").bounding_box()
    assert toast(page).bounding_box()["y"] >= menu["y"] + menu["height"]
    filters, first = page.locator(".facets").bounding_box(), page.locator(".rows > li").first.bounding_box()
    assert filters["height"] < 180
    assert first["y"] - filters["y"] - filters["height"] < 80


def test_no_page_is_wider_than_a_phone(desk, caller, link, visit):
    with desk.run("l" * 200, agent="a" * 200, subject="s" * 200) as run:
        desk.approve(run.propose("w" * 400, evidence="e" * 400, key="k").ref)
        run.recall("w" * 400)
        run.output("w" * 400)
        run.propose("x" * 400, key="k")
    page = visit(link, viewport={"width": 360, "height": 700})
    for path in one_of_each_page(caller):
        page.goto(address_of(link) + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_axe_finds_nothing_serious_on_any_page_in_light_or_dark(visit):
    findings, axe = [], Axe()

    def examine():
        for scheme, options in (
            ("light", {}),
            ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}),
        ):
            page.emulate_media(color_scheme=scheme)
            findings.extend(
                (page.url, scheme, found["id"], found["nodes"][0]["html"][:200])
                for found in axe.run(page, options=options | {"resultTypes": ["violations"]}).response[
                    "violations"
                ]
                if found["impact"] in ("serious", "critical")
            )

    with demo_store() as store, running_site(caller := Caller.person(store)) as link:
        page = visit(link)
        unlinked = ["/runs/ticket-107/compare?other=ticket-105", "/nowhere", "/sign-in"]
        for path in (*one_of_each_page(caller), *unlinked):
            page.goto(address_of(link) + path)
            examine()
        for path, keys in (("/inbox", "A"), ("/inbox", " "), ("/inbox", "?"), ("/playground", "late tea\n")):
            page.goto(address_of(link) + path)
            page.keyboard.type(keys)
            expect(page.locator(".dialog:visible, #bulk:visible, #hits")).to_be_visible()
            examine()
        page.goto(address_of(link) + "/erase")
        leads_to = {
            "Start…": "Mentions to decide",
            "Continue": "This cannot be undone",
            "Erase for good": "Checks",
        }
        for button, heading in leads_to.items():
            if button == "Erase for good":
                page.get_by_label("to confirm").fill("cleo@example.com")
            press(page, button)
            expect(page.get_by_role("heading", name=heading)).to_be_visible()
            page.wait_for_load_state()
            examine()
    assert findings == []
