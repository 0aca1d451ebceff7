import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import pytest

from memdesk import Desk, InputError, NotFoundError, StorageError
from memdesk_store.storage.host.home import Home
from tests.support import ALICE, propose, python, recalled, remember, sql

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and limits")


@pytest.fixture
def used(home):
    with Desk() as desk:
        remember(desk, "Likes tea")
    return home


def test_an_approved_memory_is_recalled_after_a_restart(used):
    with Desk() as desk:
        assert recalled(desk, "tea") == ["Likes tea"]


@posix
@pytest.mark.sqlite
def test_only_the_owner_has_access(desk, home):
    remember(desk, "Likes tea")
    assert {stat.S_IMODE(path.stat().st_mode) for path in home.rglob("*")} == {0o600, 0o700}


@pytest.mark.sqlite
def test_the_keys_can_live_elsewhere(used, tmp_path, monkeypatch):
    shutil.move(used / "keys", tmp_path / "vault")
    with pytest.raises(StorageError, match=r"no keys in .*MEMDESK_KEYS"):
        Desk()
    assert not (used / "keys").exists()
    monkeypatch.setenv("MEMDESK_KEYS", str(tmp_path / "vault"))
    with Desk() as desk:
        assert recalled(desk, "tea") == ["Likes tea"]


@pytest.mark.sqlite
def test_another_stores_keys_are_refused(used, tmp_path, monkeypatch):
    Desk(tmp_path / "other").close()
    monkeypatch.setenv("MEMDESK_KEYS", str(tmp_path / "other" / "keys"))
    with pytest.raises(StorageError, match="not those of the data"):
        Desk()


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("data/memdesk.db", None, "data is missing"),
        ("data/memdesk.db", b"", "data is missing"),
        ("data/memdesk.db", b"not a database" * 100, "not a database"),
        ("keys/slots", None, "slots"),
        ("keys/slots", b"", "older than the data"),
        ("keys/identity.json", b"{", "damaged"),
    ],
)
@pytest.mark.sqlite
def test_damage_is_a_clear_error_and_never_an_empty_store(used, path, content, message):
    (used / path).unlink() if content is None else (used / path).write_bytes(content)
    with pytest.raises(StorageError, match=message):
        Desk()


def test_a_store_from_a_newer_version_is_refused(used):
    sql(used, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer Memdesk"):
        Desk()


def test_a_url_is_not_taken_for_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="folder"):
        Home.locate("https://memdesk.example.com")
    assert list(tmp_path.iterdir()) == []


def test_tenants_share_nothing(store):
    ours, theirs = Desk(store), Desk(store, tenant="other")
    memory = remember(ours, "Likes tea", idempotency_key="first")
    assert theirs.list() == theirs.search("tea") == theirs.runs() == theirs.log() == []
    assert recalled(theirs, "tea") == []
    for reach_over in (theirs.show, theirs.expire, theirs.impact, lambda ref: theirs.erase(memory=ref)):
        with pytest.raises(NotFoundError):
            reach_over(memory.id)
    assert propose(theirs, "Likes coffee", idempotency_key="first").id != memory.id
    theirs.erase(subject=ALICE)
    assert recalled(ours, "tea") == ["Likes tea"]


FILL_THE_DISK = """
import resource, signal
from memdesk import Desk, StorageError
run = Desk().run("filling")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))
try:
    for number in range(1000):
        print(run.propose(f"{number} " + "x" * 20_000).id)
except StorageError:
    print("refused")
"""


@posix
@pytest.mark.sqlite
@pytest.mark.slow
def test_a_full_disk_fails_loudly_and_loses_nothing_that_was_acknowledged(used):
    *saved, last = python(FILL_THE_DISK).communicate()[0].split()
    assert last == "refused"
    with Desk() as desk:
        assert [memory.id for memory in desk.list(state="pending")][::-1] == saved != []
        assert desk.verify()


WRITE_WITHOUT_PERMISSION = """
import os, sys, pathlib
from memdesk import Desk, StorageError
home, locked = pathlib.Path(sys.argv[1]), sys.argv[2]
with Desk(home) as desk:
    desk.run("first")  # loads the code, which the other user may be unable to read
if os.geteuid() == 0:  # permissions do not bind root
    for path in (home, *home.rglob("*")):
        os.chown(path, 65534, 65534)
    os.setuid(65534)
for path in (*(home / locked).iterdir(), home / locked):
    path.chmod(0o500)
try:
    Desk(home).run("ticket")
except StorageError as error:
    print(error)
(home / locked).chmod(0o700)
"""


@posix
@pytest.mark.parametrize("folder", ["data", "keys"])
@pytest.mark.sqlite
@pytest.mark.slow
def test_a_read_only_folder_fails_loudly(folder):
    with tempfile.TemporaryDirectory(dir="/tmp" if os.geteuid() == 0 else None) as home:
        said, crashed = python(WRITE_WITHOUT_PERMISSION, home, folder).communicate()
        assert (str(Path(home, folder)) in said, crashed) == (True, "")
