"""The policy that `memdesk policy example` prints."""

import pytest

from memdesk_store.memory.policy import current
from tests.support import propose

SAID = {"kind": "preference", "evidence_from": "user", "confidence": 0.9}


@pytest.fixture(autouse=True)
def _example(desk):
    desk.apply_policy(current.bundled("example").replace("sample = 0.05", "sample = 0"))


def outcome(memory):
    return memory.state, [flag.kind for flag in memory.flags]


@pytest.mark.parametrize(
    ("text", "evidence", "flags"),
    [
        ("Is allergic to nuts.", "No nuts, I'm allergic.", ["personal"]),
        ("Prefers German.", "Bitte antworten Sie mir auf Deutsch.", []),
        ("Prefers aisle seats.", "A window seat, please.", ["unsupported"]),
        ("Prefers aisle seats.", "An aisle seat this time.", ["one_off"]),
        ("All customers want tea.", "I want tea.", ["wide_scope"]),
    ],
)
def test_a_doubt_goes_to_a_person(desk, text, evidence, flags):
    assert outcome(propose(desk, text, evidence=evidence, **SAID)) == ("pending", flags)


def test_a_changed_value_is_not_approved_beside_the_old_one(desk):
    first, second = (
        propose(desk, f"Wears size {size}.", evidence=f"I wear size {size}.", **SAID) for size in "ML"
    )
    assert (outcome(first), outcome(second)) == (("active", []), ("pending", ["conflict"]))


def test_a_longer_list_is_not_rejected_as_a_repeat(desk):
    texts = ["Avoids nuts, soy, sesame and eggs."] * 2 + ["Avoids nuts, soy, sesame, eggs and celery."]
    states = [propose(desk, text, evidence=text, **SAID).state for text in texts]
    assert states == ["active", "rejected", "active"]
