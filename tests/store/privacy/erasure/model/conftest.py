import pytest

from tests.store.privacy.erasure import indexed


@pytest.fixture(autouse=True)
def searched_through_the_index(monkeypatch):
    """Spans are so short that most records are in a summary, and each search must equal the full scan."""
    indexed.use_short_spans(monkeypatch, 16)
    indexed.compare_every_search(monkeypatch)
