from memdesk import Desk
from memdesk_store.memory import apply_policy, scope_texts
from tests.support import ALICE, propose, remember

THINGS = "kayak violin telescope beehive tandem greenhouse loom canoe harp".split()  # noqa: SIM905


def test_no_write_reads_a_whole_scope_and_no_rule_approves_before_one_has_been_read(desk, monkeypatch):
    remember(desk, "Refunds are given within 90 days.")
    for thing in THINGS:
        remember(desk, f"Owns a {thing}.")
    desk.apply_policy('[[rule]]\nname = "all"\naction = "approve"\nsample = 0.0')
    monkeypatch.setattr(scope_texts, "RECENT", 3)

    with Desk() as fresh:
        unchecked = propose(fresh, "Refunds are given within 365 days.")
        assert (unchecked.state, unchecked.flags) == ("pending", [])
        assert (unchecked.proposal.undecided_by, unchecked.proposal.referred_by) == ("all", None)
        [event] = fresh.log(memory=unchecked.id, action="referred")
        assert (event.actor.name, event.detail["as"]) == ("all", "scope_unread")
        assert "had not all been read" in event.reason
        later = [propose(fresh, text).state for text in ("Speaks Welsh.", "Collects stamps.")]
        assert later == ["pending", "active"]
        assert [flag.kind for flag in propose(fresh, "Refunds are given within 7 days.").flags] == [
            "conflict"
        ]
        fresh.scan()
        assert [flag.kind for flag in fresh.show(unchecked.ref).flags] == ["conflict"]


def test_what_another_thread_reads_after_the_comparison_does_not_count(local_desk, store, monkeypatch):
    with Desk() as other:
        for text in ("Refunds are given within 90 days.", *(f"Owns a {thing}." for thing in THINGS)):
            remember(other, text)
        other.apply_policy('[[rule]]\nname = "all"\naction = "approve"\nsample = 0.0')
    monkeypatch.setattr(scope_texts, "RECENT", 3)
    decide = apply_policy.decide

    def overtaken(tx, version):
        with store.reading(tx.tenant) as reading:
            scope_texts.build(reading, list(tx.compared_in), "whole")
        decide(tx, version)

    monkeypatch.setattr(apply_policy, "decide", overtaken)
    assert propose(local_desk, "Refunds are given within 365 days.").proposal.undecided_by == "all"


def test_a_retraction_is_compared_with_nothing_so_a_new_process_can_approve_it(desk):
    memory = remember(desk, "Owns a kayak.")
    desk.apply_policy('[[rule]]\nname = "all"\naction = "approve"\nsample = 0.0\nalso = "retractions"')
    with Desk() as fresh, fresh.run(subject=ALICE) as run:
        run.report(memory.id, "wrong")
    assert desk.show(memory.id).state == "expired"
