import random

from hypothesis import given, settings
from hypothesis import strategies as st

from memdesk_store.text.diff import word_diff

SIGNS = {"same": "{}", "removed": "[-{}]", "added": "[+{}]"}
TEXTS = st.lists(st.sampled_from(["a", "bc", " ", "\r\n", "茶", "1.5", "\ud800", "."]), max_size=300).map(
    "".join
)


def shown(old, new):
    return "".join(SIGNS[change.kind].format(change.text) for change in word_diff(old, new))


def test_whole_words_and_numbers_change():
    assert (
        shown("Pay 1.50 within 90 days.", "Pay 1.75 within 90 days.") == "Pay [-1.50][+1.75] within 90 days."
    )
    assert shown("Likes green tea.", "Likes black coffee.") == "Likes [-green tea][+black coffee]."
    assert shown("", "New") == "[+New]"


def test_chinese_changes_by_the_character():
    assert shown("陈伟喜欢绿茶。", "陈伟不喜欢红茶。") == "陈伟[+不]喜欢[-绿][+红]茶。"


def test_scattered_edits_in_a_long_text_stay_small():
    words = random.Random(1).choices([f"w{number}" for number in range(50)], k=10_000)
    edited = ["changed" if place % 1000 == 5 else word for place, word in enumerate(words)]
    changes = word_diff(" ".join(words), " ".join(edited))
    assert [change.text for change in changes if change.kind == "added"] == ["changed"] * 10


@settings(derandomize=True, max_examples=100, deadline=None)
@given(TEXTS, TEXTS)
def test_the_pieces_spell_both_texts(old, new):
    changes = word_diff(old, new)
    assert "".join(change.text for change in changes if change.kind != "added") == old
    assert "".join(change.text for change in changes if change.kind != "removed") == new
