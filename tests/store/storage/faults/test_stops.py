"""The helper that stops work everywhere must itself find the points, and notice what is not survived."""

import pytest

from memdesk import Desk
from tests.support import ALICE, remember


@pytest.mark.sqlite
def test_a_write_is_stopped_on_both_sides_of_its_commit_and_is_whole_or_absent(stop_everywhere):
    with Desk() as desk:
        remember(desk, "Likes tea")
    outcomes = set()

    def check(desk, stop):
        outcomes.add((stop.by, len(desk.holds())))
        desk.verify()

    stop_everywhere(lambda desk: desk.hold(subject=ALICE, reason="Audit"), check)
    assert {by for by, _ in outcomes} == {"kill", "error"}
    assert {held for _, held in outcomes} == {0, 1}


@pytest.mark.sqlite
def test_work_that_needs_two_commits_to_be_whole_is_caught(stop_everywhere):
    Desk().close()

    def work(desk):
        desk.do_not_remember("ada")
        desk.do_not_remember("bob")

    def check(desk, _stop):
        assert len(desk.log(action="subject")) in (0, 2)

    with pytest.raises(AssertionError, match=r"(?s)kill after .*commit SQLite.*error before .*commit SQLite"):
        stop_everywhere(work, check)
