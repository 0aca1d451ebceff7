import pytest

from memdesk_store.core.errors import NotFoundError
from memdesk_store.privacy import subject_list
from memdesk_store.storage.store import Caller
from tests.support import ALICE, BOB, propose, remember


@pytest.fixture
def caller(store):
    return Caller.person(store)


def names(caller, **options):
    return [found.subject for found in subject_list.listing(caller, **options)]


def test_subjects_are_listed_searched_and_paged_and_the_erased_are_gone(caller, desk):
    for subject in (ALICE, BOB, "carol@example.org", None):
        propose(desk, "Likes tea.", subject)
    desk.alias(BOB, "customer-7")
    first, *_ = subject_list.listing(caller)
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
    found = subject_list.profile(caller, ALICE)
    assert (found.memories, found.runs, found.holds, found.request) == (2, 2, [hold], request)
    assert found.facets.counts["state"] == {"active": 1, "pending": 1}
    records = (found.id, memory.id, memory.run_id)
    assert [subject_list.profile(caller, record=record) for record in records] == [found] * 3
    with pytest.raises(NotFoundError):
        subject_list.profile(Caller.person(caller.store, tenant="other"), record=found.id)
    desk.release_hold(hold.id)
    desk.erase(subject=ALICE)
    with pytest.raises(NotFoundError, match="erased"):
        subject_list.profile(caller, record=found.id)
