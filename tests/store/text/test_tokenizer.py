from random import Random

from memdesk_store.text.tokenizer import terms

PIECES = ["Went", "shoes", "C", "x1", "42", " ", " ", "\n", *"-_.@/+#',", "++"]


def test_a_text_has_the_same_terms_with_and_without_a_character_beyond_ascii():
    chance = Random(0)
    for _ in range(3_000):
        text = "".join(chance.choices(PIECES, k=6))
        assert terms(text) == terms(f"{text} …"), text
