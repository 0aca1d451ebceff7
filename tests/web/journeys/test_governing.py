"""Tracing an answer, erasing, importing and changing the policy."""

from datetime import timedelta, timezone

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from memdesk_store.privacy.erasure.verifier import verify_receipt
from tests.pausing import paused_search
from tests.support import ALICE, BOB, propose, remember, said_in, ticket
from tests.web.harness import address_of
from tests.web.journeys.steps import card, follow, press, toast

pytestmark = pytest.mark.slow


def test_a_pasted_answer_leads_to_the_writing_run_and_every_other_output(desk, link, visit):
    rule = remember(desk, "Late orders get 30% off.", None, "ticket-1")
    for label, said in (("ticket-2", "Sorry. Late orders get 30% off."), ("ticket-3", "Take a discount.")):
        with desk.run(label, subject=BOB) as run:
            run.recall("late order")
            run.output(said)
    page = visit(link, timezone_id="Asia/Kolkata")
    page.keyboard.type("gw")
    page.get_by_label("Answer, ticket or id").fill("orders get 30% off")
    press(page, "Explain")
    for place in (page.locator("#output"), card(page)):
        expect(place.locator("mark")).to_contain_text(["Late orders get 30"])
    assert "orders" not in page.url
    follow(page, "Every output it touched")
    expect(page.locator("#outputs")).to_contain_text("Take a discount.")
    page.go_back()
    follow(page, "Written in ticket-1")
    page.wait_for_load_state()
    page.keyboard.type("j")
    expect(page.locator(".step:focus")).to_contain_text(rule.text)
    written = rule.created_at.astimezone(timezone(timedelta(hours=5, minutes=30)))
    expect(page.locator("#wrote time")).to_have_text(f"{written:%Y-%m-%d %H:%M}")


def test_a_request_is_erased_and_its_receipt_verifies(desk, link, visit):
    remember(desk, "Alice is allergic to bergamot.")
    remember(desk, f"Bob sends gifts to {ALICE}.", BOB, "ticket-2")
    desk.open_request(ALICE)
    page, addresses = visit(link), []
    page.on("request", lambda request: addresses.append(request.url))
    follow(page, "Erasure")
    press(page, "Start…")
    page.get_by_role("radio", name="Keep").check()
    page.get_by_label("Reason to keep").fill("An open order.")
    press(page, "Continue")
    page.get_by_label("Reference").fill("PR-17")
    press(page, "Change decisions")
    expect(page.get_by_label("Reason to keep")).to_have_value("An open order.")
    page.get_by_role("radio", name="Redact the words").check()
    press(page, "Continue")
    expect(page.get_by_label("Reference")).to_have_value("PR-17")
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


def test_further_names_are_searched_with_progress_and_a_double_click_erases_once(desk, link, visit):
    remember(desk, "Alice is allergic to bergamot.")
    ticket(desk, "ticket-2", *(f"Parcel {number} is late. Nickname Zuzu." for number in range(51)))
    page, addresses = visit(link, "/erase"), []
    page.on("request", lambda request: addresses.append(request.url))
    page.get_by_label("Id", exact=True).fill(ALICE)
    press(page, "Preview")
    page.get_by_label("One a line").fill("Zuzu")
    with paused_search():
        press(page, "Search")
        expect(page.get_by_text("Searching other records for mentions: 0 of")).to_be_visible()
    page.get_by_role("radio", name="Redact the sentence").first.check()
    press(page, "Next")
    expect(page.get_by_text("Page 2 of 2")).to_be_visible()
    expect(page.get_by_role("radio", name="Redact the sentence").first).to_be_checked()
    page.get_by_text("Decide on this one separately").click()
    page.get_by_role("radio", name="Erase").last.check()
    assert Axe().run(page).response["violations"] == []
    press(page, "Continue")
    page.get_by_label("to confirm").fill(ALICE)
    page.get_by_role("button", name="Erase for good").dblclick()
    expect(page.locator("#customer-code")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
    [receipt] = desk.receipts()
    assert (receipt.status, receipt.redacted, said_in(desk, "ticket-2").count(None)) == ("complete", 50, 1)
    assert "Zuzu" not in str([addresses, page.context.storage_state()])


def test_an_upload_is_previewed_and_imported_and_the_log_proves_it(desk, link, visit):
    page = visit(link)
    follow(page, "Upload a file")
    file = {"name": "notes.csv", "mimeType": "text/csv", "buffer": b"text;subject\r\nLikes tea.;ada\r\n"}
    page.get_by_label("File").set_input_files(file)
    press(page, "Preview")
    expect(page.locator("#outcome")).to_contain_text("Nothing is stored")
    assert desk.list() == []
    press(page, "Import")
    expect(page.locator("#outcome")).to_contain_text("Imported")
    follow(page, "Audit log")
    with page.expect_navigation(url="**/log?action=memory.imported"):
        page.wait_for_load_state()
        page.get_by_role("combobox").select_option("memory.imported")
    page.get_by_title("Its proof").click()
    expect(page.get_by_role("main")).to_contain_text("It is in the signed log")
    page.goto(address_of(link) + "/log/verify")
    press(page, "Verify now")
    expect(page.get_by_role("status")).to_contain_text("The log is intact")


def test_a_policy_draft_outlasts_a_dry_run_and_a_revocation_and_still_meets_its_conflict(desk, link, visit):
    desk.apply_policy('[[rule]]\nname = "old"\naction = "approve"\nsample = 0')
    propose(desk, "Alice likes tea.")
    page = visit(link, "/policy")
    draft, reason = page.locator("#text-area"), page.get_by_label("Reason to apply")
    draft.fill("# mine")
    reason.fill("Agreed")
    press(page, "Dry run")
    expect(page.locator("#trial")).to_be_visible()
    draft.fill("# mine, and more")
    desk.apply_policy("# theirs")
    press(page, "Revoke…")
    press(page, "Send them back")
    expect(toast(page)).to_be_visible()
    expect(page.locator("#trial")).to_be_visible()
    assert (draft.input_value(), reason.input_value()) == ("# mine, and more", "Agreed")
    press(page, "Apply")
    expect(page.locator("#conflict del")).to_have_text("# theirs")
    assert Axe().run(page).response["violations"] == []
    press(page, "Replace theirs")
    expect(page.locator("#conflict")).to_have_count(0)
    assert (desk.policy().text, desk.log(action="policy.applied")[0].reason) == ("# mine, and more", "Agreed")
