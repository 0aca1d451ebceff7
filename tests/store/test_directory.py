import pytest

from memdesk_store import directory
from memdesk_store.errors import NotFoundError
from memdesk_store.store import Caller
from tests.support import ALICE, BOB, propose, remember


@pytest.fixture
def caller(store):
    return Caller.person(store)


def names(caller, **options):
    return [found.subject for found in directory.listing(caller, **options)]


def test_subjects_are_listed_searched_and_paged_and_the_erased_are_gone(caller, desk):
    for subject in (ALICE, BOB, "carol@example.org", None):
        propose(desk, "Likes tea.", subject)
    desk.alias(BOB, "customer-7")
    first, *_ = directory.listing(caller)
    assert names(caller, after=first.id, limit=1) == [BOB]
    assert names(caller, containing="EXAMPLE.com") == [BOB, ALICE]
    assert names(caller, containing="customer-7") == [BOB]
    desk.erase(subject=BOB)
    assert names(caller) == ["carol@example.org", ALICE]


def test_a_profile_is_found_by_any_record_until_the_subject_is_erased(caller, desk):
    memory = remember(desk, "Alice likes tea.")
    propose(desk, "Alice rides a bicycle.")
    desk.hold(memory=remember(desk, "Bob likes mint.", BOB).id, reason="Another dispute.")
    hold, request = desk.hold(run=memory.run_id, reason="A dispute."), desk.open_request(ALICE)
    found = directory.profile(caller, ALICE)
    assert (found.memories, found.runs, found.holds, found.request) == (2, 2, [hold], request)
    assert found.facets.counts["state"] == {"active": 1, "pending": 1}
    records = (found.id, memory.id, memory.run_id)
    assert [directory.profile(caller, record=record) for record in records] == [found] * 3
    with pytest.raises(NotFoundError):
        directory.profile(Caller.person(caller.store, tenant="other"), record=found.id)
    desk.release_hold(hold.id)
    desk.erase(subject=ALICE)
    with pytest.raises(NotFoundError, match="erased"):
        directory.profile(caller, record=found.id)
