"""The pages that lead from an answer to its memories, and on to the people who got them."""

import csv
import re

import pytest

from tests import refunds
from tests.refunds import PROMISE, RIGHT, WRONG
from tests.support import ALICE, propose, remember, sql, unguard


def link(page, pattern):
    return next(address for address in page.links if re.search(pattern, address))


@pytest.mark.parametrize(
    ("typed", "states"),
    [({"text": RIGHT}, ["superseded", "pending"]), ({"hold": "true"}, ["quarantined", "quarantined"])],
)
def test_one_flow_leads_from_the_answer_to_the_customers(desk, client, typed, states):
    story = refunds.play(desk)
    why = client.submit("/why", {"output": "accepted within 90 days"})
    assert "It is in the handbook" in why.text
    plan = client.open(link(why, "/remedy$"))
    assert story.derived.text in plan.text

    people = client.fill(plan.form("/remedy"), chain=[story.derived.ref], **typed)
    assert [desk.show(memory.ref).state for memory in (story.rule, story.derived)] == states
    assert "nor anything derived from it can be recalled" in people.text
    assert re.findall(r"(\w+)@example.com", people.text)[:2] == ["cy", "fay"]
    sheet = client.get(link(people, "people.csv")).content.decode("utf-8-sig")
    assert [row["answer"] for row in csv.DictReader(sheet.splitlines())][1] == PROMISE


def test_a_correction_that_comes_too_late_keeps_what_was_typed(desk, colleague, client):
    rule = remember(desk, WRONG, None)
    form = client.open(f"/memories/{rule.ref}/remedy").form("/remedy")
    colleague.edit(rule.id, "No refunds.")
    again = client.fill(form, text=RIGHT, reason="Legal says so")
    assert (again.status, desk.show(rule.id).text) == (409, "No refunds.")
    assert all(words in again.html for words in (RIGHT, "Legal says so", "No refunds."))


def test_the_page_of_a_version_has_only_its_outputs(desk, client):
    story = refunds.play(desk)
    new = desk.edit(story.rule.id, RIGHT)
    with desk.run(subject=ALICE) as run:
        run.recall("refunds")
        run.output("You have a month.")
    names = (story.rule.ref, new.ref, new.id)
    pages = [client.open(f"/memories/{name}").text for name in names]
    assert [(PROMISE in page, "You have a month." in page) for page in pages] == [
        (True, False),
        (False, True),
        (True, True),
    ]


def test_comparing_shows_an_edit_late_in_a_long_memory_and_every_version(desk, client):
    old = remember(desk, "Refunds. " + "Be patient. " * 60 + "Allow ninety days.", None)
    first, second = desk.run("first"), desk.run("second")
    first.recall("refunds")
    second.recall("refunds")
    new = desk.edit(old.id, old.text.replace("ninety", "thirty"))
    second.recall("refunds")
    page = client.open(f"/runs/{first.id}/compare", other="second")
    assert "<del>ninety</del><ins>thirty</ins>" in page.html
    assert [address.rpartition("/")[2] for address in page.links if old.id in address] == [
        old.ref,
        old.ref,
        new.ref,
    ]


def test_why_not_finds_a_memory_by_its_words(desk, client):
    remember(desk, "Likes cycling")
    with desk.run(subject=ALICE) as run:
        run.recall("tea")
    found = client.open(f"/runs/{run.id}/why-not", memory="cycling")
    assert "It shares no word with the query." in client.open(link(found, "why-not.memory=")).text


def test_what_was_never_recorded_is_not_called_erased(desk, client):
    rule = remember(desk, WRONG, None)
    desk.do_not_remember(ALICE)
    with desk.run(subject=ALICE) as run:
        run.prompt(run.recall("refunds"))
        output = run.output(PROMISE)
    pages = (f"/why?output={output.id}", f"/memories/{rule.id}", f"/memories/{rule.id}/people")
    for address in (*pages, f"/runs/{run.id}/why-not?memory={rule.id}"):
        text = client.open(address).text
        assert ("not recorded" in text.lower(), "Erased" in text) == (True, False), address


def test_the_playground_repeats_a_recall_and_keeps_its_results_under_an_address(desk, client, clock):
    remember(desk, "Likes tea")
    remember(desk, "Likes green tea")
    with desk.run("chat", subject=ALICE) as run:
        run.recall("tea", limit=1)
    assert "It would get 1 " in client.open(link(client.open(f"/runs/{run.id}"), "playground.step")).text

    tried = client.submit("/playground", {"query": "green", "subject": ALICE, "limit": "500"})
    [address] = re.findall('data-address="(.*?)"', tried.html)
    assert ("green" in address, "Likes green tea" in client.open(address).text) == (False, True)
    clock.advance(hours=2)
    assert "no longer kept" in client.open(address).text
    refused = client.submit("/playground", {"query": "green", "limit": "0"})
    assert ("from 1 to" in refused.text, 'value="green"' in refused.html) == (True, True)


@pytest.mark.parametrize("path", ["/runs", "/log"])
def test_a_bad_date_is_shown_beside_its_field(desk, client, path):
    remember(desk, "Likes tea", label="t-77")
    page = client.open(path, since="7d", until="soonish")
    assert (page.status, page.html.count("aria-invalid")) == (400, 1)
    assert "Until: 'soonish' is not a time" in page.text
    assert "t-77" in client.open(path, until="today").text


@pytest.mark.sqlite
@pytest.mark.parametrize("change", ["detail = '{'", "detail = '[]'", "at = 'x'", "action = 'x'"])
def test_an_altered_event_is_no_fault_of_the_server(desk, client, home, change):
    remember(desk, "Likes tea")
    [event] = desk.log(action="approved")
    unguard(home)
    sql(home, f"UPDATE events SET {change} WHERE seq = {event.seq}")
    assert "altered" in client.open("/log").text
    assert client.open(f"/log/events/{event.seq}").status == 409


def test_a_later_turn_leads_to_the_customers_of_both_versions(desk, client):
    story = refunds.play(desk)
    with desk.run("t-2", subject="fay@example.com") as run:
        run.output("As I said, refunds are accepted for 90 days.")
    desk.edit(story.rule.id, WRONG.replace("90", "60"))
    with desk.run(subject=ALICE) as run:
        run.recall("refunds")
        run.output("Refunds are accepted within 60 days.")
    why = client.submit("/why", {"output": "As I said, refunds"})
    assert all(words in why.text for words in ("Given in an earlier turn", "It is in the handbook"))
    assert not any(words in why.text for words in ("incomplete", "Related runs had", "No memory supports"))
    assert "only version 1: 1 more person got other versions" in client.open(link(why, "/people$")).text

    form = client.open(link(why, "/remedy$")).form("/remedy")
    people = client.fill(form, text=RIGHT, chain=[story.derived.ref], reason="Legal says 30")
    assert all(words in people.text for words in ("Versions 1 and 2", "5 people", ALICE))
    assert ALICE in client.get(link(people, "people.csv")).text
    for page in (client.open("/inbox"), client.open(f"/memories/{story.derived.id}")):
        assert f"who corrected its source {story.rule.id}. “Legal says 30”" in page.text


def test_a_memory_names_the_runs_that_get_a_replacement_instead(desk, client):
    old = remember(desk, WRONG, None)
    copy = desk.approve(propose(desk, RIGHT, replaces=old.id).ref, scope=["user"])
    assert re.search(
        f"An exception: runs of user {ALICE} ?, which get {copy.id}", client.open(f"/memories/{old.id}").text
    )
