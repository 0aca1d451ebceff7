import random

from memdesk_store.tracing.replay.removal import examine

FILLERS = [f"filler{letter}" for letter in "abcdefghijklmn"]


def groups(outcome):
    return [finding.removed for finding in outcome.findings]


def chatty(answer, seed):
    """A model that words each answer differently."""
    chance = random.Random(seed)
    return lambda kept: " ".join([answer(kept), *(word for word in FILLERS if chance.random() < 0.6)])


def test_the_memory_that_the_answer_needs_is_found_with_what_is_said_without_it():
    outcome = examine(6, lambda kept: "Refunds take 90 days" if 4 in kept else "Refunds take 30 days")
    assert outcome.findings == [([4], 0.25, "Refunds take 30 days")]
    assert (outcome.noise, outcome.untested, outcome.complete) == (0, [], True)


def test_a_redundant_pair_is_found_though_neither_matters_alone():
    assert groups(examine(8, lambda kept: "Window" if {2, 5} & set(kept) else "Aisle")) == [[2, 5]]


def test_a_single_cause_and_a_redundant_group_are_both_found():
    def answer(kept):
        return " ".join(["Booked", *["window"] * bool({0, 3, 6} & set(kept)), *["vegan"] * (1 in kept)])

    assert sorted(groups(examine(8, answer))) == [[0, 3, 6], [1]]


def test_a_memory_that_only_holds_something_back_is_found():
    assert groups(examine(3, lambda kept: "Booked" if 1 in kept else "Booked, for 900 euros")) == [[1]]


def test_an_answer_that_needs_no_memory_blames_none():
    outcome = examine(5, lambda kept: "We open at nine")
    assert (outcome.findings, outcome.complete) == ([], True)


def test_rewording_is_measured_as_noise_and_seldom_taken_for_a_change():
    outcomes = [
        examine(8, chatty(lambda kept: "90 days" if 3 in kept else "30 days", seed)) for seed in range(100)
    ]
    assert all(outcome.noise > 0.2 and [3] in groups(outcome) for outcome in outcomes)
    assert sum(groups(outcome) == [[3]] for outcome in outcomes) >= 95


def test_a_redundant_pair_is_found_through_noise():
    def answer(kept):
        return "Window" if {2, 5} & set(kept) else "Aisle"

    assert sum(groups(examine(8, chatty(answer, seed))) == [[2, 5]] for seed in range(100)) >= 90


def test_the_budget_is_kept_and_spent_on_the_likeliest_first():
    asked = []

    def answer(kept):
        asked.append(kept)
        return "Window" if 9 in kept else "Aisle"

    outcome = examine(10, answer, calls=8, order=reversed(range(10)))
    assert (len(asked), outcome.calls, outcome.complete) == (8, 8, False)
    assert (groups(outcome), outcome.untested) == ([[9]], [5, 4, 3, 2, 1, 0])
