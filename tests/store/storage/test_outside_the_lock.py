"""Ranking, screening and building indexes keep no other writer waiting."""

from collections import Counter

import pytest

from memdesk import Desk
from memdesk.mem0 import Memory
from memdesk_store.connectors import turns
from memdesk_store.connectors.entries import reading, writing
from memdesk_store.memory import scope_texts
from memdesk_store.memory.runs import NewRun
from memdesk_store.recall import matching
from memdesk_store.text.flags import examine
from memdesk_store.text.flags.similarity_index import SimilarityIndex
from memdesk_store.text.search_index import SearchIndex
from tests.benchmarks.scale import corpus
from tests.support import ALICE, propose, write_jsonl

STORED = 3 * scope_texts.FEW


@pytest.fixture
def stored(store, tmp_path):
    """The memories of one scope, of which this process has no index yet."""
    lines = ({"id": number, "subject": ALICE, "text": corpus.text(number)} for number in range(STORED))
    with Desk() as other:
        other.import_(write_jsonl(tmp_path / "stored.jsonl", *lines), approve=True)
        return other.list(subject=ALICE)


@pytest.fixture
def work(store, stored, monkeypatch):
    """Counts each kind of work, by whether the write lock was held."""
    done = {True: Counter(), False: Counter()}

    def count(owner, name, kind, amount=lambda *_: 1):
        real = getattr(owner, name)

        def counted(*arguments, **options):
            done[store.is_locked_by_me][kind] += amount(*arguments)
            return real(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)

    count(SearchIndex, "replace", "indexed", lambda _, memories: sum(map(len, memories.values())))
    count(SimilarityIndex, "put", "indexed")
    count(SimilarityIndex, "_related", "compared")
    count(examine, "_flags", "examined")
    count(matching, "best_matches", "ranked")
    return {"locked": done[True], "outside": done[False]}


def in_a_run(act):
    def whole(desk, *_):
        with desk.run(subject=ALICE) as run:
            act(desk, run)

    return whole


def a_turn(desk, *_):
    started = desk._call(turns.start, NewRun(subject=ALICE), corpus.query(1))
    desk._call(turns.end, started.run, "Noted.", proposals=[turns.TurnProposal("Likes tea")])


def an_approved_fact(desk, run):
    fact = run.observe("The plan is Gold.", system="billing", reference="7")
    desk._call.caller.store._own().caches.clear()
    desk.approve(fact.ref)


WHOLLY_OUTSIDE = {
    "recall": in_a_run(lambda _, run: run.recall(corpus.query(1))),
    "proposal": in_a_run(lambda _, run: run.propose("Likes tea", evidence="I like tea.")),
    "turn": a_turn,
    "search of entries": in_a_run(lambda desk, run: desk._call(reading.search, run.id, query="tea")),
    "mem0's search": lambda desk, *_: Memory(desk=desk).search("tea", filters={"user_id": ALICE}),
    "scan": lambda desk, *_: desk.scan(),
}
OTHERS = {
    "edit": lambda desk, stored, _: desk.edit(stored[0].id, "Likes tea"),
    "merge": lambda desk, stored, _: desk.merge([stored[0].ref, stored[1].ref], text="Likes tea"),
    "approval of a fact": in_a_run(an_approved_fact),
    "entry": in_a_run(
        lambda desk, run: desk._call(writing.write, run.id, [writing.EntryChange(["a"], "b", "c")])
    ),
    "mem0's add": lambda desk, *_: Memory(desk=desk).add("Likes tea", user_id=ALICE, infer=False),
    "mem0's update": lambda desk, stored, _: Memory(desk=desk).update(stored[0].id, "Likes tea"),
    "import": lambda desk, _, folder: desk.import_(
        write_jsonl(folder / "more.jsonl", {"subject": ALICE, "text": "Likes tea"})
    ),
}


@pytest.mark.parametrize("name", WHOLLY_OUTSIDE)
def test_nothing_is_ranked_or_screened_under_the_lock(local_desk, stored, work, tmp_path, name):
    WHOLLY_OUTSIDE[name](local_desk, stored, tmp_path)
    assert work["outside"]["indexed"] >= STORED
    assert work["locked"] <= Counter(indexed=1)  # the new text itself


@pytest.mark.parametrize("name", OTHERS)
def test_no_other_write_builds_an_index_under_the_lock(local_desk, stored, work, tmp_path, name):
    OTHERS[name](local_desk, stored, tmp_path)
    assert work["outside"]["indexed"] >= STORED
    assert work["locked"]["indexed"] <= 2
    assert local_desk.verify()


def test_an_erasure_and_a_sweep_build_no_index_at_all(local_desk, stored, work, clock):
    with local_desk.run(subject=ALICE) as run:
        run.note("In a hurry", expires_at="1h")
    local_desk.apply_policy('[retention]\nexpired = "1d"')
    clock.advance(days=3)
    receipts = [local_desk.erase(memory=stored[0].id), *local_desk.sweep().receipts]
    assert [receipt.status for receipt in receipts] == ["complete"] * 2
    assert work["locked"]["indexed"] + work["outside"]["indexed"] == 0


def test_a_proposal_is_compared_again_if_its_scope_changes_before_it_has_the_lock(local_desk, monkeypatch):
    run, real, rivals = local_desk.run(subject=ALICE), SimilarityIndex._related, ["Likes green tea"]

    def overtaken(index, analysis):
        if rivals:
            with Desk() as other:
                propose(other, rivals.pop())
        return real(index, analysis)

    monkeypatch.setattr(SimilarityIndex, "_related", overtaken)
    assert [flag.kind for flag in run.propose("Likes green tea").flags] == ["duplicate"]


def test_turns_read_ever_more_of_a_large_scope_though_each_gives_way(local_desk, stored, monkeypatch):
    monkeypatch.setattr(scope_texts, "RECENT", STORED // 3 + 1)
    local_desk.apply_policy('[[rule]]\nname = "all"\naction = "approve"\nsample = 0.0')

    def state_of(text):
        run = local_desk.run(subject=ALICE).id
        return (
            local_desk._call(turns.end, run, "Noted.", proposals=[turns.TurnProposal(text)])
            .proposals[0]
            .state
        )

    assert [state_of("Speaks Welsh."), state_of("Collects stamps.")] == ["pending", "active"]
