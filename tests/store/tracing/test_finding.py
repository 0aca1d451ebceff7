"""Finding the answer, the run or the event that a person means."""

from contextlib import suppress
from datetime import timedelta

import pytest

from memdesk import VerificationError
from memdesk_store.core import labels
from memdesk_store.storage.store import Caller
from memdesk_store.tracing import run_search
from tests.support import ALICE, BOB, remember, sql, unguard


def said(desk, text, label="t-1", subject=ALICE):
    with desk.run(label, subject=subject) as run:
        return run.output(text)


@pytest.mark.contract
def test_only_the_nearest_answer_comes_with_a_warning(desk):
    output = said(desk, "Yes, we accept refunds within 90 days of purchase.")
    for piece, warnings in {
        "refunds within 30 days": 1,
        "funds within 90 da": 0,
        "accept refunds": 0,
    }.items():
        found = desk.why(piece)
        assert (found.output.id, len(found.warnings)) == (output.id, warnings)


@pytest.mark.contract
def test_a_label_that_two_customers_share_is_remarked_on(desk):
    first, second = said(desk, "Hello Alice.", "chat"), said(desk, "Hello Bob.", "chat", BOB)
    found = desk.why("chat")
    assert (found.output.id, [other.id for other in found.others]) == (second.id, [first.id])
    assert BOB in found.warnings[0]


@pytest.mark.contract
def test_runs_are_summed_up_searched_and_filtered(desk, clock):
    with suppress(KeyError), desk.run("old", agent="billing", subject=ALICE, project="shop") as run:
        run.message("Be polite.", role="system")
        run.message("Where is my parcel?")
        run.tool_call("track_parcel", "code ZX-991")
        run.propose("Her password is hunter2-9Xk!")
        raise KeyError
    clock.advance(days=3)
    with desk.run("new", subject=BOB) as run:
        run.recall("tea")

    facts = [(r.first_message, r.recalls, r.writes, r.flagged_writes, r.failures) for r in desk.runs()]
    assert facts == [(None, 1, 0, 0, 0), ("Where is my parcel?", 0, 1, 1, 1)]
    only_old = [{"query": "zx-99"}, {"query": "track_par"}, {"query": "lice@exam"}, {"project": "shop"}]
    only_old += [{"wrote": True}, {"recalled": False}, {"until": "2d"}, {"agent": "billing"}]
    for where in only_old:
        assert [run.label for run in desk.runs(**where)] == ["old"], where
    assert [run.label for run in desk.runs(since="2d", until="today")] == ["new"]


def test_a_search_that_stops_early_says_where(desk, store, monkeypatch):
    monkeypatch.setattr(run_search, "_AT_ONCE", 2)
    for number, text in enumerate(["The needle.", "Hay.", "Hay.", "Hay."]):
        said(desk, text, f"t-{number}")
    first = run_search.search(Caller.person(store), query="needle", most=2)
    assert (first.runs, first.stopped_at.label) == ([], "t-2")
    rest = run_search.search(Caller.person(store), query="needle", most=2, after=first.stopped_at.id)
    assert ([run.label for run in rest.runs], rest.stopped_at) == (["t-0"], None)


@pytest.mark.contract
def test_the_log_of_a_memory_has_its_recalls_and_until_includes_the_day(desk, clock):
    memory = remember(desk, "Likes tea")
    with desk.run(subject=ALICE) as run:
        wanted, _ = run.recall("tea"), run.recall("coffee")
    events = desk.log(memory=memory.id, until="today")
    assert (len(events), events[0].step_id) == (3, wanted.id)
    assert desk.log(memory=memory.id, until=f"{clock() - timedelta(days=2):%Y-%m-%d}") == []


@pytest.mark.parametrize("change", ["detail = '{'", """detail = '{"before": 1}'""", "version = 7"])
def test_an_altered_event_is_marked_in_the_log_and_has_no_proof(desk, home, change):
    remember(desk, "Likes tea")
    [event] = desk.log(action="approved")
    unguard(home)
    sql(home, f"UPDATE events SET {change} WHERE seq = {event.seq}")
    assert [each.seq for each in desk.log() if "altered" in labels.happened(each)] == [event.seq]
    with pytest.raises(VerificationError):
        desk.proof(event.seq)
