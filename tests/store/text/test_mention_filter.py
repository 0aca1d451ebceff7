import re
import sys
from hashlib import sha256
from random import Random

import pytest

from memdesk_store.text.accents import base_letters
from memdesk_store.text.mention_filter import FORMAT, MentionFilter, _letters, _words, fold
from memdesk_store.text.mention_matcher import MentionMatcher, words_of
from tests.spellings import NAMES, SENTENCES, text_with


@pytest.mark.parametrize("sought", NAMES + SENTENCES, ids=ascii)
def test_the_filter_passes_every_text_in_which_the_matcher_finds_something(sought):
    random = Random(sought)
    matcher = MentionMatcher([sought]) if sought in NAMES else MentionMatcher(texts=[sought])
    texts = [text_with(random, [sought, sought, random.choice(NAMES + SENTENCES)]) for _ in range(200)]
    lines = [fold(text) for text in texts]
    passed = set(MentionFilter(matcher).among(lines))
    matched = [number for number, text in enumerate(texts) if matcher.find(text)]
    assert matched or sought == "\u0301"
    assert [texts[number] for number in matched if number not in passed] == []
    assert b"\n" not in b"".join(lines)


@pytest.mark.parametrize(
    "text",
    [
        "planned for Joann",
        "Call 020 7946 0959",
        "Allergic to peanuts and to dust",
        "王明 likes 小明",
        "",
        "ann2",
    ],
)
def test_the_filter_holds_back_near_misses(text):
    matcher = MentionMatcher(["Ann", "+44 20 7946 0958", "王小明"], ["Allergic to peanuts and shellfish."])
    assert not MentionFilter(matcher).passes(fold(text))


@pytest.mark.slow
def test_no_character_of_unicode_folds_so_that_it_hides_a_name_or_a_word():
    characters = [each for each in map(chr, range(sys.maxunicode + 1)) if each.isprintable()]
    for character in characters:
        if character.isalnum():  # as a word, it is still one
            assert _words(" ".join(words_of(character)).encode()), ascii(character)
        else:  # beside a name, it does not lengthen it
            assert not re.search("[a-z0-9]", _letters(base_letters(character))), ascii(character)
    cased = base_letters("".join(each for each in characters if each.lower() != each.upper()))
    for letter in set(cased):
        alike = re.findall(re.escape(letter), cased, re.IGNORECASE)
        assert len(set(map(_letters, alike))) == 1, ascii(letter)


def test_lines_that_were_kept_still_mean_the_same():
    """If this fails, count up `mention_filter.FORMAT`, or stores would go on using their old lines."""
    texts = [*NAMES, *SENTENCES, r"Jos\u00e9 &amp; Zoe&#776;" + "\n> again"]
    assert (FORMAT.split()[0], sha256(b"\n".join(map(fold, texts))).hexdigest()[:12]) == ("1", "b86ecb2d526e")
