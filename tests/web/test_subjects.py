import pytest

from memdesk import RefusedError
from memdesk_web.forms import pack
from tests.support import ALICE, BOB, propose, remember


@pytest.fixture
def page(client, desk):
    remember(desk, "Bob likes mint.", BOB)
    return client.open(f"/subjects/{remember(desk, 'Alice likes tea.').id}")


def test_a_subjects_lists_are_theirs_alone_and_no_address_names_them(client, page):
    found = client.submit("/subjects", {"q": "ALICE"})
    assert (ALICE in found.text, BOB in found.text) == (True, False)
    assert [link for link in page.links + found.links if "alice" in link] == []
    lists = [client.open(link).text for link in page.links if "about=" in link]
    assert len(lists) >= 3
    assert all(ALICE in text and BOB not in text for text in lists)


@pytest.mark.parametrize("format", ["json", "html"])
def test_an_export_is_theirs_alone_and_is_logged(client, desk, page, format):
    export = client.fill(page.form("/export", format=format))
    assert ("likes tea" in export.html, "likes mint" in export.html) == (True, False)
    assert export.response.headers["content-disposition"].startswith("attachment")
    assert desk.log(limit=1)[0].action == "export.subject"


def test_a_request_and_a_hold_are_recorded_and_ended(client, desk, page, clock):
    page = client.fill(page.form("/requests"), reference="ticket-9", due="7d")
    page = client.fill(page.form("/holds"), reason="A dispute.")
    assert [held.target for held in desk.holds()] == [ALICE]
    clock.advance(days=9, minutes=1)
    assert "Overdue by 2 days" in client.open("/erase").text
    assert "1 erasure request is past due" in client.open("/").text
    client.fill(page.form("/withdraw"), reason="She changed her mind.")
    client.fill(page.form("/release"))
    assert (desk.requests(), desk.holds()) == ([], [])


def test_an_alias_and_do_not_remember_take_effect(client, desk, page):
    assert "Also known as customer-7" in client.fill(page.form("/alias"), alias="customer-7").text
    client.fill(page.form("/remember"))
    client.submit("/do-not-remember", {"name": "stranger"})
    for name in ("customer-7", "stranger"):
        with pytest.raises(RefusedError):
            propose(desk, "Has moved.", name)


def test_a_merge_does_what_its_preview_showed_and_an_alias_can_be_removed(client, desk, page):
    preview = client.fill(page.form("/merge/preview"), other=BOB)
    assert f"The records of {BOB} (1 memory and 1 run) pass to {ALICE}" in preview.text
    propose(desk, "Bob has moved.", BOB)
    assert "changed since the preview" in client.fill(preview.form("/merge")).text
    preview = client.fill(page.form("/merge/preview"), other=BOB)
    page = client.fill(preview.form("/merge"))
    assert f"Also known as {BOB}" in page.text
    assert "All records stay" in client.fill(page.form("/unalias"), alias=pack(BOB)).text
    assert [(each.subject, each.memories) for each in desk.subjects()] == [(ALICE, 3)]
    assert desk.subject(ALICE).aliases == []
