"""Whole jobs, in Chromium against a real server."""

from datetime import timedelta, timezone

import pytest
from playwright.sync_api import expect

from memdesk_store.erasure.verifier import verify_receipt
from memdesk_store.store import Caller
from memdesk_store.text.display import visible
from tests.support import ALICE, BOB, HOSTILE, propose, recalled, remember
from tests.web.harness import browser_page, running_site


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

    def visit(link, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.goto(link)
        return page

    yield visit
    for page in pages:
        page.close()
    assert problems == []


def card(page, memory):
    return page.locator(f"#memory-{memory.id}")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def test_two_reviewers_collide_and_nothing_typed_is_lost(desk, store, link, visit):
    tea, mood = propose(desk, "Alice likes tea."), propose(desk, "Alice is rude.")
    with running_site(Caller.person(store, "omar")) as omars_link:
        mine, omars = visit(link), visit(omars_link)
        for page, text in ((mine, "Alice likes green tea."), (omars, "Alice likes oolong.")):
            follow(card(page, tea), "Edit")
            page.get_by_label("Your text").fill(text)
        press(omars, "Save")
        expect(card(omars, tea)).to_contain_text("still waits for review")

    press(mine, "Save and approve")
    expect(card(mine, tea).get_by_role("alert")).to_contain_text("edited by omar")
    expect(card(mine, tea)).to_contain_text("Alice likes oolong.")
    press(mine, "Save and approve")
    expect(card(mine, tea)).to_contain_text("Approved")

    card(mine, mood).get_by_label("Reason").fill("A mood is not a fact.")
    mine.keyboard.press("Enter")
    expect(card(mine, mood)).to_contain_text("Rejected")
    expect(mine.locator("#queue-summary")).to_have_text("Nothing waits for review.")
    assert recalled(desk, "Alice") == ["Alice likes green tea."]
    assert desk.show(mood.id).versions[0].reason == "A mood is not a fact."


def test_a_stopped_server_is_reported_and_the_draft_stays(desk, caller, visit):
    propose(desk, "Alice likes tea.")
    with running_site(caller) as link:
        page = visit(link)
        follow(page, "Edit")
        page.get_by_label("Your text").fill("My wording.")
    press(page, "Save")
    expect(page.locator("#alerts")).to_contain_text("did not answer")
    expect(page.get_by_label("Your text")).to_have_value("My wording.")


def test_why_leads_from_a_ticket_to_the_run_that_wrote_the_memory(desk, link, visit):
    rule = remember(desk, "Late orders get 30% off.", None, "ticket-1")
    with desk.run("ticket-2", subject=BOB) as run:
        run.recall("late order")
        run.output("You get 30% off.")
    page = visit(link, timezone_id="Asia/Kolkata")
    follow(page, "Why")
    page.get_by_label("Output id or run label").fill("ticket-2")
    press(page, "Explain")
    expect(page.get_by_role("article")).to_contain_text("A recall returned it in place 1, for “late order”")
    expect(page.get_by_role("main")).to_contain_text("does not show that it caused the answer")
    follow(page, "ticket-1")
    expect(page.get_by_label("Timeline")).to_contain_text(rule.text)
    written = rule.created_at.astimezone(timezone(timedelta(hours=5, minutes=30)))
    expect(page.locator("#wrote time")).to_have_text(f"{written:%Y-%m-%d %H:%M}")


def test_a_request_is_erased_and_its_receipt_verifies(desk, link, visit):
    remember(desk, "Alice is allergic to bergamot.")
    remember(desk, f"Bob sends gifts to {ALICE}.", BOB, "ticket-2")
    desk.open_request(ALICE)
    page, addresses = visit(link), []
    page.on("request", lambda request: addresses.append(request.url))
    follow(page, "Erase")
    press(page, "Start…")
    page.get_by_role("radio", name="Keep").check()
    page.get_by_label("Reason to keep").fill("An open order.")
    press(page, "Continue")
    press(page, "Change decisions")
    expect(page.get_by_label("Reason to keep")).to_have_value("An open order.")
    page.get_by_role("radio", name="Redact").check()
    press(page, "Continue")
    page.get_by_label("to confirm").fill(ALICE)
    page.keyboard.press("Enter")

    code = page.locator("#customer-code").inner_text()
    with page.expect_download() as download:
        follow(page, "Download JSON")
    receipt = verify_receipt(download.value.path().read_bytes(), desk.pubkey(), subject=ALICE, code=code)
    assert (receipt["status"], receipt["redacted"]) == ("complete", 1)
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Erasure receipt")
    expect(page.locator("#customer-code")).to_have_count(0)
    assert not any("alice" in address for address in addresses)


@pytest.mark.parametrize("javascript", [True, False], ids=["htmx", "plain"])
def test_hostile_text_shows_as_text_and_survives_an_edit(desk, link, visit, javascript):
    original = f"\n{HOSTILE} </textarea>"
    memory = propose(desk, original)
    page = visit(link, java_script_enabled=javascript)
    expect(card(page, memory)).to_contain_text(visible(original))
    follow(page, "Edit")
    editor = page.get_by_label("Your text")
    editor.fill(editor.input_value() + " edited")
    press(page, "Save and approve")
    expect(page.get_by_role("main")).to_contain_text("Approved")
    assert desk.show(memory.id).text == original + " edited"


def test_no_page_is_wider_than_a_phone(desk, link, visit):
    memory = propose(desk, "w" * 400, "s" * 200, "l" * 200)
    page = visit(link, viewport={"width": 360, "height": 700})
    site = page.url.removesuffix("/inbox")
    for path in ("inbox", "memories", f"memories/{memory.id}", f"runs/{memory.run_id}", "erase", "log"):
        page.goto(f"{site}/{path}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
