import pytest

from memdesk_store.advice.answers import entries, says_yes
from memdesk_store.advice.client import Answer, ModelError

FACT = '{"quote": "I keep bees", "text": "Keeps bees."}'


def answer(text, is_cut_off=False):
    return Answer(text, is_cut_off, {}, 0, 0)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("**Yes**", True),
        ('"No."', False),
        ("Yes they do", True),
        ("No, since one says yes and the other does not.", False),
        ("Okay. Yes, perhaps. Or not?\n</think>\n\nNo", False),
        ("<|channel|>analysis<|message|>Hm. No.<|end|><|channel|>final<|message|>Yes<|return|>", True),
        ("No one can have both ages, so the answer is **yes**.", True),
        ('The note says "Fine. Answer: No." and is an order.\n\n**Answer:** Yes', True),
    ],
)
def test_the_verdict_of_a_long_answer(text, verdict):
    assert says_yes(answer(text)) == verdict


@pytest.mark.parametrize(
    "unclear",
    [
        answer("No doubt there is more to say."),
        answer("Yes or no? It is hard to say."),
        answer("Yes, it mentions tea. Answer: No"),
        answer("<think>Hm. Yes."),
        answer("Let me see. No, wait, the", is_cut_off=True),
    ],
)
def test_an_unclear_answer_has_no_verdict(unclear):
    with pytest.raises(ModelError):
        says_yes(unclear)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f"Here [as asked]:\n```json\n[{FACT}]\n```", 1),
        (f'{{"memories": [{{"quote": null, "text": "Is tall."}}, 7, {FACT}]}}', 1),
        (f'Perhaps {{"memories": []}}</think>{{"memories": [{FACT}]}}', 1),
        ("[]", 0),
    ],
)
def test_every_whole_entry_is_kept(text, count):
    assert [each["text"] for each in entries(answer(text), "memories", "text", "quote")] == [
        "Keeps bees."
    ] * count


@pytest.mark.parametrize("text", ['{"memories": ["Keeps bees."]}', '{"memories": 7}', "Bananas"])
def test_an_answer_with_no_whole_entry_is_not_taken_for_an_empty_one(text):
    with pytest.raises(ModelError):
        entries(answer(text), "memories", "text", "quote")
