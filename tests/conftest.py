from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, settings

from memdesk import Desk
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller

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


@pytest.fixture(scope="session")
def postgres():
    from tests.postgres import Postgres

    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def engine(request):
    """Where the store that the environment names keeps its data and keys: "sqlite" or "postgres"."""
    return getattr(request, "param", "postgres" if request.node.get_closest_marker("postgres") else "sqlite")


@pytest.fixture(autouse=True)
def home(request, engine, tmp_path_factory, monkeypatch):
    """MEMDESK_HOME. Every test has its own, and a HOME that is not the machine's."""
    root = tmp_path_factory.mktemp("machine")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(root))
    for name in (
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_PROJECT_DIR",
        "CODEX_HOME",
        "MEMDESK_DATABASE_URL",
        "MEMDESK_EMBEDDER",
        "MEMDESK_KEYS",
        "MEMDESK_MASTER_KEY",
        "MEMDESK_MASTER_KEY_FILE",
        "MEMDESK_RERANKER",
        "MEMDESK_TENANT",
        "MEMDESK_TOKEN",
        "MEMDESK_URL",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MEMDESK_HOME", str(root / "memdesk"))
    monkeypatch.setenv("MEMDESK_ACTOR", "reviewer")
    if engine == "postgres":
        server = request.getfixturevalue("postgres")
        server.reset(durable=bool(request.node.get_closest_marker("durable")))
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
    return root / "memdesk"


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def store(home, clock):
    opened = open_store(Home.locate(), clock)
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def _shared_server(tmp_path_factory):
    from tests.server import SharedServer, running

    first = open_store(Home.within(tmp_path_factory.mktemp("server")))
    with closing(first), running(Caller.person(first, "nobody", "default")) as started:
        yield SharedServer(*started)


@pytest.fixture
def server(_shared_server, store):
    """A running server for this test's store. `server.desk(role)` is a Desk with a new token."""
    return _shared_server.serving(store)


@pytest.fixture
def desk(request, store):
    if getattr(request, "param", "local") == "local":
        yield Desk(store)
        return
    with request.getfixturevalue("server").desk("admin", "reviewer") as remote:
        for name in ("import_", "residue", "backup"):  # some tests need the store to know their files by path
            setattr(remote, name, getattr(Desk(store), name))
        yield remote


# The contract: these tests of the Desk also run through a server.
CONTRACT = (
    "store/review/test_review.py",
    "store/memory/test_lifecycle.py",
    "store/memory/policy/test_policy.py::test_a_dry_run",
    "store/review/test_deciding.py::test_the_inbox",
    "store/review/test_deciding.py::test_a_batch",
    "store/review/test_deciding.py::test_a_scan",
    "store/review/test_undo.py::test_acts_are_undone_one_after_another",
    "store/recall/test_recall.py",
    "store/tracing/test_provenance.py",
    "store/tracing/test_why.py",
    "store/tracing/test_why_not.py",
    "store/tracing/test_impact.py",
    "store/recall/test_disclosure.py",
    "store/storage/test_idempotency.py",
    "store/privacy/erasure/test_erasure.py",
    "store/privacy/erasure/test_holds_and_requests.py",
    "store/privacy/erasure/test_mentions.py",
    "store/privacy/exports/test_subject.py",
    "store/tracing/audit/test_trail.py",
)


def pytest_generate_tests(metafunc):
    """The store's tests run on both engines, and the contract through a server too."""
    test, fixtures = metafunc.definition, metafunc.fixturenames
    path, marks = test.nodeid.removeprefix("tests/"), {mark.name for mark in test.iter_markers()}
    if marks & {"sqlite", "postgres"}:
        engines = ["postgres" if "postgres" in marks else "sqlite"]
    elif path.startswith("store/") and ("store" in fixtures or hasattr(metafunc.module, "Desk")):
        engines = ["sqlite", "postgres"]
    else:
        engines = ["sqlite"]
    if path.startswith(CONTRACT) and "desk" in fixtures and "local" not in marks:
        ways = [pytest.param(engine, "local", id=engine) for engine in engines]
        ways.append(pytest.param(engines[0], "remote", id="remote"))
        metafunc.parametrize(("engine", "desk"), ways, indirect=True)
    elif len(engines) > 1:
        metafunc.parametrize("engine", engines, indirect=True)
