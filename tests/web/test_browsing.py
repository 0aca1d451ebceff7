import pytest

from tests.support import ALICE, HOSTILE, propose, recalled, remember, write_jsonl
from tests.web.client import Page


def test_search_and_state_combine_in_the_address(client, desk):
    remember(desk, "Alice likes green tea.")
    remember(desk, "Alice rides a bicycle.")
    propose(desk, "Alice likes black tea.")
    text = client.open("/memories", q="tea", state="active").text
    assert "green tea" in text
    assert "black tea" not in text
    assert "bicycle" not in text


def test_history_says_who_decided_and_why_and_offers_the_roll_back(client, desk):
    memory = desk.approve(propose(desk, "Alice likes tea.").ref, reason="She said so.")
    desk.edit(memory.ref, "Alice likes coffee.")
    page = client.open(f"/memories/{memory.id}")
    assert "Approved by reviewer (person)" in page.text
    assert "She said so." in page.text
    [rollback] = [action for action in page.actions if action.endswith("/rollback")]
    client.submit(rollback, {"to": page.hidden["to"]})
    assert recalled(desk, "likes") == ["Alice likes tea."]


def test_a_memory_expires_now_or_at_a_time(client, desk):
    memory = remember(desk, "Alice likes tea.")
    expire = f"/memories/{memory.ref}/expire"
    assert "is not a time" in client.submit(expire, {"at": "soon"}).text
    client.submit(expire, {"at": "30d"})
    assert recalled(desk, "tea") == ["Alice likes tea."]
    client.submit(expire, {"at": ""})
    assert recalled(desk, "tea") == []


def test_a_note_is_promoted_into_the_inbox(client, desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        note = run.note("Alice likes tea.")
    promote = f"/memories/{note.ref}/promote"
    assert promote in client.open(f"/memories/{note.id}").actions
    client.submit(promote)
    assert [memory.text for memory in desk.inbox()] == ["Alice likes tea."]


def test_a_timeline_tells_returned_from_withheld(client, desk):
    remember(desk, "Alice likes green tea.")
    propose(desk, "Alice likes black tea.")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("tea")
        run.recall("zeppelin")
        answer = run.output("Green it is.")
    page = client.open(f"/runs/{run.id}")
    assert "Returned Alice likes green tea." in page.text
    assert "Withheld: not approved Alice likes black tea." in page.text
    assert "Nothing was returned." in page.text
    assert f"/why?output={answer.id}" in page.links


def test_a_link_to_a_step_opens_the_page_that_holds_it(client, desk):
    with desk.run("ticket-1") as run:
        steps = [run.message(f"Message {number}.") for number in range(51)]
    text = client.open(f"/runs/{run.id}", step=steps[-1].id).text
    assert "Message 50." in text
    assert "Message 49." not in text


def test_a_run_says_when_its_transcript_is_gone_or_it_was_erased(client, desk, tmp_path):
    desk.import_(
        write_jsonl(tmp_path / "facts.jsonl", {"text": "Likes tea.", "run": "old", "subject": ALICE})
    )
    [run] = desk.runs()
    assert "its transcript is gone" in client.open(f"/runs/{run.id}").text
    desk.erase(run=run.id)
    assert "This run was erased" in client.open(f"/runs/{run.id}").text


def test_no_memory_is_a_proper_answer_to_why(client, desk):
    with desk.run("ticket-1") as run:
        run.output("Hello.")
    page = client.open("/why", output="ticket-1")
    assert page.status == 200
    assert "No memory was used" in page.text


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/why?output=ticket-404", 404, "No output or run"),
        ("/memories/zzz", 404, "No memory"),
        ("/memories/m@x", 400, "not a memory id"),
        ("/memories?state=odd", 400, "state"),
        ("/runs/%00", 404, "No run"),
        ("/receipts/zzz", 404, "No receipt"),
        (f"/log?before={10**30}", 400, "before"),
    ],
)
def test_a_bad_address_gets_its_status_and_a_message(client, path, status, message):
    page = client.open(path)
    assert page.status == status
    assert message in page.text


def test_hostile_text_is_only_text_on_every_page_that_a_link_reaches(client, desk):
    names = dict.fromkeys(("agent", "subject", "project", "model"), HOSTILE)
    with desk.run(HOSTILE, **names) as run:
        memory = desk.approve(run.propose(HOSTILE, evidence=HOSTILE, key=HOSTILE).ref, reason=HOSTILE)
        run.tool_call(HOSTILE, HOSTILE)
        run.recall(HOSTILE)
        run.output(HOSTILE, cites=[memory.id])
        run.propose(HOSTILE + " again", key=HOSTILE)
    desk.open_request(HOSTILE)
    waiting, pages = ["/inbox"], {}
    while waiting:
        if (path := waiting.pop().partition("#")[0]) and path not in pages:
            pages[path] = Page(client.get(path))
            waiting += pages[path].links
    pages["preview"] = client.submit("/erase/preview", pages["/erase"].hidden)
    assert {page.status for page in pages.values()} == {200}
    for path, page in pages.items():
        assert not any(raw in page.html for raw in ("<b>bold", "\x1b", "\u202e", "\x00")), path
    assert "<b>bold</b> {{7*7}} ⟨U+001B⟩[31m ⟨U+202E⟩ ⟨U+0000⟩ ⟨U+D800⟩" in pages["preview"].text
