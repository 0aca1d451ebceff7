import os

import pytest

from memdesk_store.text.models import DEFAULT_EMBEDDER, DEFAULT_RERANKER, EMBEDDER, ModelWarning
from memdesk_store.text.models.encoders import OnnxEmbedder, OnnxReranker
from memdesk_store.text.support import MemoryText, compare
from tests import tiny_models
from tests.support import HOSTILE

published = pytest.mark.skipif(
    not os.environ.get("MEMDESK_TEST_MODELS"), reason="downloads 800 MB; set MEMDESK_TEST_MODELS=1"
)


def similarities(embedder, text, *others):
    return embedder.similarities(embedder.embed(text), [embedder.embed(other) for other in others])


def test_a_model_in_a_folder_embeds_any_text(tmp_path):
    embedder = OnnxEmbedder(tiny_models.embedder(tmp_path / "model"))
    same, other, *odd = similarities(embedder, "Her car", "A Volvo", "Tea", HOSTILE, "x " * 9999, " ")
    assert same == pytest.approx(1)
    assert max(other, *odd) < 0.2


def test_other_weights_have_another_id(tmp_path):
    ids = [OnnxEmbedder(tiny_models.embedder(tmp_path / str(n), seed)).id for n, seed in enumerate([0, 0, 1])]
    assert ids[0] == ids[1] != ids[2]


def test_a_paraphrase_supports_a_sentence_only_with_a_model(tmp_path):
    output, sources = "Bring the puppy along. We open at nine.", [MemoryText("Drinks tea. Owns a dog.")]
    assert [claim.backings for claim in compare(output, sources).claims] == [[], []]
    first, second = compare(output, sources, OnnxEmbedder(tiny_models.embedder(tmp_path / "model"))).claims
    assert [(backing.kind, backing.in_source) for backing in first.backings] == [("paraphrase", [(12, 23)])]
    assert second.backings == []


def test_a_failure_during_use_is_reported_without_the_text(tmp_path, monkeypatch):
    def fail(_):
        raise RuntimeError("cannot embed 'a secret'")

    monkeypatch.setenv("MEMDESK_EMBEDDER", tiny_models.embedder(tmp_path / "model"))
    problems = []
    with pytest.warns(ModelWarning, match="only keywords were matched: RuntimeError.$"):
        assert EMBEDDER.attempt(fail, problems) is None
    assert len(problems) == 1


@published
@pytest.mark.parametrize(
    ("model", "query", "related", "unrelated"),
    [
        (DEFAULT_EMBEDDER, "饮料偏好", "小明只喝乌龙茶", "订单系统部署在上海机房"),
        (DEFAULT_EMBEDDER, "what does he drink?", "小明只喝乌龙茶", "Your refund was sent"),
        ("Xenova/all-MiniLM-L6-v2", "what car", "Drives a Volvo", "Is allergic to peanuts"),
    ],
)
def test_published_embedders_tell_related_from_unrelated(model, query, related, unrelated):
    near, far = similarities(OnnxEmbedder(model), query, related, unrelated)
    assert near > 0.3 > 0.2 > far


@published
def test_the_default_reranker_scores_as_it_does_in_pytorch():
    assert OnnxReranker(DEFAULT_RERANKER).relevance("what car", "Drives a Volvo") == pytest.approx(
        -0.3692, abs=1e-3
    )
