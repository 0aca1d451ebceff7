"""Deciding on an erasure's mentions, and what surrounds a request."""

import ast
import io
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from memdesk import Request
from memdesk_web.wording import for_the_web
from tests.support import ALICE, BOB, ROOT, remember, said_in, ticket
from tests.web.test_erase import confirm, preview
from tests.web.test_permissions import signed_in


@pytest.fixture(autouse=True)
def _allergy(desk):
    remember(desk, "Is allergic to bergamot.")


def send(client, page, **fields):
    """Send the page's form, with the names that its text area holds."""
    names = re.search(r'name="also".*?>\n(.*?)</textarea>', page.html, re.DOTALL)
    form = next(form for form in page.forms if "carried" in form[1])
    return client.fill(form, **({"also": names[1]} if names else {}) | fields)


def search(client, names):
    return send(client, preview(client), also=names, go="decide:1")


def keys(page):
    """The ids that the page offers a decision on."""
    return list(dict.fromkeys(re.findall(r'name="(verdict:\w+)"', page.html)))


def test_a_conversation_is_one_decision_and_a_single_mention_can_differ(client, desk):
    *_, paid = ticket(desk, "ticket-2", "Hello. Ali is diabetic.", "Ring 07700 900123. Thanks.", "Ali paid.")
    page = search(client, "Ali, 07700900123")
    assert "Redact the sentence Hello. [redacted] Redact the words Hello. [redacted] is diabetic." in re.sub(
        r"(sentence|words) ?", r"\1 ", page.text
    )
    page = send(client, page, **{keys(page)[0]: "redact-sentence", f"verdict:{paid}": "redact"})
    assert "2 will lose the whole sentence, 1 will be redacted" in page.text
    assert "Ali" not in confirm(client, page).text
    assert said_in(desk, "ticket-2") == ["Hello. [redacted]", "[redacted] Thanks.", "[redacted] paid."]


def test_every_mention_is_on_some_page_and_no_decision_is_lost_between_them(client, desk, monkeypatch):
    monkeypatch.setattr("memdesk_web.paging.SIZE", 2)
    monkeypatch.setattr("memdesk_web.paging.by_number.__defaults__", ("page", 2))
    steps = ticket(desk, "ticket-2", *(f"Parcel {number} is for Ali." for number in range(5)))
    page = search(client, "Ali")
    for _ in range(3):
        shown = [key for key in keys(page) if key.removeprefix("verdict:") in steps]
        reasons = {key.replace("verdict", "reason"): "Tax & duty = due" for key in shown}
        page = send(client, page, **dict.fromkeys(shown, "keep"), **reasons, go="decide:undecided")
    confirm(client, send(client, page))
    [receipt] = desk.receipts()
    assert {kept["id"]: kept["reason"] for kept in receipt.kept} == dict.fromkeys(steps, "Tax & duty = due")


def test_taking_a_name_back_or_mistyping_one_costs_no_other_decision(client, desk):
    [ali], [sis] = ticket(desk, "ticket-2", "Ali paid."), ticket(desk, "ticket-3", "Sis paid.")
    page = send(client, search(client, "Ali\nSis"), **{f"verdict:{ali}": "redact", f"verdict:{sis}": "erase"})
    page = send(client, page, also="Ali\nS", go="decide:1")
    assert "two characters or more" in page.text
    confirm(client, send(client, send(client, page, also="Ali", go="decide:1")))
    assert said_in(desk, "ticket-2") + said_in(desk, "ticket-3") == ["[redacted] paid.", "Sis paid."]


def test_mentions_that_a_decision_brings_to_light_are_asked_about(client, desk):
    words = "keeps a spare key under the third flower pot by the green door"
    remember(desk, f"{ALICE} {words}", BOB, "ticket-2", evidence="Seen")
    ticket(desk, "ticket-3", f"I hear that she {words}", subject="cy@example.com")
    page = preview(client)
    assert "Takes all its versions" in page.text
    page = send(client, page, **{keys(page)[0]: "erase"})
    assert "1 further mention has come to light" in page.text
    assert "Will be erased: all its versions" in send(client, page).text


def test_a_new_mention_that_an_earlier_decision_covers_is_shown_first(client, desk):
    ticket(desk, "ticket-2", f"{ALICE} paid.")
    page = preview(client)
    page = send(client, page, **{keys(page)[0]: "erase"})
    ticket(desk, "ticket-2", f"My own refund, which {ALICE} knows about.")
    refused = confirm(client, page)
    assert (refused.status, desk.receipts()) == (409, [])
    assert "already cover 1: Will be erased: My own refund" in refused.text


