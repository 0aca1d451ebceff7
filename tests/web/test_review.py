import pytest

from memdesk import Desk
from memdesk_store.inputs import MAX_MEMORY
from tests.support import ALICE, propose, recalled, remember, write_jsonl
from tests.web.client import FRAGMENT


@pytest.mark.parametrize("path", ["/inbox", "/memories", "/runs"])
def test_an_empty_store_says_how_to_import(client, path):
    assert "memdesk import" in client.open(path).text


def test_a_card_shows_all_that_a_decision_needs(client, desk, clock):
    remember(desk, "Refunds within 90 days.", key="refunds")
    edit = propose(
        desk, "Refunds within 365 days.", label="ticket-2", key="refunds", evidence="A friend said so."
    )
    clock.advance(weeks=8)
    page = client.open("/inbox")
    for expected in ("365 days", "90 days", "A friend said so.", f"user {ALICE}", "ticket-2"):
        assert expected in page.text
    assert "1 memory waits for review, the oldest for 56 days" in page.text
    assert page.actions == [f"/memories/{edit.id}@2/approve", f"/memories/{edit.id}@2/reject"]


def test_an_imported_card_says_when_it_is_live_at_source(client, desk, tmp_path):
    folder = tmp_path / "memory"
    folder.mkdir()
    (folder / "MEMORY.md").write_text("- [Tea](tea.md) - brewing\n")
    (folder / "tea.md").write_text(
        "---\nname: Tea rules\ndescription: How we brew\n---\nSteep for 3 minutes.\n"
    )
    desk.import_(folder)
    text = client.open("/inbox").text
    assert "Tea rules How we brew Steep for 3 minutes." in text
    assert "Live at source" in text
    (folder / "tea.md").unlink()
    assert "Live at source" not in client.open("/inbox").text


def test_the_stores_warning_is_a_banner(client, store):
    store.warning = "This data is older than its keys."
    assert store.warning in client.open("/runs").text


def test_approving_without_javascript_returns_to_the_inbox(client, desk):
    memory = propose(desk, "Alice likes tea.")
    page = client.submit(f"/memories/{memory.ref}/approve", {"origin": "inbox"})
    assert page.response.url.path == "/inbox"
    assert "Approved." in page.text
    assert recalled(desk, "tea") == ["Alice likes tea."]


def test_a_decision_must_name_its_version(client, desk):
    memory = propose(desk, "Alice likes tea.")
    assert client.submit(f"/memories/{memory.id}/approve").status == 400
    assert desk.show(memory.id).state == "pending"


@pytest.mark.parametrize(("button", "state"), [({}, "pending"), ({"approve": "true"}, "active")])
def test_an_edit_is_approved_only_when_asked(client, desk, button, state):
    memory = propose(desk, "Alice likes tea.")
    client.submit(f"/memories/{memory.ref}/edit", {"text": "Green tea.\r\nNo sugar."} | button)
    edited = desk.show(memory.id)
    assert (edited.text, edited.state) == ("Green tea.\nNo sugar.", state)


def test_the_longest_memory_fits_in_a_form(client, desk):
    memory = propose(desk, "Alice likes tea.")
    client.submit(f"/memories/{memory.ref}/edit", {"text": "🍵" * MAX_MEMORY})
    assert len(desk.show(memory.id).text) == MAX_MEMORY


@pytest.mark.parametrize("headers", [None, FRAGMENT], ids=["page", "fragment"])
def test_a_conflict_shows_the_new_version_and_keeps_what_was_typed(client, desk, store, headers):
    memory = propose(desk, "Alice likes tea.")
    Desk(store, actor="omar").edit(memory.ref, "Alice likes oolong.")
    page = client.submit(
        f"/memories/{memory.ref}/edit", {"text": "My wording.", "reason": "My reason."}, headers
    )
    assert page.status == 409
    for expected in ("edited by omar", "Alice likes oolong.", "My wording.", "My reason."):
        assert expected in page.html
    assert page.actions == [f"/memories/{memory.id}@2/edit"]


def test_a_late_rejection_says_who_decided_first(client, desk, store):
    memory = propose(desk, "Alice likes tea.")
    Desk(store, actor="omar").approve(memory.ref)
    page = client.submit(f"/memories/{memory.ref}/reject", {"reason": "Hearsay."}, FRAGMENT)
    assert page.status == 409
    assert "approved by omar" in page.text
    assert "not recorded: Hearsay." in page.text


def test_the_draft_of_a_memory_erased_meanwhile_is_not_sent_back(client, desk):
    memory = propose(desk, "Alice likes tea.")
    desk.erase(memory=memory.id)
    page = client.submit(f"/memories/{memory.ref}/edit", {"text": "Alice likes tea a lot."})
    assert page.status == 403
    assert "likes tea" not in page.html


@pytest.mark.parametrize("start", ["/inbox", "/memories", "/memories?q=fact&state=pending", "/log"])
def test_paging_reaches_every_memory_once(client, desk, tmp_path, start):
    desk.import_(write_jsonl(tmp_path / "facts.jsonl", *({"text": f"Fact {n}"} for n in range(60))))
    first = client.open(start)
    second = client.open(first.next)
    shown = [link for link in first.links + second.links if link.endswith("@1")]
    assert sorted(shown) == sorted(f"/memories/{memory.ref}" for memory in desk.list())
    assert second.next is None
