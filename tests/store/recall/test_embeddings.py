import pytest

from memdesk import Desk, ModelWarning
from memdesk_store.connectors import turns
from memdesk_store.memory.runs import NewRun
from memdesk_store.recall import matching
from memdesk_store.text.models.encoders import OnnxEmbedder
from tests import tiny_models
from tests.support import ALICE, BOB, propose, readable_with_any_key, recalled, remember


@pytest.fixture
def embedded(tmp_path, monkeypatch):
    """The texts that the model has been given since it was loaded."""
    monkeypatch.setenv("MEMDESK_EMBEDDER", tiny_models.embedder(tmp_path / "model"))
    matching.EMBEDDER.attempt(lambda model: None, [])
    texts, embed = [], OnnxEmbedder.embed
    monkeypatch.setattr(OnnxEmbedder, "embed", lambda self, text: texts.append(text) or embed(self, text))
    return texts


def vectors_left(home):
    return readable_with_any_key(home / "data" / "memdesk.db", home / "keys").count('"vector"')


def test_meaning_finds_a_memory_within_the_same_scope_and_gate(desk, embedded):
    for text, subject in (("Drives a Volvo", ALICE), ("Likes tea", ALICE), ("Has a vehicle", BOB)):
        remember(desk, text, subject)
    propose(desk, "Sold the Volvo")
    assert recalled(desk, "car") == recalled(desk, "汽车") == ["Drives a Volvo"]


def test_a_turn_is_ranked_by_meaning_before_its_run_exists(desk, embedded):
    remember(desk, "Drives a Volvo")
    remember(desk, "Has a vehicle", BOB)
    with desk.run("t", subject=ALICE) as run:
        run.note("Sold the Volvo")
    found = [desk._call(turns.start, NewRun(label=label, subject=ALICE), "car").recall for label in "tu"]
    assert [{hit.text for hit in hits} for hits in found] == [
        {"Drives a Volvo", "Sold the Volvo"},
        {"Drives a Volvo"},
    ]


def test_a_vector_is_made_once_and_erased_with_its_memory(desk, home, embedded):
    car, _ = remember(desk, "Drives a Volvo"), remember(desk, "Likes tea")
    recalled(desk, "car")
    with Desk() as restarted:
        assert recalled(restarted, "vehicle") == ["Drives a Volvo"]
    assert (embedded.count("Drives a Volvo"), vectors_left(home)) == (1, 2)
    desk.erase(memory=car.id)
    assert (recalled(desk, "car"), vectors_left(home)) == ([], 1)
    desk.verify()


def test_a_memory_erased_while_it_is_embedded_leaves_no_vector(desk, home, embedded, monkeypatch):
    car, embed = remember(desk, "Drives a Volvo"), OnnxEmbedder.embed

    def erase_first(self, text):
        if text == car.text:
            desk.erase(memory=car.id)
        return embed(self, text)

    monkeypatch.setattr(OnnxEmbedder, "embed", erase_first)
    assert (recalled(desk, "car"), vectors_left(home)) == ([], 0)


def test_an_edit_or_another_model_gets_a_new_vector(desk, embedded, tmp_path, monkeypatch):
    memory = remember(desk, "Drives a Volvo")
    recalled(desk, "car")
    desk.edit(memory.id, "Owns a dog")
    assert (recalled(desk, "car"), recalled(desk, "puppy")) == ([], ["Owns a dog"])
    monkeypatch.setenv("MEMDESK_EMBEDDER", tiny_models.embedder(tmp_path / "other", seed=1))
    assert recalled(desk, "puppy") == ["Owns a dog"]


def test_a_backlog_is_embedded_over_several_recalls_with_a_warning(desk, embedded, monkeypatch):
    monkeypatch.setattr(matching, "MOST_EMBEDDED", 1)
    for text in ("Drives a Volvo", "Likes tea"):
        remember(desk, text)
    with desk.run(subject=ALICE) as run:
        first, second = run.recall("car"), run.recall("car")
    assert (len(first), len(first.warnings), len(second), second.warnings) == (0, 1, 1, [])


@pytest.mark.parametrize("variable", ["MEMDESK_EMBEDDER", "MEMDESK_RERANKER"])
def test_a_failing_model_falls_back_to_keywords_with_a_warning(desk, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(tmp_path / "missing"))
    remember(desk, "Likes tea")
    with desk.run(subject=ALICE) as run, pytest.warns(ModelWarning, match="no such folder"):
        found = run.recall("tea")
    assert [hit.text for hit in found] == ["Likes tea"]
    assert variable in found.warnings[0]


def test_a_reranker_reorders_and_its_share_shows_in_the_score(desk, tmp_path, monkeypatch):
    for text in ("Tea with the dog at the park", "Tea"):
        remember(desk, text)
    assert recalled(desk, "tea")[0] == "Tea"
    monkeypatch.setenv("MEMDESK_RERANKER", tiny_models.reranker(tmp_path / "model", favourite="dog"))
    best = desk.rehearse("tea", subject=ALICE).hits[0]
    assert "dog" in best.text
    assert best.score == pytest.approx(best.parts.words + best.parts.reranker)