def test_a_held_mention_is_never_said_to_be_erased(client, desk):
    ticket(desk, "ticket-2", f"{ALICE} paid.")
    desk.hold(subject=BOB, reason="An audit")
    page = preview(client)
    assert keys(page) == []
    assert "1 will be kept" in send(client, page, **{"verdict:all": "erase"}).text


def test_a_step_that_goes_with_the_target_is_shown_and_can_be_redacted_instead(client, desk):
    memory = remember(desk, "Has a locker with the combination four, nine and two.", label="ticket-2")
    [step] = ticket(desk, "ticket-3", f"Hello. {memory.text}", subject=ALICE)
    page = preview(client, memory.id, "memory")
    assert "Their own steps that quote it" in page.text
    confirm(client, send(client, page, **{f"verdict:{step}": "redact-sentence"}), typed=memory.id)
    assert said_in(desk, "ticket-3") == ["Hello. [redacted]"]


def test_a_double_click_erases_once_and_both_answers_have_the_code(client, desk):
    page = preview(client)
    with ThreadPoolExecutor() as pool:
        answers = [*pool.map(lambda _: confirm(client, page), range(2)), confirm(client, page)]
    [code] = {answer.form("/printable")[1]["code"] for answer in answers}
    assert code
    assert len(desk.receipts()) == 1


@pytest.mark.parametrize("role", ["auditor", "reviewer"])
def test_other_roles_get_a_preview_and_no_button_that_would_fail(desk, store, role):
    ticket(desk, "ticket-2", f"{ALICE} paid.")
    desk.open_request(ALICE)
    client = signed_in(store, role)
    start = client.open("/erase")
    assert not any(action.startswith("/requests") for action in start.actions)
    page = client.fill(start.form("/erase/preview", kind="subject"))
    page = send(client, page, **{"verdict:all": "redact"})
    assert "1 will be redacted" in page.text
    assert "/erase/confirm" not in page.actions


def test_a_held_request_shows_its_hold_and_receipt_and_is_not_overdue(client, desk, server):
    def overdue():
        token = server.token("auditor", f"monitor-{desk.pulse().events}")
        metrics = client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
        pages = client.open("/erase").text, client.open("/").text
        return ["overdue_erasure_requests 1" in metrics, *("overdue" in text.lower() for text in pages)]

    desk.open_request(ALICE, Request(received="40d"))
    assert overdue() == [True] * 3
    hold = desk.hold(subject=ALICE, reason="An open dispute", until="2999-06-15")
    desk.export(io.StringIO())
    receipt = desk.erase(subject=ALICE)
    assert overdue() == [False] * 3
    assert f"Hold {hold.id} Partial receipt {receipt.id}" in client.open("/erase").text
    page = client.open(f"/receipts/{receipt.id}")
    assert "until 2999-06-1" in page.text
    assert "/log/key" in page.links
    assert receipt.recipients["exports"]
    assert not re.search(r"\dT\d", page.text)


def test_a_request_from_someone_without_records_names_similar_ids(client):
    page = client.submit("/requests", {"name": ALICE.upper()})
    assert "nothing is stored under that id" in page.text
    assert f"Nearly the same id: {ALICE}" in page.text


def test_a_true_receipt_is_never_said_not_to_check_out(client, desk):
    receipt = desk.erase(subject=ALICE)
    for content, fields, advice in (
        (receipt.to_html(), {}, "Check the JSON file"),
        (receipt.to_json(), {"subject": ALICE}, "is genuine"),
        (receipt.to_json(), {"key": "junk"}, "downloaded from a receipt's page"),
    ):
        text = client.upload("/receipts/check", "receipt", content.encode(), **fields).text
        assert advice in text
        assert "does not check out" not in text


def test_no_message_that_can_reach_the_site_speaks_of_a_command():
    only_commands_reach = re.compile(r"service/(maintenance|opening)|connectors/(sync|importers)|copies|git_")
    messages = [
        node.value
        for path in (ROOT / "store").rglob("*.py")
        if not only_commands_reach.search(path.as_posix())
        for parent in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if not isinstance(parent, ast.Expr)  # a docstring
        for node in ast.iter_child_nodes(parent)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    syntax = re.compile(r"`memdesk |\w --[a-z]")
    assert any(map(syntax.search, messages))
    assert [message for message in messages if syntax.search(for_the_web(message))] == []
    assert for_the_web("Erase it: memdesk erase --run r1") == "Erase it: run r1"
