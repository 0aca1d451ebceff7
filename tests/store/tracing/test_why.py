import pytest

from memdesk import InputError, NotFoundError, RefusedError
from tests.support import ALICE, BOB, everything, propose, readable_with_any_key, remember

pytestmark = pytest.mark.contract


def kinds(memory):
    return [evidence.kind for evidence in memory.evidence]


def said(desk, text, label="ticket-2", query="seat meal"):
    with desk.run(label, subject=ALICE, model="scripted") as run:
        run.message("Book my usual")
        run.recall(query)
        return run.output(text)


def seat_agent(replay):
    return "Booked a window seat" if "window" in replay.prompt else "Booked an aisle seat"


def test_the_five_kinds_of_evidence_are_kept_apart(desk):
    seat, meal, _ = (
        remember(desk, text) for text in ("Prefers window seats", "Vegan meals", "Seat 4 broke once")
    )
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("seat meal")
        run.prompt([seat.id, meal.id])
        output = run.output(f"Booked a window seat. [{seat.id}] Boarding is at six.")
    answer = desk.why(output.id, test=seat_agent)

    assert list(map(kinds, answer.memories)) == [
        ["returned", "placed", "cited", "supports", "changed"],
        ["returned"],
        ["returned", "placed"],
    ]
    assert [(s.text, [m.id for m in s.memories]) for s in answer.sentences] == [
        ("Booked a window seat.", [seat.id]),
        ("Boarding is at six.", []),
    ]
    [support] = answer.memories[0].support
    assert [seat.text[span.start : span.end] for span in support.in_memory] == ["window seats"]
    assert [output.text[span.start : span.end] for span in support.in_output] == ["window seat"]
    assert answer.memories[0].evidence[0].parts.matched == ["seat"]
    assert [memory.id for memory in answer.test.unchanged] == [meal.id]  # the third never reached the prompt


@pytest.mark.parametrize(
    "piece", ["window seat", "“A WINDOW\nseat, as…", "I have booked you a window seat", "靠窗的座位"]
)
def test_a_pasted_piece_finds_its_output(desk, piece):
    output = said(desk, "I booked you a window seat, as always. 已预订靠窗的座位。")
    said(desk, "No seat is free by the window.", "ticket-3")
    assert desk.why(piece).output.id == output.id


def test_a_piece_of_several_outputs_finds_the_newest_and_names_the_others(desk):
    old, new = said(desk, "Refunds take 90 days."), said(desk, "Yes, refunds take 90 days", "ticket-3")
    answer = desk.why("take 90 days")
    assert (answer.output.id, [step.id for step in answer.others]) == (new.id, [old.id])
    desk.erase(run=new.run_id)
    assert desk.why("take 90 days").output.id == old.id
    with pytest.raises(NotFoundError):
        desk.why("take 9 days")


def test_no_memory_and_an_incomplete_trace_are_different_answers(desk):
    assert desk.why(said(desk, "Any seat.").id).verdict == "no_memory"
    remember(desk, "Prefers window seats")
    earlier = said(desk, "A window seat.", "chat")
    answer = desk.why(said(desk, "The same again.", "chat", query="unrelated").id)
    assert answer.verdict == "incomplete"
    assert earlier.run_id in answer.gaps[0]


def test_an_erased_memory_leaves_a_gap_and_no_words(desk):
    memory = remember(desk, "Prefers window seats")
    output = said(desk, "Booked.")
    desk.erase(memory=memory.id)
    answer = desk.why(output.id)
    assert [(found.text, found.state, found.support) for found in answer.memories] == [(None, "erased", [])]
    assert "has been erased" in answer.gaps[-1]


def test_an_agent_can_cite_only_what_it_may_recall(desk):
    hidden = [remember(desk, "Bob likes tea", BOB), propose(desk, "Likes coffee")]
    with desk.run(subject=ALICE) as run:
        for memory in hidden:
            with pytest.raises(NotFoundError, match="may recall"):
                run.output("Hello", cites=[memory.id])
            assert run.output(f"See [{memory.id}]").memories == []


