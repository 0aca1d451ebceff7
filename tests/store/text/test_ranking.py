from memdesk_store.text.ranking import best_matches
from memdesk_store.text.search_index import Document, SearchIndex
from memdesk_store.text.tokenizer import query_terms


def shelf(*written):
    """From pairs of a run and a text. Each text is its own version's name."""
    made = SearchIndex()
    for number, (run, text) in enumerate(written):
        made.replace({number: [Document(text, text, None, run)]})
    return made


def ranked(made, query, **options):
    return best_matches([made], query_terms(query), 100, 10, **options)


def test_a_memory_is_raised_by_what_its_run_wrote_next_to_it():
    made = shelf(("a", "Bought a car"), ("a", "Its colour is blue"), ("b", "Its colour is pink"))
    by_text = {match.version: match for match in ranked(made, "colour of the car")}
    blue, pink = by_text["Its colour is blue"], by_text["Its colour is pink"]
    assert blue.words == pink.words
    assert blue.nearby > pink.nearby == 0
    assert blue.score == round(blue.words + blue.nearby, 4)


def test_a_neighbour_alone_makes_no_match():
    made = shelf(("a", "Bought a car"), ("a", "Likes tea"))
    assert [match.version for match in ranked(made, "buy car")] == ["Bought a car"]


def test_a_neighbour_that_has_lapsed_or_gone_lends_nothing():
    made = shelf(("a", "Bought a car"), ("a", "Its colour is blue"))
    for documents in ([Document("old", "Bought a car", 1.0, "a")], []):
        made.replace({0: documents})
        assert [match.nearby for match in ranked(made, "car colour") if not match.lapsed] == [0]


def test_meaning_finds_what_shares_no_word_but_not_what_is_unrelated():
    made = shelf(("a", "Drives a Volvo"), ("b", "Likes tea"))
    [match] = ranked(made, "car", similarities={"Drives a Volvo": 0.5, "Likes tea": 0.1})
    assert (match.version, match.words, match.score) == ("Drives a Volvo", 0, match.meaning)
