from memdesk import Desk
from memdesk_store.memory import scope_texts
from tests.support import propose, remember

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
