"""To the model here, "dog" and "puppy" mean the same, and so do "tea" and "oolong"."""

import pytest

from memdesk_store.privacy.erasure import paraphrases
from memdesk_store.text.models import ModelWarning
from memdesk_store.text.models.encoders import OnnxEmbedder
from tests import tiny_models
from tests.support import ALICE, BOB, recalled, remember


@pytest.fixture(autouse=True)
def _embedder(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMDESK_EMBEDDER", tiny_models.embedder(tmp_path / "model"))


def listed(preview):
    return {mention.id: mention.reason for mention in preview.mentions}


@pytest.mark.contract
def test_a_paraphrase_waits_for_a_decision_and_only_its_sentence_is_redacted(desk, monkeypatch):
    erased = remember(desk, "Walks her dog at dawn.")
    reworded = remember(desk, "Takes the puppy out early.", label="ticket-2")
    remember(desk, "Brews oolong at noon.", label="ticket-2")
    with desk.run("ticket-3", subject=ALICE) as run:
        answer = run.output("Your parcel left the depot. Enjoy mornings with that puppy!")
    preview = desk.erase(memory=erased.id, dry_run=True)
    assert listed(preview) == {reworded.id: "paraphrases", answer.id: "paraphrases"}
    assert (preview.quoting, preview.warnings) == ([], [])
    with monkeypatch.context() as without:
        without.delenv("MEMDESK_EMBEDDER")
        assert desk.erase(memory=erased.id, dry_run=True).mentions == []

    decisions = {answer.id: "redact-sentence"}
    preview = desk.erase(memory=erased.id, decisions=decisions, dry_run=True)
    receipt = desk.erase(memory=erased.id, decisions=decisions, confirm=preview.confirm)
    assert desk.why(answer.id).output.text == "Your parcel left the depot. [redacted]"
    assert (receipt.status, recalled(desk, "puppy")) == ("partial", [reworded.text])


def test_a_strangers_words_count_only_if_they_share_a_name(desk):
    remember(desk, "Alice walks her dog at dawn.")
    remember(desk, "Bob takes his puppy out early.", BOB, "ticket-2")
    of_her = remember(desk, "Minds the puppy for Alice on Sundays.", BOB, "ticket-2")
    shared = remember(desk, "One regular brings a puppy.", None, "ticket-3")
    assert listed(desk.erase(subject=ALICE, dry_run=True)).keys() == {of_her.id, shared.id}


def test_a_later_version_is_no_paraphrase_of_the_one_it_replaced(desk):
    first = remember(desk, "Walks her dog at dawn.")
    desk.edit(first.id, "Has a puppy.")
    assert desk.erase(version=first.ref, dry_run=True).mentions == []


def test_a_limit_is_said_and_the_same_persons_records_come_first(desk, monkeypatch):
    erased = remember(desk, "Walks her dog at dawn.")
    own = remember(desk, "Takes the puppy out early.", label="ticket-2")
    remember(desk, "One regular brings a puppy.", None, "ticket-3")
    monkeypatch.setattr(paraphrases, "MOST_COMPARED", 1)
    preview = desk.erase(memory=erased.id, dry_run=True)
    assert listed(preview).keys() == {own.id}
    assert "reached its limit" in preview.warnings[0]


def test_a_model_that_fails_is_named_and_stops_no_erasure(desk, monkeypatch, tmp_path):
    erased = remember(desk, "Walks her dog at dawn.")
    monkeypatch.setenv("MEMDESK_EMBEDDER", str(tmp_path / "missing"))
    with pytest.warns(ModelWarning):
        assert "no such folder" in desk.erase(memory=erased.id, dry_run=True).warnings[0]
    with pytest.warns(ModelWarning):
        assert desk.erase(memory=erased.id).status == "complete"


def test_each_passage_is_embedded_once_and_forgotten_with_the_erasure(desk, store, monkeypatch):
    erased = remember(desk, "Walks her dog at dawn.")
    reworded = remember(desk, "Takes the puppy out early.", label="ticket-2")
    desk.erase(memory=erased.id, dry_run=True)
    with store.reading("default") as tx:
        caches = tx.caches
    assert "puppy" in repr(caches.passage_vectors)
    monkeypatch.delattr(OnnxEmbedder, "embed")
    assert desk.erase(memory=erased.id, decisions={reworded.id: "erase"}).status == "complete"
    assert caches.passage_vectors == {}
