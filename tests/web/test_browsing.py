import csv
import io

import pytest

from tests.support import ALICE, HOSTILE, propose, recalled, remember, write_jsonl
from tests.web.client import crawl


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
    assert "<del>tea</del><ins>coffee</ins>" in page.html
    client.fill(page.form("/rollback"))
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


@pytest.mark.slow
def test_hostile_text_is_only_text_on_every_page_that_a_link_reaches(client, desk):
    names = dict.fromkeys(("agent", "subject", "project", "model"), HOSTILE)
    with desk.run(HOSTILE, **names) as run:
        memory = desk.approve(run.propose(HOSTILE, evidence=HOSTILE, key=HOSTILE).ref, reason=HOSTILE)
        run.tool_call(HOSTILE, HOSTILE)
        run.recall(HOSTILE)
        run.output(HOSTILE, cites=[memory.id])
        run.propose(HOSTILE + " again", key=HOSTILE)
    desk.open_request(HOSTILE)
    pages = crawl(client)
    pages["preview"] = client.fill(pages["/erase"].form("/erase/preview", kind="subject"))
    pages["playground"] = client.submit("/playground", {"query": "bold"})
    for path, page in pages.items():
        assert page.status == 200
        assert not any(raw in page.html for raw in ("<b>bold", "\x1b", "\u202e", "\x00")), path
    assert "<b>bold</b> {{7*7}} ⟨U+001B⟩[31m ⟨U+202E⟩ ⟨U+0000⟩ ⟨U+D800⟩" in pages["preview"].text


def test_a_facet_counts_and_narrows(client, desk):
    remember(desk, "Alice likes green tea.", kind="preference")
    propose(desk, "Alice likes black tea.", kind="preference")
    propose(desk, "Alice lives by the tea shop.", kind="fact")
    page = client.open("/memories", q="tea")
    assert "Preference 2 Fact 1" in page.text
    assert "/memories?q=tea&kind=fact" in page.links
    assert "1 memory" in client.open("/memories", q="tea", kind="fact").text


def test_memories_are_listed_as_they_stood(client, desk, clock):
    memory = remember(desk, "Alice likes tea.")
    clock.advance(days=10)
    desk.edit(memory.ref, "Alice likes coffee.")
    assert "likes tea" in client.open("/memories", at="5d").text


def test_an_export_keeps_the_filters_is_whole_and_holds_no_formula(client, desk, tmp_path, monkeypatch):
    monkeypatch.setattr("memdesk_web.downloads.BATCH", 2)
    desk.import_(write_jsonl(tmp_path / "facts.jsonl", *({"text": f"=SUM(A{n})"} for n in range(5))))
    remember(desk, HOSTILE)
    as_json, as_csv = (
        link for link in client.open("/memories", state="pending").links if "memories." in link
    )
    assert [row["id"] for row in client.get(as_json).json()] == [m.id for m in desk.list(state="pending")]
    rows = csv.DictReader(io.StringIO(client.get(as_csv).content.decode("utf-8-sig")))
    assert sorted(row["text"] for row in rows) == [f"'=SUM(A{n})" for n in range(5)]
    assert client.get("/memories.json?state=active").json()[0]["text"] == HOSTILE
    assert len(client.get("/log.json").json()) == len(desk.log())
    assert client.get("/runs.json?q=zeppelin").json() == []
    assert client.get("/memories.csv?state=odd").status_code == 400


def test_a_memory_says_whether_it_can_be_recalled_and_by_whom(client, desk):
    memory = remember(desk, "Refunds within 90 days.", key="refunds")
    edit = propose(desk, "Refunds within 365 days.", key="refunds")
    assert (
        f"Version 1 can be recalled now by runs of user {ALICE}" in client.open(f"/memories/{edit.ref}").text
    )
    desk.reject(edit.ref)
    page = client.fill(client.open(f"/memories/{memory.id}").form("/quarantine"))
    assert "Cannot be recalled now. It is in quarantine." in page.text
    page = client.fill(client.fill(page.form("/quarantine")).form("/pin"))
    assert recalled(desk, "zeppelin") == [memory.text]


def test_lineage_links_the_writing_run_what_derives_and_the_outputs(client, desk):
    memory = remember(desk, "Late orders get 30% off.", None)
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("late order")
        answer = run.output("You get a discount.")
        derived = run.propose("Alice is owed a discount.", derived_from=[memory.id])
    graph = client.open(f"/memories/{memory.id}").html.partition('id="lineage"')[2].partition("</section>")[0]
    in_order = [
        f"/runs/{memory.run_id}",
        f"/memories/{memory.ref}",
        f"/runs/{run.id}",
        f"/memories/{derived.ref}",
    ]
    assert sorted(in_order, key=graph.index) == in_order
    assert f"/why?output={answer.id}" in graph
    assert answer.id in client.get(f"/memories/{memory.id}/outputs.csv").text


def test_all_that_a_run_wrote_is_quarantined_and_undone(client, desk):
    memory = remember(desk, "Alice likes tea.")
    page = client.fill(client.open(f"/runs/{memory.run_id}").form("/quarantine"))
    assert recalled(desk, "tea") == []
    client.fill(page.form("/undo"))
    assert recalled(desk, "tea") == [memory.text]


def test_the_playground_why_not_and_compare_name_what_was_left_out(client, desk):
    with desk.run("before", subject=ALICE) as run:
        run.recall("tea")
    remember(desk, "Alice likes green tea.")
    waiting = propose(desk, "Alice likes black tea.")
    recalled(desk, "tea", label="after")
    events = desk.pulse().events
    got, _, left_out = client.submit("/playground", {"query": "tea", "subject": ALICE}).text.partition(
        "Left out"
    )
    assert ("green tea" in got, "black tea" in got, "black tea" in left_out) == (True, False, True)
    assert desk.pulse().events == events
    [reason] = desk.why_not("after", waiting.id).reasons
    assert reason.label in client.open("/runs/after/why-not", memory=waiting.id).text
    assert "green tea" in client.open("/runs/before/compare", other="after").text
