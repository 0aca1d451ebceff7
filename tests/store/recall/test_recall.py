from contextlib import nullcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memdesk import Desk, NotFoundError, RefusedError
from memdesk_store.storage import caches
from tests.support import ALICE, BOB, HOSTILE, propose, recalled, remember

pytestmark = pytest.mark.contract

FACTS = [
    "订单系统部署在上海机房",
    "小明只喝乌龙茶",
    "Order ORD-2031-0042 was refunded",
    "Order ORD-2031-0043 was shipped",
    "Write to billing@example.com for invoices",
    "The engine is written in C++",
    "The firmware is written in C",
    'The filter is "a" OR b* for now',
    "Prefers window seats when flying",
    "Hostile \x00 \ud800 bold =SUM(A1)",
]
BEST_MATCHES = {
    "部署": 0,
    "他喜欢喝什么茶？": 1,
    "ORD-2031-0042": 2,
    "0043": 3,
    "billing@example.com": 4,
    "C++": 5,
    "c": 6,
    '"a" OR b*': 7,
    "Which SEAT does she prefer?": 8,
    "ｗｉｎｄｏｗ": 8,
    HOSTILE: 9,
}


def test_the_best_match_comes_first_and_query_syntax_is_only_text(desk):
    for fact in FACTS:
        remember(desk, fact)
    for query, best in BEST_MATCHES.items():
        assert recalled(desk, query)[0] == desk.search(query)[0].text == FACTS[best], ascii(query)


@pytest.mark.parametrize("query", ["", "*", '"', "NEAR(", "unrelated"])
def test_a_query_without_a_match_is_logged_and_returns_nothing(desk, query):
    remember(desk, "Likes tea")
    assert recalled(desk, query) == []
    assert [(step.kind, step.text) for step in desk.runs("probe").steps] == [("recall", query)]


def test_other_scopes_and_waiting_proposals_do_not_sway_a_score(desk):
    def score():
        with desk.run(subject=ALICE) as run:
            return [hit.score for hit in run.recall("tea", limit=1)]

    remember(desk, "Likes tea, among many other things")
    alone = score()
    for _ in range(8):
        remember(desk, "Tea tea tea", BOB)
        propose(desk, "Tea tea tea")
    assert score() == alone != []


def test_a_rare_word_outweighs_a_common_one_across_scopes(desk):
    with desk.run(subject=ALICE) as run:
        for number in range(5):
            desk.approve(run.propose(f"Delivery rule {number}", subject=None).id)
    remember(desk, "Bergamot allergy noted")
    assert recalled(desk, "delivery bergamot")[0] == "Bergamot allergy noted"


LABELS = ["subject", "project", "agent", "task", "conversation"]
NEAR_IDENTICAL = st.sampled_from(
    ["ann", "Ann", "ann ", "an", "a%", "a_n", "ann.b", "ann-b", "ann/b", "anna", "ａnn"]
)
RUNS = st.fixed_dictionaries(dict.fromkeys(LABELS, NEAR_IDENTICAL))


@settings(max_examples=40)
@given(
    writer=RUNS,
    changes=st.dictionaries(st.sampled_from(LABELS), NEAR_IDENTICAL, max_size=2),
    bound=st.sets(st.sampled_from(LABELS)),
)
def test_a_memory_is_recalled_exactly_where_all_its_labels_match(desk, writer, changes, bound):
    with desk.run(**writer) as run:
        memory = desk.approve(
            run.propose("Likes tea", scope=[{"subject": "user"}.get(n, n) for n in bound]).id
        )
    reader = writer | changes
    with desk.run(**reader) as run:
        found = [hit.id for hit in run.recall("tea")]
        assert run.summary().memories == len(found)
        for reach_for in (run.expand, run.prompt, lambda ref: run.output("Tea", cites=[ref])):
            with nullcontext() if found else pytest.raises(NotFoundError):
                reach_for(memory.id)
    assert [hit.id for hit in desk.rehearse("tea", **reader).hits] == found
    desk.expire(memory.id)
    assert found == ([memory.id] if all(reader[label] == writer[label] for label in bound) else [])


