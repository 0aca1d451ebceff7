"""Embedding and reranking models, run on this machine by ONNX Runtime."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnxruntime
from tokenizers import Tokenizer, Truncation

from memdesk_store.text.models.bert import Array, Bert

MAX_TOKENS = 256

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_WEIGHTS = "model.safetensors"
_POOLING = "1_Pooling/config.json"
_SURROGATE = re.compile("[\ud800-\udfff]")

# Models disagree on what "unrelated" scores, from a cosine of 0 to one of 0.8. These sentences measure it.
_UNRELATED = (
    "The invoice is due at the end of the month.",
    "Her brother keeps two goats.",
    "Restart the server after changing the port.",
    "It rained all through the concert.",
    "Which oven temperature suits rye bread?",
    "He prefers to be called by his surname.",
)


class _Encoder:
    def __init__(self, model: str) -> None:
        self.folder = _locate(model)
        self._tokenizer = Tokenizer.from_file(self.folder / "tokenizer.json").compile()
        self.file = _model_file(self.folder)
        self._bert = Bert(self.config("config.json"), self.file) if self.file.name == _WEIGHTS else None
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # failures are raised; it need not print them too
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        graph = self._bert.graph() if self._bert else str(self.file)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def config(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    def run(self, *texts: str) -> Array:
        """One text or one pair at a time: with no padding, a result does not depend on its batch."""
        cleaned = [_SURROGATE.sub(" ", text[: MAX_TOKENS * 16]) for text in texts]
        encoded = self._tokenizer.encode(
            cleaned if len(cleaned) > 1 else cleaned[0], padding=None, truncation=Truncation(MAX_TOKENS)
        )
        ids, types = np.array([encoded.ids], np.int64), np.array([encoded.type_ids], np.int64)
        if self._bert:
            feed = self._bert.inputs(ids, types)
        else:
            known = {"input_ids": ids, "token_type_ids": types, "attention_mask": np.ones_like(ids)}
            feed = {source.name: known[source.name] for source in self._session.get_inputs()}
        return np.asarray(self._session.run(None, feed)[0][0])


class OnnxEmbedder:
    def __init__(self, model: str) -> None:
        self._encoder = _Encoder(model)
        self._first_token = bool(self._encoder.config(_POOLING).get("pooling_mode_cls_token"))
        self.id = _fingerprint(self._encoder.file)
        unrelated = _matrix([self.embed(text) for text in _UNRELATED])
        self._floor = float((unrelated @ unrelated.T)[np.triu_indices(len(unrelated), 1)].mean())

    def embed(self, text: str) -> bytes:
        tokens = self._encoder.run(text)
        if tokens.ndim != 2:
            raise ValueError("it does not give a vector for each token")
        vector = (tokens[:1] if self._first_token else tokens).sum(axis=0)
        return bytes((vector / (np.linalg.norm(vector) or 1)).astype("<f4").tobytes())

    def similarities(self, vector: bytes, others: Sequence[bytes]) -> list[float]:
        if not others:
            return []
        cosines = _matrix(others) @ np.frombuffer(vector, "<f4")
        scaled: list[float] = np.clip((cosines - self._floor) / (1 - self._floor), 0, 1).tolist()
        return scaled


class OnnxReranker:
    def __init__(self, model: str) -> None:
        self._encoder = _Encoder(model)

    def relevance(self, query: str, text: str) -> float:
        scores = self._encoder.run(query, text)
        if scores.shape != (1,):
            raise ValueError("it does not give one score for a pair of texts")
        return float(scores[0])


def _matrix(vectors: Sequence[bytes]) -> Array:
    return np.frombuffer(b"".join(vectors), "<f4").reshape(len(vectors), -1)


def _locate(model: str) -> Path:
    """A folder, or a name on the Hugging Face Hub. The Hub is asked only until the model is cached."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder
    if folder.is_absolute() or model.startswith("."):
        raise ValueError("there is no such folder")
    cached = huggingface_hub.try_to_load_from_cache(model, "tokenizer.json")
    if isinstance(cached, str):
        return Path(cached).parent
    published = huggingface_hub.list_repo_files(model)
    wanted = [name for name in (*_GRAPHS, _WEIGHTS) if name in published][:1]
    for name in (*wanted, "config.json", _POOLING):
        if name in published:
            huggingface_hub.hf_hub_download(model, name)
    # The tokenizer comes last, so that having it means having the rest.
    return Path(huggingface_hub.hf_hub_download(model, "tokenizer.json")).parent


def _model_file(folder: Path) -> Path:
    for name in (*_GRAPHS, _WEIGHTS):
        if (folder / name).exists():
            return folder / name
    raise ValueError(f"{folder} has neither model.onnx nor {_WEIGHTS}")


def _fingerprint(file: Path) -> str:
    """Names the weights, so that vectors of two models are never compared. Samples are enough for that."""
    size = file.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with file.open("rb") as stream:
        for part in range(64):
            stream.seek(size * part // 64)
            digest.update(stream.read(4096))
    return digest.hexdigest()[:16]
