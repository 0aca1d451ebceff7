"""LangGraph's SqliteStore and mem0, as they come. Times are in seconds."""

import os
import zlib
from itertools import islice
from statistics import mean, median

from tests.benchmarks.scale import corpus
from tests.benchmarks.scale.timing import timed

DIMENSIONS = 64


def _langgraph(file):
    from langgraph.store.sqlite import SqliteStore

    return SqliteStore.from_conn_string(str(file))


def langgraph_put(folder, count):
    with _langgraph(folder / "langgraph-new.db") as store:
        store.setup()
        return mean(timed(store.put, *corpus.item(*memory)) for memory in corpus.memories(count))


def langgraph(folder, count):
    from langgraph.store.base import PutOp

    with _langgraph(folder / "langgraph.db") as store:
        store.setup()
        remaining, batched = corpus.memories(count), 0
        while batch := [PutOp(*corpus.item(*memory)) for memory in islice(remaining, 1_000)]:
            batched += timed(store.batch, batch)
        wanted = ({"text": corpus.text(number)} for number in range(0, count, count // 10))
        filters = [timed(store.search, ("memories",), filter=each) for each in wanted]
    return {"batch": batched / count, "filter": median(filters)}


class HashedWords:
    """An embedder that costs next to nothing, so that mem0's own work is what is timed."""

    def embed(self, text, memory_action=None):
        vector = [0.0] * DIMENSIONS
        for word in text.lower().split():
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
        return vector


def mem0(folder, count):
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder / "mem0"))
    from mem0 import Memory

    unused = {"provider": "openai", "config": {"api_key": "unused"}}  # neither is ever called
    vectors = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": DIMENSIONS}
    store = Memory.from_config(
        {
            "llm": unused,
            "embedder": unused,
            "vector_store": {"provider": "qdrant", "config": vectors},
            "history_db_path": str(folder / "history.db"),
        }
    )
    store.embedding_model = HashedWords()
    for _, about, words in corpus.memories(count):
        store.add(words, user_id=about, infer=False)
    searches = [
        timed(
            store.search,
            corpus.query(n),
            top_k=5,
            filters={"user_id": corpus.subject(n // corpus.PER_SUBJECT)},
        )
        for n in range(0, count, count // 20)
    ]
    deletes = [
        timed(store.delete_all, user_id=corpus.subject(number))
        for number in range(min(corpus.ERASED, count // corpus.PER_SUBJECT))
    ]
    return {"search": median(searches), "delete_all": median(deletes)}
