import pytest
from hypothesis import given
from hypothesis import strategies as st

from memdesk_store.text.support import MemoryText, compare, sentences


def marked(output, *texts):
    """For each sentence, the stretches of it and of the memory that backs it best."""
    claims = compare(output, [MemoryText(text) for text in texts]).claims
    return [
        ([output[a:b] for a, b in best.in_output], [texts[best.source][a:b] for a, b in best.in_source])
        if (best := next(iter(claim.backings), None))
        else None
        for claim in claims
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Okafor paid 3.50. Is that all? Yes!", ["Dr. Okafor paid 3.50.", "Is that all?", "Yes!"]),
        ("Write to a.b@example.com, e.g. today", ["Write to a.b@example.com, e.g. today"]),
        ("Steps:\r\n1. Pack\r\n---\r\n2. Leave", ["Steps:", "1. Pack", "2. Leave"]),
        ("他说：“好。”明天发货！谢谢", ["他说：“好。”", "明天发货！", "谢谢"]),
        (" … ", []),
        pytest.param("." * 200_000 + "x", ["." * 200_000 + "x"], id="dots"),
    ],
)
def test_sentences_end_where_a_reader_ends_them(text, expected):
    assert [text[start:end] for start, end in sentences(text)] == expected


def test_each_sentence_is_marked_in_both_texts_or_shown_as_unsupported():
    output = "I booked a window seat. Your meal is vegan. The lounge opens at six."
    assert marked(output, "Eats only vegan meals", "Prefers window seats on long flights") == [
        (["window seat"], ["window seats"]),
        (["meal is vegan"], ["vegan meals"]),
        None,
    ]


def test_chinese_is_marked_by_phrase():
    assert marked("您的订单系统位于上海机房。今天天气很好。", "小明只喝乌龙茶", "订单系统部署在上海机房") == [
        (["订单系统", "上海机房"], ["订单系统", "上海机房"]),
        None,
    ]


def test_other_forms_of_a_word_match_and_offsets_are_those_of_the_text_as_given():
    assert marked("Straße ﬁne: she BOUGHT ＴＥＡ", "Buys tea") == [(["BOUGHT ＴＥＡ"], ["Buys tea"])]


def test_one_ordinary_word_in_common_is_not_support_but_one_figure_is():
    memory = "Her last order, ORD-2031-0042, reached the wrong depot in spring"
    assert marked("Any new order ships free of charge this week.", memory) == [None]
    assert marked("We have refunded ORD-2031-0042 in full today.", memory)[0][0] == ["ORD-2031-0042"]
    assert marked("We have refunded ORD-2031-0043 in full today.", memory) == [None]


def test_a_memory_about_someone_outranks_one_that_mentions_them():
    sources = [
        MemoryText("Bram told Orla that he plays the cello"),
        MemoryText("Orla took up the cello with Bram, and plays"),
    ]
    mention, about = compare("Orla plays the cello.", sources).strengths
    assert about > mention


TEXT = st.text("ab 茶叶的.。\n-@1ß\ud800İ", max_size=40)


@given(TEXT, TEXT)
def test_marks_are_in_order_and_inside_their_sentence(output, text):
    for claim in compare(output + text, [MemoryText(text)]).claims:
        for backing in claim.backings:
            for (low, high), spans in (
                (claim.sentence, backing.in_output),
                ((0, len(text)), backing.in_source),
            ):
                edges = [low, *(edge for span in spans for edge in span), high]
                assert spans
                assert edges == sorted(edges)


def test_one_word_is_support_if_it_is_half_of_the_memory_and_not_a_name():
    assert marked("No nuts, given the allergy.", "Is allergic to peanuts") == [(["allergy"], ["allergic"])]
    assert marked("Good morning, Ada.", "Ada is vegan") == [None]
    assert marked("Have a nice day!", "Refunds are accepted for 90 days") == [None]
