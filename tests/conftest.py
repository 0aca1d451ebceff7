import gc
import inspect
import sqlite3
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

from memdesk import Desk
from memdesk_store.core import lazy
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db import engine as database
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transport import LocalTransport

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

FILE_FORMATS = ("store/connectors/importers/", "store/connectors/sync/")
BYPASS = (
    "This test should go through a server, but reaches for the store itself. "
    "Use `local_desk` for that step, or mark the test `local`."
)


def pytest_addoption(parser):
    about = "run only the tests that use `stop_everywhere`, and stop in every way at every point"
    parser.addoption("--every-stop", action="store_true", help=about)


def pytest_collection_modifyitems(config, items):
    if config.getoption("every_stop"):
        items[:] = [item for item in items if "stop_everywhere" in item.fixturenames]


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


@pytest.fixture(scope="session", autouse=True)
def _copied_tables(tmp_path_factory):
    """Migrating is most of what a new store costs, so an empty SQLite file gets a copy of one migration.

    Only the empty tables are copied. Each store still makes its own keys, and so has its own identity.
    """
    template, migrate = tmp_path_factory.mktemp("template") / "tables.db", database.migrate
    template.touch()
    with database.connected(template) as empty:
        migrate(empty)

    def copy_or_migrate(target):
        with target.connect() as connection:
            if database.is_sqlite(connection) and database.revision(connection) is None:
                with closing(sqlite3.connect(template)) as tables:
                    return tables.backup(connection.connection.driver_connection)
        return migrate(target)

    with patch.object(database, "migrate", copy_or_migrate):
        yield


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
        "MEMDESK_MODEL",
        "MEMDESK_MODEL_KEY",
        "MEMDESK_MODEL_URL",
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


@pytest.fixture
def stop_everywhere(request, engine, home, tmp_path, tmp_path_factory):
    """Stops work at each commit and sync point. It puts back HOME, `tmp_path` and the databases each time."""
    if sys.platform != "linux":
        pytest.skip("forks its workers, and names their files through /proc")
    from tests.store.storage.faults.stops import Stops

    server = request.getfixturevalue("postgres") if engine == "postgres" else None
    spare, thorough = tmp_path_factory.mktemp("saved"), request.config.getoption("every_stop")
    return Stops([home.parent, tmp_path], spare, server, thorough=thorough).everywhere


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
def model(home):
    """A scripted chat model on loopback, which the environment names."""
    from tests.scripted_model import scripted_model

    with scripted_model() as started:
        yield started


@pytest.fixture
def receiver():
    """A webhook on loopback. `receiver.url` is a channel's URL for it."""
    from tests.receiver import receiving

    with receiving() as started:
        yield started


@pytest.fixture
def local_desk(store):
    """A Desk on the store's own machine, even where `desk` goes through a server."""
    return Desk(store)


@pytest.fixture
def desk(request, local_desk, monkeypatch):
    if getattr(request, "param", "local") == "local":
        yield local_desk
        return
    if "store" in inspect.signature(request.function).parameters:
        pytest.fail(BYPASS)
    with request.getfixturevalue("server").desk("admin", "reviewer") as remote:
        monkeypatch.setattr(LocalTransport, "__init__", lambda *_: pytest.fail(BYPASS))
        yield remote


@pytest.fixture
def colleague(request, desk, store):
    """A second reviewer, who reaches the store in the same way as `desk`."""
    if not desk.is_remote:
        yield Desk(store, actor="colleague")
        return
    with request.getfixturevalue("server").desk("reviewer", "colleague") as remote:
        yield remote


def engines_of(metafunc, marks):
    """The store's tests run on both engines. Those of file formats do so only if they ask to."""
    path = metafunc.definition.nodeid.removeprefix("tests/")
    uses_a_store = "store" in metafunc.fixturenames or hasattr(metafunc.module, "Desk")
    if marks & {"sqlite", "postgres"}:
        return ["postgres" if "postgres" in marks else "sqlite"]
    if "both_engines" in marks or (
        uses_a_store and path.startswith("store/") and not path.startswith(FILE_FORMATS)
    ):
        return ["sqlite", "postgres"]
    return ["sqlite"]


def pytest_generate_tests(metafunc):
    """Repeats a test on each of its engines, and the contract through a server too."""
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    engines = engines_of(metafunc, marks)
    if "contract" in marks and "local" not in marks and "desk" in metafunc.fixturenames:
        ways = [pytest.param(engine, "local", id=engine) for engine in engines]
        ways.append(pytest.param(engines[0], "remote", id="remote", marks=pytest.mark.slow))
        metafunc.parametrize(("engine", "desk"), ways, indirect=True)
    elif len(engines) > 1:
        metafunc.parametrize("engine", engines, indirect=True)


def pytest_itemcollected(item):
    """`make quick` leaves out what is marked slow. So are the manual's examples and all of PostgreSQL."""
    engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
    on_postgres = (
        engine == "postgres" or "postgres" in item.fixturenames or item.get_closest_marker("postgres")
    )
    if on_postgres or item.nodeid.startswith("tests/release/manual/test_examples.py"):
        item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays for good, so the garbage collector need not search it again and again.

    Nothing is left to load on use, or every forked worker would load it for itself.
    """
    gc.disable()
    try:
        collected = yield
        lazy.load_all()
        return collected
    finally:
        gc.freeze()
        gc.enable()
