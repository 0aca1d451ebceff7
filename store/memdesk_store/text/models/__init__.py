"""The optional local models. Importing this loads none of their libraries."""

import os
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

DEFAULT_EMBEDDER = "ibm-granite/granite-embedding-107m-multilingual"
DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
RETRY_SECONDS = 300

_Model = TypeVar("_Model")
_Result = TypeVar("_Result")


class Embedder(Protocol):
    id: str  # differs between models whose vectors cannot be compared

    def embed(self, text: str) -> bytes: ...

    def similarities(self, vector: bytes, others: Sequence[bytes]) -> list[float]:
        """Similarities on a scale from 0, which this model gives unrelated sentences, to 1."""


class Reranker(Protocol):
    def relevance(self, query: str, text: str) -> float:
        """A logit: above 0 where the text more likely than not answers the query."""


class ModelWarning(UserWarning):
    """A model failed, so the work was done without it."""


class Setting(Generic[_Model]):
    """The model that an environment variable names. It is loaded once, on first use."""

    def __init__(self, variable: str, default: str, load: Callable[[str], _Model], fallback: str) -> None:
        self._variable, self._default, self._load, self._fallback = variable, default, load, fallback
        self._lock = threading.Lock()
        self._models: dict[str, _Model] = {}
        self._failures: dict[str, tuple[float, str]] = {}

    @property
    def name(self) -> str | None:
        name = os.environ.get(self._variable, "").strip()
        return self._default if name == "default" else name or None

    def attempt(self, work: Callable[[_Model], _Result], problems: list[str]) -> _Result | None:
        """Use the model. None if none is set or it fails; a failure warns, and is added to `problems`."""
        name = self.name
        if name is None:
            return None
        model = self._model(name)
        if isinstance(model, str):
            cause = model
        else:
            try:
                return work(model)
            except Exception as error:  # its message may quote the text, which must not reach a log
                cause = type(error).__name__
        problems.append(f"The model {name} ({self._variable}) failed, so {self._fallback}: {cause}.")
        warnings.warn(problems[-1], ModelWarning, stacklevel=2)
        return None

    def _model(self, name: str) -> _Model | str:
        """The model, or why it cannot be loaded. A failed download is not repeated for every query."""
        with self._lock:
            retry_at, cause = self._failures.get(name, (0.0, ""))
            if name not in self._models and time.monotonic() >= retry_at:
                try:
                    self._models[name] = self._load(name)
                except Exception as error:  # the libraries share no base class
                    cause = _cause(error)
                    self._failures[name] = time.monotonic() + RETRY_SECONDS, cause
            return self._models.get(name, cause)


def _cause(error: Exception) -> str:
    if isinstance(error, ImportError):
        return "the extra is missing; install 'memdesk[models]'"
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _load_embedder(name: str) -> Embedder:
    from memdesk_store.text.models.encoders import OnnxEmbedder

    return OnnxEmbedder(name)


def _load_reranker(name: str) -> Reranker:
    from memdesk_store.text.models.encoders import OnnxReranker

    return OnnxReranker(name)


EMBEDDER = Setting("MEMDESK_EMBEDDER", DEFAULT_EMBEDDER, _load_embedder, "only keywords were matched")
RERANKER = Setting("MEMDESK_RERANKER", DEFAULT_RERANKER, _load_reranker, "the matches were not reranked")
