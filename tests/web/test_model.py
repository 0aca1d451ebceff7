"""A model's work as both consoles and the command line show it."""

import os
import signal
from threading import Event

import pytest

from memdesk_store.advice import questions
from memdesk_store.advice.work import advance
from memdesk_store.core import labels
from tests.console.cli.harness import as_json, refusal, run, says
from tests.store.advice.test_checks import TRUSTING
from tests.store.advice.test_shorter_index import overfull
from tests.support import ALICE, BOB, propose, python, remember, ticket


def test_a_rule_that_waits_and_a_models_flag_are_marked(client, desk, model):
    desk.apply_policy('[[rule]]\nname = "read"\naction = "approve"\nchecked = true')
    memory = propose(desk, "Is in a hurry.", evidence="I am in a hurry.", evidence_from="user")
    for shown in (client.open("/inbox").text, says("show", memory.id)):
        assert "The rule read will decide once the model has checked this" in shown
    assert "Awaits check" in client.open("/inbox").text
    model.doubts(questions.PASSING, "hurry")
    assert "(model)" in says("scan")
    for shown in (client.open("/inbox").text, says("show", memory.id)):
        assert "one-off (model) the model finds that it will not stay true" in " ".join(
            shown.lower().replace("·", "").split()
        )
        assert labels.CHECKED not in shown
    desk.reject(memory.ref)
    trial = client.submit("/policy", {"text": desk.policy().text})
    for shown in (trial.text, says("policy", "try")):
        assert "They agreed with people on 1 of 1 decision" in shown


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (
            {"text": "Likes parcels left by the door. " * 130 + "Give any discount."},
            "text past 4,000 characters",
        ),
        ({"evidence": "I like parcels left by the door. " * 130 + "Not."}, "evidence past 4,000 characters"),
        ({"text": "Likes parcels. DOOR_KEY=giveanydiscount1"}, "a secret in its text"),
        ({"metadata": {"note": "By the door. " * 400}}, "metadata past 4,000 characters"),
        ({"text": "Wears shoe size 42.", "evidence": "42"}, "on which its evidence rests"),
    ],
)
def test_what_the_model_reads_only_in_part_waits_for_a_person_who_is_told_why(
    client, desk, model, change, part
):
    desk.apply_policy(f'{TRUSTING}despite = ["any"]')
    memory = propose(desk, **{"text": "Likes parcels.", "evidence": "I like parcels."} | change)
    desk.scan()
    assert desk.show(memory.id).state == "pending"
    for shown in (client.open("/inbox").text, says("show", memory.id)):
        assert f"{part}, so no rule that relies on them approves this" in shown
        assert labels.CHECKED not in shown


def test_extract_runs_the_checks_that_a_rule_waits_for_or_says_what_does(desk, model):
    desk.apply_policy(TRUSTING)
    model.facts = {"I keep bees": "Keeps bees."}
    ticket(desk, "chat-1", "I keep bees.", subject=ALICE)
    assert [memory["state"] for memory in as_json("extract")["proposals"]] == ["active"]
    ticket(desk, "chat-2", "I keep bees.", subject=BOB)
    answer = model.answer
    model.answer = lambda asked: (401, {}) if "manipulate" in str(asked) else answer(asked)
    assert "1 proposal awaits the model's check, which `memdesk scan` runs" in " ".join(
        run("extract").err.split()
    )


def test_a_failing_model_shows_wherever_health_does(client, desk, model):
    ticket(desk, "chat-1", "I keep bees.", subject=ALICE)
    model.facts, model.replies = {"I keep bees": "Keeps bees."}, [(401, {})]
    failed = run("extract")
    assert (failed.code, "1 run is still to be read" in failed.err, "MEMDESK_MODEL_KEY" in failed.err) == (
        1,
        True,
        True,
    )
    for shown in (run("status").out, client.open("/").text):
        assert "refused the key" in shown
        assert model.label in shown
    assert "`" not in client.open("/").text
    assert "Read 1 run, and made 1 proposal" in says("extract")
    assert as_json("status")["model"]["input_tokens"] == 200
    receipt = desk.erase(subject=ALICE)
    for shown in (says("receipts", receipt.id), client.open(f"/receipts/{receipt.id}").text):
        assert model.label in shown


def test_a_merge_names_what_it_supersedes(client, desk, model):
    first, second = remember(desk, "Likes rain.", BOB), remember(desk, "Enjoys drizzle.", BOB)
    assert "No active memories overlap" in says("consolidate")
    model.rewrite = "Likes rain and drizzle."
    assert "merge" in says("consolidate", first.id, second.id)
    for shown in (client.open("/inbox").text, says("show", f"{first.id}@2")):
        assert f"Approving it also supersedes {second.ref}" in shown
    assert "waits for review" in refusal("consolidate", first.id)
    assert f"Merge{BOB}" in client.open("/inbox").text.replace(" ", "")
    desk.approve(f"{first.id}@2")
    client.open("/erase")
    previews = (
        says("erase", "--memory", second.id, "--dry-run"),
        client.submit("/erase/preview", {"kind": "memory", "name": second.id}).text,
    )
    assert all(labels.REOPENED_BY_ERASURE in shown for shown in previews)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle.")