def test_a_removal_test_is_logged_and_kept_without_the_replayed_answers(desk, home):
    first, second = remember(desk, "Prefers window seats"), remember(desk, "Always a window seat")
    remember(desk, "Vegan meals")
    output, replays = said(desk, "Booked a window seat"), []
    [found] = desk.why(
        output.id, test=lambda replay: replays.append(replay) or seat_agent(replay)
    ).test.changed

    assert ({memory.id for memory in found.memories}, found.answer) == (
        {first.id, second.id},
        "Booked an aisle seat",
    )
    assert (replays[0].messages, replays[0].model) == (
        [{"role": "user", "content": "Book my usual"}],
        "scripted",
    )
    kept = desk.why(output.id).test
    assert (kept.calls, kept.reproduced, kept.changed[0].answer) == (len(replays), 1, None)
    assert [event.action for event in desk.log(limit=2)] == ["run.tested", "run.replayed"]
    assert "aisle" not in everything(desk) + readable_with_any_key(
        home / "data" / "memdesk.db", home / "keys"
    )
    desk.erase(subject=ALICE)
    assert desk.why(output.id).test is None
    desk.verify()


def test_dropping_a_citation_is_not_a_change(desk):
    memory = remember(desk, "Prefers window seats")
    output = said(desk, "We open at nine.")
    test = desk.why(output.id, test=lambda r: f"We open at nine. {f'[{memory.id}]' * len(r.memories)}").test
    assert test.changed == []


def test_a_removal_test_that_cannot_run_says_why_and_stores_nothing(desk):
    bare = said(desk, "Any seat.")
    remember(desk, "Prefers window seats")
    output = said(desk, "A window seat.", "ticket-3")
    for step, options, message in [
        (bare, {"test": seat_agent}, "nothing to remove"),
        (output, {"test": seat_agent, "calls": 3}, "from 8 to"),
        (output, {"test": lambda replay: None}, "must be text"),
    ]:
        with pytest.raises(InputError, match=message):
            desk.why(step.id, **options)
    assert desk.why(output.id).test is None
    desk.erase(run=output.run_id)
    with pytest.raises(RefusedError, match="cannot be replayed"):
        desk.why(output.id, test=seat_agent)


def test_outputs_are_listed_newest_first_by_run_or_words_and_paged(desk):
    texts = {"Tea is served": "a", "Coffee is out": "a", "More tea is served": "b"}
    first, second, third = (said(desk, text, label).id for text, label in texts.items())

    def found(*query, **page):
        return [step.id for step in desk.outputs(*query, **page)]

    assert (found(), found(limit=1, after=third)) == ([third, second, first], [second])
    assert (found("a"), found(second), found("no such words")) == ([second, first], [second], [])
    assert (found("tea is served", limit=1), found("tea is served", after=third)) == ([third], [first])


@pytest.mark.parametrize("whose", ["the run", "a memory"])
def test_nothing_of_a_subject_who_opted_out_is_replayed(desk, whose):
    with desk.run("ticket-1", subject=BOB) as run:
        desk.approve(run.propose("Window seats sell out first", scope=[]).ref)
    output, replays = said(desk, "Booked a window seat."), []
    desk.do_not_remember(ALICE if whose == "the run" else BOB)
    with pytest.raises(RefusedError, match="do not remember"):
        desk.why(output.id, test=replays.append)
    assert (replays, desk.log(action="run.replayed")) == ([], [])


def test_a_query_that_stands_in_for_the_users_message_is_a_disclosure(desk):
    with desk.run("ticket-1") as run:
        desk.approve(run.propose("Window seats sell out first", scope=[]).ref)
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("seat")
        output = run.output("Booked a window seat.")
    desk.why(output.id, test=seat_agent)
    assert desk.erase(subject=ALICE).recipients["models"] == ["the model of a removal test"]
