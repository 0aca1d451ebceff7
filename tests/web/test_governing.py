"""The log, the policy, upkeep, imports and tokens."""

import json
import re
import tempfile

from memdesk import verify_log
from memdesk_store.memory import credentials
from tests.support import ALICE, propose, recalled, remember, sql

APPROVE_ALL = '[[rule]]\nname = "everything"\naction = "approve"\nagent = "support"\nsample = 0\n'


def test_the_log_is_filtered_and_a_bad_filter_keeps_the_form(client, desk):
    desk.reject(propose(desk, "Alice is rude.").ref, reason="A mood.")
    page = client.open("/log", action="rejected", actor="reviewer")
    assert "A mood." in page.text
    [event] = [link for link in page.links if link.startswith("/log/events/")]
    assert "It is in the signed log" in client.open(event).text
    assert json.loads(client.get(f"{event}/proof").json()["event"])["action"] == "memory.rejected"
    unusable = client.open("/log", since="soon")
    assert (unusable.status, 'value="soon"' in unusable.html) == (400, True)


def test_verifying_passes_and_then_names_what_was_altered(client, desk, home):
    memory, kept = propose(desk, "Alice likes tea."), client.get("/log/checkpoint").text
    assert (
        "extends your checkpoint"
        in client.submit("/log/verify", {"checkpoint": kept.replace("\n", "\r\n")}).text
    )
    assert verify_log(client.get("/log/leaves").text.splitlines(), client.get("/log/key").text) == len(
        desk.log()
    )
    sql(home, f"UPDATE memories SET state = 'active' WHERE id = '{memory.id}'")
    assert "The check failed" in client.submit("/log/verify").text


def test_a_policy_is_tried_applied_and_revoked(client, desk):
    desk.reject(propose(desk, "Alice is rude.").ref)
    trial = client.submit("/policy", {"text": APPROVE_ALL})
    assert "People disagreed on 1" in trial.text
    assert desk.policy().rules == []
    page = client.submit("/policy", {"text": APPROVE_ALL, "apply": "true"})
    assert propose(desk, "Alice likes tea.").state == "active"
    client.fill(page.form("/revoke"))
    assert recalled(desk, "tea") == []


def test_a_faulty_policy_is_explained_and_given_back(client):
    page = client.submit("/policy", {"text": "[[rule]]\nnam = 'typo'", "apply": "true"})
    assert (page.status, "nam = 'typo'" in page.text) == (400, True)


def test_a_stale_memory_is_confirmed_or_expired(client, desk, clock):
    kept, dropped = remember(desk, "Alice likes tea."), remember(desk, "Alice rides a bicycle.")
    clock.advance(days=100)
    page = client.open("/upkeep")
    client.fill(page.form(kept.ref), keep="true")
    assert "It is no longer recalled" in client.fill(page.form(dropped.ref), keep="false").text
    assert "No memory is unused" in client.open("/upkeep").text
    assert recalled(desk, "Alice") == [kept.text]
    assert "1 scanned" in client.submit("/upkeep/scan").text


def test_stale_memories_keep_their_rows_as_they_are_decided(client, desk, clock):
    texts = [f"Alice owns {thing}." for thing in ("a kayak", "a cello", "a loom", "a tandem")]
    refs = {text: remember(desk, text).ref for text in texts}
    clock.advance(days=100)
    page = client.open("/upkeep")
    order = sorted(texts, key=page.text.index)
    for text in (order[1], order[3], order[0]):
        page = client.fill(page.form(f"offers/{refs[text]}"), keep="false")
        assert sorted(texts, key=page.text.partition("May be stale")[2].index) == order
    assert page.text.count("It is no longer recalled") == 3
    page = client.fill(page.form("/upkeep/undo"))
    assert sorted(texts, key=page.text.partition("May be stale")[2].index) == order
    assert page.text.count("It is no longer recalled") == 2


def test_a_sweep_erases_only_after_its_counts_were_shown(client, desk, clock):
    with desk.run("ticket-1", subject=ALICE) as run:
        note = run.note("Flight 1166 is held.")
    clock.advance(days=2)
    due = client.fill(client.open("/upkeep").form("/sweep"))
    assert ("Would erase" in due.text, desk.show(note.id).state) == (True, "expired")
    done = client.fill(due.form("/sweep", for_good="True"))
    assert desk.show(note.id).state == "erased"
    assert "Retention" in client.open("/receipts").text
    assert client.open(next(link for link in done.links if link.startswith("/receipts/"))).status == 200


def test_an_upload_is_previewed_then_imported_and_touches_no_file(client, desk, monkeypatch):
    monkeypatch.delattr(tempfile.SpooledTemporaryFile, "rollover")
    data = b'\xef\xbb\xbf{"text": "Likes tea."}\r\n{broken\r\n' + b" " * 2**21
    preview = client.upload("/import", "notes.jsonl", data, subject=ALICE)
    assert "Line 2:" in preview.text
    assert desk.list() == []
    client.upload("/import", "notes.jsonl", data, subject=ALICE, for_real="true")
    assert [(memory.text, memory.subject) for memory in desk.inbox()] == [("Likes tea.", ALICE)]
    assert "is empty" in client.upload("/import", "empty.csv", b"").text


def test_the_store_and_its_lessons_are_exported(client, desk):
    remember(desk, "Run the tests first.", None, kind="lesson")
    assert "Run the tests first." in client.submit("/export").html
    assert "name: release" in client.submit("/export/lessons", {"skill": "release"}).html


def test_a_token_is_shown_once_and_works_until_it_is_revoked(client, store):
    page = client.submit("/tokens", {"name": "bot", "role": "agent", "projects": "tea, coffee"})
    [secret] = re.findall(r"mdk_\w+", page.html)
    assert credentials.authenticate(store, secret).restrictions.projects == ["tea", "coffee"]
    assert secret not in client.open("/tokens").html
    client.fill(page.form("/revoke"))
    assert credentials.authenticate(store, secret) is None


def test_a_restriction_that_the_form_hid_does_not_stop_a_persons_token(client, store):
    page = client.submit("/tokens", {"name": "bo", "role": "reviewer", "projects": "tea"})
    [secret] = re.findall(r"mdk_\w+", page.html)
    assert credentials.authenticate(store, secret).access == "reviewer"
