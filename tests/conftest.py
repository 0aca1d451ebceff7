from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings

from memdesk import Desk
from memdesk_store.home import Home
from memdesk_store.opening import open_store

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


class Clock:
    def __init__(self):
        self.offset = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self.offset

    def advance(self, **span):
        self.offset += timedelta(**span)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """MEMDESK_HOME. Every test has its own, and a HOME that is not the machine's."""
    root = tmp_path_factory.mktemp("machine")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(root))
    for name in (
        "MEMDESK_KEYS",
        "MEMDESK_EMBEDDER",
        "MEMDESK_RERANKER",
        "MEMDESK_TENANT",
        "CLAUDE_CONFIG_DIR",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MEMDESK_HOME", str(root / "memdesk"))
    monkeypatch.setenv("MEMDESK_ACTOR", "reviewer")
    return root / "memdesk"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(home, clock):
    opened = open_store(Home.locate(), clock)
    yield opened
    opened.close()


@pytest.fixture
def desk(store):
    return Desk(store)
