import unicodedata

import pytest

from memdesk import Desk
from memdesk_store.text import search_index, tokenizer
from memdesk_store.text.mention_matcher import MentionMatcher, without_names
from tests.support import remember

PAIRS = [
    ("José", "Jose"),
    ("Zoë", "Zoe"),
    ("Köln", "koln"),
    ("İstanbul", "Istanbul"),
    ("Łukasz Nguyễn", "Lukasz Nguyen"),
    ("Ελένη", "ΕΛΕΝΗ"),
]


def spellings(accented, plain):
    return [accented, unicodedata.normalize("NFD", accented), plain]


def test_search_ignores_accents(desk):
    for accented, _ in PAIRS:
        remember(desk, f"Knows {accented}.")
    for accented, plain in PAIRS:
        for query in spellings(accented, plain):
            assert [memory.text for memory in desk.search(query)] == [f"Knows {accented}."]


@pytest.mark.parametrize(("accented", "plain"), PAIRS)
def test_a_name_is_redacted_whole_in_any_spelling(accented, plain):
    for name in spellings(accented, plain):
        for written in spellings(accented, plain):
            assert MentionMatcher([name]).redact(f"Café with {written}, déjà") == "Café with [redacted], déjà"
            assert [word.term for word in tokenizer.words(written)] == tokenizer.terms(name)


def test_a_quotation_is_found_without_its_accents_and_a_name_in_no_longer_word():
    matcher = MentionMatcher(["René"], ["Préfère le café près de la fenêtre"])
    assert matcher.redact("Rene\u0301e: prefere le cafe pres de la fenetre!") == "Rene\u0301e: [redacted]!"
    assert without_names("/home/xjosefinax/é", ["Joséfina"]) == "/home/x[redacted]x/é"


def test_marks_that_make_another_letter_stay_and_no_stop_word_is_made():
    assert set(tokenizer.terms("мой が")).isdisjoint(tokenizer.terms("мои か"))
    assert tokenizer.query_terms("thé vert") == tokenizer.terms("the vert")


def test_a_snapshot_from_before_is_not_used(desk, home, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(search_index, "FORMAT", "1 " + search_index.FORMAT.partition(" ")[2])
        earlier.setattr(tokenizer, "unaccented", str)
        earlier.setattr("memdesk_store.recall.snapshots.LEAST_CHANGES", 1)
        remember(desk, "Knows José.")
        assert (desk.search("Jose"), len(desk.search("José"))) == ([], 1)
    assert list((home / "data/indexes").iterdir())
    with Desk() as later:
        assert len(later.search("Jose")) == 1
