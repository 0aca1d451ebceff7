"""Models small enough to write out in a test. They go through the same code as published ones."""

import json

import numpy as np

GROUPS = [["car", "volvo", "vehicle", "汽车"], ["tea", "oolong", "drink"], ["dog", "puppy"]]
WIDTH = 64


def embedder(folder, seed=0):
    """Words of one group mean the same; any other word means nothing."""
    vocabulary = ["[UNK]", *(word for group in GROUPS for word in group), *_CALIBRATION]
    chance = np.random.default_rng(seed)
    meanings = chance.normal(size=(len(vocabulary), WIDTH))
    meanings[0] = 0
    for group in GROUPS:
        meanings[[vocabulary.index(word) for word in group]] = meanings[vocabulary.index(group[0])]
    return _write(folder, vocabulary, {"embeddings.word_embeddings.weight": meanings})


_CALIBRATION = ["invoice", "goats", "server", "concert", "oven", "surname"]


def _write(folder, vocabulary, tensors):
    tensors |= {
        "embeddings.position_embeddings.weight": np.zeros((256, WIDTH)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, WIDTH)),
        "embeddings.LayerNorm.weight": np.ones(WIDTH),
        "embeddings.LayerNorm.bias": np.zeros(WIDTH),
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
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 0}))
    model = {
        "type": "WordLevel",
        "unk_token": "[UNK]",
        "vocab": {word: n for n, word in enumerate(vocabulary)},
    }
    tokenizer = {"normalizer": {"type": "Lowercase"}, "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": []} | tokenizer))
    return str(folder)
