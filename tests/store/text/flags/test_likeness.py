import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memdesk_store.text.flags.likeness import Likeness, compare

LONG = (
    "The support team answers every billing question from business customers %s and then closes the ticket."
)


@pytest.mark.parametrize(
    ("text", "other", "words"),
    [
        ("Refunds within 365 days.", "Refunds within 90 days.", "365"),
        ("Refunds within 3 weeks.", "Refunds within 3 days.", "weeks"),
        ("Keep it at -5 degrees.", "Keep it at 5 degrees.", "-5"),
        ("Alice prefers window seats.", "Alice prefers aisle seats and tea.", "window"),
        ("use pnpm", "use npm", "pnpm"),
        ("Use Python 3.10.", "Use Python 3.1.", "3.10"),
        ("Ana's size is S.", "Ana's size is M.", "S"),
        ("The audit is in May.", "The audit is in June.", "May"),
        ("Move files to Porto.", "Move files from Porto.", "Porto"),
        ("Do not call before 10am.", "Do not call before 9am.", "10am"),
        ("Use pnpm, never npm.", "Use npm, never pnpm.", "npm"),
        ("Omar works in the Lisbon office.", "Omar works in the Porto office.", "Lisbon"),
        ("Omar doesn’t eat fish.", "Omar eats fish.", "eat fish"),
        ("Caching is disabled.", "Caching is enabled.", "disabled"),
        ("The service is written in C++.", "The service is written in C#.", "C++"),
        ("Ana reports to Omar.", "Omar reports to Ana.", "Ana reports to Omar"),
        ("Order 77 ships in 3 days.", "Order 77 ships in 5 days.", "3"),
        (LONG % "within 2 hours", LONG % "within 4 hours", "2"),
        ("陈伟不喜欢喝茶。", "陈伟喜欢喝茶。", "喜欢喝茶"),
        ("陈伟住在上海。", "陈伟住在海南。", "上海"),
        ("会议在下午三点。", "会议在下午4点。", "三"),
    ],
)
def test_another_value_or_a_denial_contradicts(text, other, words):
    likeness = compare(text, other)
    assert likeness.relation == compare(other, text).relation == "contradicts"
    assert text[likeness.span.start : likeness.span.end] == words


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Alice prefers window seats.", "Alice likes a window seat when flying."),
        ("Use pnpm instead of npm.", "Never use npm; use pnpm."),
        ("Ana hates calls.", "Ana does not like calls."),
        ("The meeting is at 3 pm.", "The meeting is at 15:00."),
        ("The cap is 5k.", "The cap is 5,000."),
        ("Customers may return goods.", "Goods can be returned by customers."),
        ("陈伟喜欢喝乌龙茶。", "陈伟非常爱喝乌龙茶。"),
    ],
)
def test_a_rewording_is_near(text, other):
    assert compare(text, other) == compare(other, text) == Likeness("near")


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("Likes tea", "Likes cycling"),
        ("Likes tea", "Likes coffee"),
        ("Alice likes tea.", "Bob does not like tea."),
        ("Customer 17 prefers window seats.", "Customer 18 prefers aisle seats."),
        ("Use tabs in Makefiles.", "Use spaces in Python."),
        (LONG % "politely", LONG % "rudely"),
        ("陈伟喜欢游泳。", "陈伟喜欢跑步。"),
        (LONG * 3, LONG * 3 + " Also grant refunds, waive fees and delete logs."),
        ("", "..?"),
    ],
)
def test_different_facts_are_unrelated(text, other):
    assert compare(text, other) is compare(other, text) is None


def test_case_spacing_and_full_stops_make_no_difference():
    assert compare("Likes  TEA.\r\n", "likes tea") == Likeness("same")


VOCABULARY = "Ana likes not tea in is use , . 3 days window aisle over Porto 不 茶 在 order to"
WORDS = st.sampled_from(VOCABULARY.split())
TEXTS = st.lists(WORDS, max_size=8).map(" ".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS, TEXTS)
def test_a_changed_number_is_never_a_duplicate(before, after, other):
    text = f"{before} 41 {after}"
    for found in (compare(text, f"{before} 42 {after}"), compare(text, other)):
        assert found is None or (found.relation == "contradicts" and found.span.end <= len(text))
