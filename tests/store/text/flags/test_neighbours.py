import pickle

from memdesk_store.text.flags import similarity_index
from memdesk_store.text.flags.analysis import Analysis
from memdesk_store.text.flags.similarity_index import MAX_RELATED, SimilarityIndex
from tests.benchmarks.flags import filled, templated


def relations(index, text):
    return [(id, likeness.relation) for id, likeness in index.related(Analysis(text))]


def test_a_repeat_comes_first_and_unrelated_texts_not_at_all():
    index = SimilarityIndex()
    for id, text in enumerate(
        ["Prefers aisle seats", "Likes a window seat", "prefers window seats.", "Likes tea"]
    ):
        index.put(str(id), Analysis(text))
    assert relations(index, "Prefers window seats") == [("2", "same"), ("1", "near"), ("0", "contradicts")]


def test_another_amount_is_found_however_much_else_differs():
    index = SimilarityIndex()
    index.put("old", Analysis("Refunds within 30 days for unopened items"))
    text = "Loyal members get a full refund within 60 days, even for opened gifts"
    assert relations(index, text) == [("old", "contradicts")]


def test_copies_do_not_crowd_out_a_contradiction():
    index = SimilarityIndex()
    for number in range(201):
        index.put(str(number), Analysis(f"Alice prefers {'aisle' if number == 100 else 'window'} seats."))
    found = relations(index, "Alice prefers window seats.")
    assert found[0] == ("0", "same")
    assert ("100", "contradicts") in found
    assert len(found) <= MAX_RELATED


def test_one_text_is_found_among_thousands_of_its_pattern_by_reading_a_few(monkeypatch):
    index, read, texts = filled(3000), similarity_index.read, []
    monkeypatch.setattr(similarity_index, "read", lambda text: texts.append(text) or read(text))
    assert relations(index, templated(1500).replace("window", "aisle")) == [("1500", "contradicts")]
    assert len(texts) < 10


def test_putting_an_id_again_replaces_its_text():
    index = SimilarityIndex()
    index.put("a", Analysis("Likes tea"))
    index.put("a", Analysis("Lives in Porto"))
    assert (len(index), "a" in index, "b" in index) == (1, True, False)
    assert relations(index, "Likes tea") == []
    assert relations(index, "Lives in Leeds") == [("a", "contradicts")]


def test_a_dropped_text_leaves_nothing_behind():
    index = filled(50)
    index.put("copy", Analysis(templated(3).upper()))
    index.drop("3")
    assert relations(index, templated(3)) == [("copy", "same")]
    assert templated(3).encode() not in pickle.dumps(index)
    for id in ("copy", "absent", *map(str, range(50))):
        index.drop(id)
    assert pickle.dumps(index) == pickle.dumps(SimilarityIndex())


def test_a_text_without_words_is_still_found_again():
    index = SimilarityIndex()
    index.put("a", Analysis("???"))
    index.put("b", Analysis("the"))
    assert relations(index, "???") == [("a", "same")]