def test_by_default_a_memory_takes_its_subject_and_its_runs_project(desk):
    with desk.run("ticket-1", agent="sales", subject=ALICE, project="shop") as run:
        memory = desk.approve(run.propose("Likes tea").id)
    assert memory.scope == {"user": ALICE, "project": "shop"}
    assert recalled(desk, "tea", project="shop") == ["Likes tea"]
    assert (
        recalled(desk, "tea")
        == recalled(desk, "tea", BOB, project="shop")
        == recalled(desk, "tea", None, project="shop")
        == []
    )


def test_notes_stay_in_their_conversation_or_task(desk):
    with desk.run("ticket-1", subject=ALICE, task="rebooking") as run:
        run.note("Flight is open on screen")
        run.note("Flight is searched", layer="task", key="progress")
        run.note("Flight is held", layer="task", key="progress")
    assert recalled(desk, "flight") == []
    assert recalled(desk, "flight", label="ticket-1") == ["Flight is open on screen"]
    assert recalled(desk, "flight", task="rebooking") == ["Flight is held"]


def test_an_alias_recalls_what_its_subject_does(desk):
    remember(desk, "Likes tea")
    assert desk.alias(ALICE, "customer-17") == [ALICE, "customer-17"]
    assert recalled(desk, "tea", "customer-17") == ["Likes tea"]


def test_an_external_fact_outranks_the_others(desk):
    remember(desk, "Plan gold")
    remember(desk, "The billing system has her on the silver plan", layer="external")
    assert recalled(desk, "gold plan")[0].startswith("The billing system")


def test_a_recall_records_the_exact_versions_and_what_was_withheld(desk):
    large, small = remember(desk, "Tea " * 100), remember(desk, "Likes tea daily")
    other = remember(desk, "Buys tea for the whole office now and then")
    waiting, expired = propose(desk, "Hates tea"), desk.expire(remember(desk, "Liked tea").id)
    with desk.run("ticket-2", subject=ALICE) as run:
        found = run.recall("tea", limit=1, budget=20)
    desk.edit(small.id, "Likes coffee")

    assert [hit.ref for hit in found] == [small.ref]
    reasons = {large.id: "over_budget", other.id: "below_limit", waiting.id: "pending", expired.id: "expired"}
    assert {match.id: match.reason for match in found.withheld} == reasons
    [step] = desk.runs("ticket-2").steps
    assert [(met.text, met.score) for met in step.memories if met.how == "returned"] == [
        ("Likes tea daily", found[0].score)
    ]


def test_a_run_with_memory_off_neither_recalls_nor_writes(desk):
    remember(desk, "Likes tea")
    with desk.run(subject=ALICE, memory=False) as run:
        assert list(run.recall("tea")) == []
        with pytest.raises(RefusedError, match="memory off"):
            run.note("Likes coffee")


def test_search_sees_every_state_and_subject_and_leaves_no_event(desk):
    desk.reject(propose(desk, "Likes green tea").id)
    propose(desk, "Likes black tea", BOB)
    before = desk.checkpoint()
    assert {memory.state for memory in desk.search("tea")} == {"rejected", "pending"}
    assert [memory.subject for memory in desk.search("black tea")] == [BOB]
    assert [memory.text for memory in desk.search("tea", subject=ALICE)] == ["Likes green tea"]
    assert desk.search("tea", subject="nobody") == []
    assert desk.checkpoint() == before


def test_an_index_that_was_evicted_is_built_again(monkeypatch):
    monkeypatch.setattr(caches, "MOST_INDEXES", 0)
    with Desk() as desk:
        for subject in (ALICE, BOB):
            remember(desk, f"Tea for {subject}", subject)
        for subject in (ALICE, BOB, ALICE):
            assert recalled(desk, "tea", subject) == [f"Tea for {subject}"]
