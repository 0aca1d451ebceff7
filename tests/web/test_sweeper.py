import time

from memdesk_web import sweeper
from tests.store.privacy.erasure import indexed
from tests.support import remember


def test_the_index_of_mentions_follows_the_log_and_is_mended_after_a_sweep(desk, store, monkeypatch):
    def wait_until_indexed(word):
        for _ in range(1_200):
            if word in indexed.opened(store.home.indexes):
                return
            time.sleep(0.1)
        raise AssertionError(f"{word} was never indexed.")

    indexed.use_short_spans(monkeypatch)
    monkeypatch.setattr(sweeper, "EVERY_SECONDS", 0.2)
    monkeypatch.setattr(sweeper, "INDEXINGS", 2)
    (running := sweeper.Sweeper(store)).start()
    try:
        for drink in ("oolong", "mocha", "kefir", "cider"):
            remember(desk, f"Likes {drink}")
        wait_until_indexed("oolong")
        for file in store.home.indexes.glob("*.mentions.*[0-9]"):
            file.unlink()
        wait_until_indexed("oolong")
    finally:
        running.stop()
