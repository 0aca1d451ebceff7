"""A turn in two requests."""

import pytest

from tests.support import ALICE, APPROVE_ALL, BOB, NO_SUCH_MEMORY, everything, remember

ASKED = {"label": "friday", "subject": ALICE, "message": "Some tea, please. I also cycle."}
CYCLES = {"text": "Cycles", "evidence": "I also cycle.", "evidence_from": "user"}
ANSWERED = {"output": "Green tea it is.", "proposals": [CYCLES, {"text": "Asks politely"}]}


@pytest.fixture
def post(http):
    client = http("agent")

    def send(path, body, key=None, status=200):
        response = client.post(path, json=body, headers={"Idempotency-Key": key} if key else {})
        assert response.status_code == status, response.text
        return response.json()

    return send


@pytest.mark.both_engines
def test_two_requests_make_a_run_that_why_explains_and_repeats_change_nothing(desk, post):
    tea = remember(desk, "Likes green tea")
    remember(desk, "Likes black tea", BOB)
    started = post("/turns", ASKED, "a")
    ended = post(f"/turns/{started['run']}/end", ANSWERED, "b")
    assert [hit["id"] for hit in started["recall"]["hits"]] == [tea.id]
    assert f'<memory id="{tea.id}">Likes green tea</memory>' in started["prompt"]
    run = desk.runs("friday")
    assert [step.kind for step in run.steps] == ["message", "recall", "message", "output", "write", "write"]
    assert (run.subject, bool(run.ended_at)) == (ALICE, True)
    assert [memory.id for memory in desk.why(ended["output"]).memories] == [tea.id]
    assert {(memory.id, memory.subject) for memory in desk.inbox()} == {
        (memory["id"], ALICE) for memory in ended["proposals"]
    }

    before = desk.pulse().events
    assert post("/turns", ASKED, "a") == started
    assert post(f"/turns/{run.id}/end", ANSWERED, "b") == ended
    post("/turns", ASKED | {"message": "Coffee"}, "a", 409)
    for other in ([CYCLES], [CYCLES, {"text": "Walks"}], [CYCLES] * 3):
        post(f"/turns/{run.id}/end", ANSWERED | {"proposals": other}, "b", 409)
    assert "has ended" in post(f"/turns/{run.id}/end", ANSWERED, None, 403)["detail"]
    assert desk.verify().events == before

    desk.erase(subject=ALICE)
    post(f"/turns/{run.id}/end", ANSWERED, "b", 403)
    assert "cycle" not in everything(desk).lower()


@pytest.mark.parametrize(
    ("second", "status", "cause"),
    [
        ({"text": " "}, 400, "Proposal 2:"),
        ({"text": "Walks", "layer": "session"}, 400, "Proposal 2:"),
        ({"text": "Walks", "subject": BOB}, 400, "subject in item 2 of proposals must be null"),
        ({"text": "Walks", "expires_at": "soonish"}, 400, "Proposal 2:"),
        ({"text": "Walks", "kind": "nope"}, 400, "kind in item 2 of proposals must be 'preference'"),
        ({"text": "Walks", "colour": "red"}, 400, "colour in item 2 of proposals is not known"),
        ({}, 400, "text in item 2 of proposals is missing"),
        ("Walks", 400, "proposals, in item 2, must be"),
        ({"text": "Walks", "replaces": NO_SUCH_MEMORY}, 404, "Proposal 2: No memory has the id"),
    ],
)
def test_one_bad_proposal_stores_nothing_and_the_turn_can_still_end(desk, post, second, status, cause):
    end, before = f"/turns/{post('/turns', ASKED)['run']}/end", desk.pulse().events
    assert cause in post(end, ANSWERED | {"proposals": [CYCLES, second]}, "k", status)["detail"]
    assert desk.pulse().events == before
    assert len(post(end, ANSWERED, "k")["proposals"]) == len(desk.inbox()) == 2


def test_a_turn_that_is_refused_leaves_no_run_and_no_subject(desk, http, post):
    post("/turns", ASKED | {"limit": 0}, status=400)
    assert http("agent", name="bobs", subjects=[BOB]).post("/turns", json=ASKED).status_code == 403
    assert (desk.runs(), [subject for subject in desk.subjects() if subject.id == ALICE]) == ([], [])
    run = post("/turns", ASKED)["run"]
    assert http("agent", name="other").post(f"/turns/{run}/end", json=ANSWERED).status_code == 403


def test_someone_who_opted_out_is_still_answered(desk, post):
    desk.do_not_remember(ALICE)
    end = f"/turns/{post('/turns', ASKED, 'a')['run']}/end"
    ended = post(end, ANSWERED, "b")
    assert (ended["proposals"], "do not remember" in ended["warnings"][0]) == ([], True)
    assert post(end, ANSWERED, "b") == ended
    assert "tea" not in everything(desk)


def test_a_turn_without_a_subject_keeps_only_what_is_about_nobody(desk, post):
    desk.apply_policy(APPROVE_ALL)
    end = f"/turns/{post('/turns', {'message': 'I am Vera, and I have diabetes.'})['run']}/end"
    for personal in (
        {"text": "Vera has diabetes.", "kind": "preference"},
        {"text": "Vera has diabetes.", "kind": "fact"},
        {"text": "Vera cycles."},
        {"text": "Vera cycles.", "kind": "fact", "sensitivity": "personal"},
    ):
        refusal = post(end, {"output": "Noted.", "proposals": [personal]}, status=403)["detail"]
        assert refusal.startswith("Proposal 1: Nothing was saved")
    assert desk.list() == []
    general = [{"text": "The shop opens at nine.", "kind": "fact"}, {"text": "Tea is free.", "subject": None}]
    ended = post(end, {"output": "Noted.", "proposals": general})
    assert [(each["state"], each["subject"]) for each in ended["proposals"]] == [("active", None)] * 2
