import secrets
import traceback

import pytest

from memdesk import Desk, InputError, MemdeskError, StorageError
from tests.postgres import PASSWORD
from tests.support import python, recalled, remember

pytestmark = pytest.mark.postgres

MARKER = "sw0rdf1sh"


@pytest.mark.parametrize("setting", ["MEMDESK_DATABASE_URL", "MEMDESK_KEYS", "MEMDESK_HOME"])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://memdesk:{}@/absent?host={}",
        "postgresql://memdesk@/absent?password={}&host={}",
        "postgresql://memdesk:{0}@{0}@/absent?host={1}",
        "postgresql://memdesk:{0}/{0}@/absent?host={1}",
        "postgresql://memdesk:{}%zz@/absent?host={}",
        "postgresql://memdesk:{}@/absent?host={}&colour=red",
        "mysql://memdesk:{}@/absent?host={}",
    ],
)
def test_no_error_shows_a_password(postgres, monkeypatch, setting, url):
    monkeypatch.setenv(setting, url.format(MARKER, postgres.folder))
    with pytest.raises(MemdeskError) as failure:
        Desk()
    assert MARKER not in "".join(traceback.format_exception(failure.value))
    assert "\n" not in str(failure.value)


def test_a_home_prints_without_its_passwords(store):
    assert "/data" in repr(store.home)
    assert PASSWORD not in repr(store.home) + repr(store.engine)


def test_keys_and_data_may_not_share_a_database(postgres, monkeypatch):
    monkeypatch.setenv("MEMDESK_KEYS", postgres.url("data") + "&application_name=other")
    with pytest.raises(InputError, match="same database"):
        Desk()
    assert postgres.sql("data", "SELECT to_regclass('key_state')") == [(None,)]


def test_another_applications_database_is_left_alone(desk, postgres, monkeypatch, tmp_path):
    desk.backup(tmp_path / "backup")
    postgres.create("shop")
    postgres.sql("shop", "CREATE TABLE events AS SELECT 1")
    monkeypatch.setenv("MEMDESK_DATABASE_URL", postgres.url("shop"))
    for use in (Desk, lambda: Desk.restore(tmp_path / "backup")):
        with pytest.raises(StorageError, match="not a store's"):
            use()
    assert postgres.sql("shop", "SELECT * FROM events") == [(1,)]


@pytest.mark.parametrize(("lost", "message"), [("data", "data is missing"), ("keys", "no keys in")])
def test_a_lost_database_is_an_error_and_never_an_empty_store(postgres, tmp_path, lost, message):
    with Desk() as desk:
        remember(desk, "Likes tea")
        desk.backup(tmp_path / "data", keys=tmp_path / "keys", erasures=tmp_path / "erasures")
    postgres.wipe(lost)
    with pytest.raises(StorageError, match=message):
        Desk()
    Desk.restore(tmp_path / "data", keys=tmp_path / "keys", erasures=tmp_path / "erasures")
    with Desk() as desk:
        assert recalled(desk, "tea") == ["Likes tea"]
        desk.verify()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("DELETE FROM key_slots WHERE number > 3", "is missing from"),
        ("UPDATE key_slots SET wrapped = (SELECT wrapped FROM key_slots WHERE number = 0)", "damaged"),
        ("UPDATE key_state SET size = 1", "older than the data"),
    ],
)
def test_a_missing_key_is_damage_and_never_an_erasure(desk, postgres, damage, message):
    remember(desk, "Likes tea")
    postgres.sql("keys", damage)
    with pytest.raises(StorageError, match=message), Desk() as reopened:
        reopened.list()


@pytest.mark.parametrize(
    ("key", "message"),
    [("", "need a master key"), (MARKER, "64 hexadecimal"), (secrets.token_hex(32), "does not hold")],
    ids=["none", "malformed", "another"],
)
def test_the_right_master_key_is_needed(store, monkeypatch, key, message):
    monkeypatch.setenv("MEMDESK_MASTER_KEY", key)
    with pytest.raises(MemdeskError, match=message) as failure:
        Desk()
    assert not key or key not in str(failure.value)


WITHOUT_THE_DRIVER = """
import sys
sys.modules["psycopg"] = None
import memdesk
memdesk.Desk(sys.argv[1]).verify()
try:
    memdesk.Desk()
except memdesk.StorageError as error:
    print(error)
"""


def test_only_a_store_in_postgres_needs_the_driver(tmp_path):
    said, crashed = python(WITHOUT_THE_DRIVER, tmp_path).communicate()
    assert ("memdesk[postgres]" in said, crashed) == (True, "")