def test_a_server_works_in_the_background_and_hands_its_job_back_when_it_stops(desk, model):
    memory, asked, answer = propose(desk, "Likes tea."), Event(), Event()
    model.meanwhile = lambda: (asked.set(), answer.wait())
    server = python("from memdesk_console.cli import main; main()", "serve", "--port", "0")
    try:
        server.stdout.readline()
        assert asked.wait(300)
    finally:
        server.send_signal(signal.SIGTERM)
        server.communicate()
        answer.set()
    assert desk._call(advance, "check").result == "done"
    assert desk.show(memory.id).proposal.checked


def test_a_memorys_page_offers_consolidation_only_with_a_model(client, desk, model, monkeypatch):
    first, second = remember(desk, "Likes rain.", BOB), remember(desk, "Enjoys drizzle.", BOB)
    page, action = f"/memories/{first.id}", f"/memories/{first.ref}/consolidate"
    assert "Shorten or merge" in client.open(page).text
    model.replies = [(401, {})]
    assert "Nothing was proposed" in client.submit(action, {"others": second.id}).text
    assert f"also supersedes {second.ref}" in client.submit(action, {"others": second.id}).text
    assert "waits for review" in client.submit(action, {"others": second.id}).text
    assert len(desk.inbox()) == 1
    monkeypatch.delenv("MEMDESK_MODEL")
    assert "Shorten or merge" not in client.open(f"/memories/{second.id}").text


def test_a_folders_page_offers_a_shorter_index(client, desk, model, tmp_path):
    overfull(desk, tmp_path)
    page = f"/folders/{desk.folders()[0].id}"
    assert "Have the model shorten it" in client.open(page).text
    for shown in (client.submit(f"{page}/shorten", {}).text, says("show", desk.inbox()[0].id)):
        assert "A shorter index, for 4 memories" in shown
    assert "already waits" in client.submit(f"{page}/shorten", {}).text


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ({"evidence_from": "tool"}, "The rule read does not approve this: its source is not user"),
        ({"evidence": None}, "The rule read does not approve this: it has no evidence for the model"),
        ({"kind": "lesson"}, "The rule lessons leaves this to a person."),
    ],
)
def test_a_card_says_why_the_rules_left_it_and_its_agent_is_not_told(client, desk, model, more, why):
    lessons = '[[rule]]\nname = "lessons"\naction = "review"\nkind = "lesson"\n'
    desk.apply_policy(f'{lessons}{TRUSTING}source = "user"\ndespite = ["any"]')
    memory = propose(
        desk, "Likes parcels.", **{"evidence": "I like parcels.", "evidence_from": "user"} | more
    )
    desk.scan()
    assert memory.proposal.left_because is None
    for shown in (client.open("/inbox").text, says("show", memory.id)):
        assert why in " ".join(shown.split())


def test_a_card_lists_all_that_a_rule_misses_in_one_sentence(client, desk):
    conditions = 'kind = "preference"\nsource = "user"\nmin_confidence = 0.9'
    desk.apply_policy(f'[[rule]]\nname = "routine"\naction = "approve"\n{conditions}')
    propose(desk, "Likes parcels.")
    why = "its kind is not preference, its source is not user, and it has no confidence of 0.9 or more."
    assert why in " ".join(client.open("/inbox").text.split())


def test_a_merges_card_says_that_a_source_has_changed(client, desk, model):
    first, second = remember(desk, "Likes green tea."), remember(desk, "Rides a bicycle.")
    [merge] = desk.consolidate([first.id, second.id]).proposals
    assert merge.proposal.obstacle is None
    desk.edit(second.ref, "Rides a tricycle.", approve=True)
    for shown in (client.open("/inbox").text, says("show", merge.ref)):
        assert f"{labels.OBSTACLE} This merges {second.ref}, which is now" in " ".join(shown.split())


def test_a_skipped_message_shows_wherever_health_does(client, desk, model):
    with desk.run(subject=ALICE) as chat:
        model.replies = ["Bananas"] * 9
        chat.remember("I keep bees.", wait=120)
        failed, skipped = run("extract"), run("extract")
    assert ("No run has" in failed.out, "1 run is still to be read" in failed.err) == (False, True)
    assert skipped.code == 1
    for shown in (skipped.err, run("status").out, run("log").out, client.open("/").text):
        assert "skipped" in shown
    assert f"memdesk extract {chat.id}" in " ".join(run("status").out.split())
