"""Models small enough to write out in a test. They go through the same code as published ones."""

import json

import numpy as np

GROUPS = [["car", "volvo", "vehicle", "汽车"], ["tea", "oolong", "drink"], ["dog", "puppy"]]
WIDTH = 64
_CALIBRATION = ["invoice", "goats", "server", "concert", "oven", "surname"]


def embedder(folder, seed=0):
    """Words of one group mean the same; any other word means nothing."""
    vocabulary = ["[UNK]", *(word for group in GROUPS for word in group), *_CALIBRATION]
    chance = np.random.default_rng(seed)
    meanings = chance.normal(size=(len(vocabulary), WIDTH))
    meanings[0] = 0
    for group in GROUPS:
        meanings[[vocabulary.index(word) for word in group]] = meanings[vocabulary.index(group[0])]
    return _write(folder, vocabulary, {"embeddings.word_embeddings.weight": meanings})


def reranker(folder, favourite):
    """One layer that averages the tokens, and a classifier that likes one word."""
    liked, same, none = np.resize([1.0, -1.0], WIDTH), np.eye(WIDTH), np.zeros((WIDTH, WIDTH))
    dense = {f"encoder.layer.0.attention.self.{view}": none for view in ("query", "key")} | {
        "encoder.layer.0.attention.self.value": same,
        "encoder.layer.0.attention.output.dense": same,
        "encoder.layer.0.intermediate.dense": none,
        "encoder.layer.0.output.dense": none,
        "pooler.dense": same,
        "classifier": liked[None],
    }
    tensors = {"embeddings.word_embeddings.weight": np.stack([liked * 0, liked])}
    for name, weight in dense.items():
        tensors |= {f"{name}.weight": weight, f"{name}.bias": np.zeros(len(weight))}
    for part in ("attention.output", "output"):
        tensors |= _norm(f"encoder.layer.0.{part}")
    return _write(folder, ["[UNK]", favourite], tensors, layers=1)


def _norm(name):
    return {f"{name}.LayerNorm.weight": np.ones(WIDTH), f"{name}.LayerNorm.bias": np.zeros(WIDTH)}


def _write(folder, vocabulary, tensors, layers=0):
    tensors |= {
        "embeddings.position_embeddings.weight": np.zeros((256, WIDTH)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, WIDTH)),
        **_norm("embeddings"),
    }
    header, body = {}, b""
    for name, values in tensors.items():
        data = values.astype("<f4").tobytes()
        header[name] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [len(body), len(body) + len(data)],
        }
        body += data
    head = json.dumps(header).encode()
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + body)
    config = {"model_type": "bert", "hidden_act": "gelu", "hidden_size": WIDTH, "layer_norm_eps": 1e-12}
    (folder / "config.json").write_text(
        json.dumps(config | {"num_hidden_layers": layers, "num_attention_heads": 2})
    )
    model = {
        "type": "WordLevel",
        "unk_token": "[UNK]",
        "vocab": {word: n for n, word in enumerate(vocabulary)},
    }
    tokenizer = {"normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": []} | tokenizer))
    return str(folder)
