"""The real mem0, with its telemetry off and every part local."""

import importlib
from unittest.mock import patch

import pytest


def library(request, folder, monkeypatch):
    """Without mem0 its tests skip, unless they were asked for with `-m mem0`."""
    monkeypatch.setenv("MEM0_TELEMETRY", "False")
    monkeypatch.setenv("MEM0_DIR", str(folder / "mem0"))
    is_asked_for = request.config.getoption("markexpr") == "mem0"
    return importlib.import_module("mem0") if is_asked_for else pytest.importorskip("mem0")


def opened(mem0, vectors, embedder, llm=None):
    """A store in the folder `vectors`. Those beside it share its history.db, as they do by default."""
    config = {"path": str(vectors), "embedding_model_dims": len(embedder.embed("a"))}
    with (
        patch("mem0.utils.factory.EmbedderFactory.create", return_value=embedder),
        patch("mem0.utils.factory.LlmFactory.create", return_value=llm),
    ):
        return mem0.Memory.from_config(
            {
                "vector_store": {"provider": "qdrant", "config": config},
                "history_db_path": str(vectors.with_name("history.db")),
            }
        )
