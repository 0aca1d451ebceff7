"""Looking for erased text as someone with the disk would, with SQLite at its most careless."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from memdesk import Desk
from memdesk_store.storage.db import engine
from tests.support import ALICE, BOB, readable_with_any_key, write_jsonl

pytestmark = pytest.mark.sqlite

FACTS = [f"zq{number:03d}erasedmarker" for number in range(100)]


@pytest.fixture(autouse=True)
def secure_delete_off(monkeypatch):
    monkeypatch.setattr(engine, "_PRAGMAS", (*engine._PRAGMAS, "secure_delete = OFF"))


def on_disk(folder, words):
    data = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    return [word for word in words if word.encode() in data or word.encode("utf-16-le") in data]


def test_the_scan_finds_what_a_plain_delete_leaves(tmp_path):
    with closing(sqlite3.connect(tmp_path / "plain.db")) as plain:
        plain.executescript("PRAGMA secure_delete = OFF; CREATE TABLE memories (text)")
        plain.executemany("INSERT INTO memories VALUES (?)", [(fact,) for fact in FACTS])
        plain.commit()
        plain.executescript("DELETE FROM memories WHERE rowid > 0")
    assert len(on_disk(tmp_path, FACTS)) > 50


def test_of_100_marked_facts_none_is_on_disk_and_no_surviving_key_opens_one(home, tmp_path):
    others = [
        "erasedlabel",
        "erasedreason",
        "erasedevidence",
        "erasedquery",
        "erasedkey",
        "erasedfile",
        ALICE,
    ]
    source = write_jsonl(
        tmp_path / "erasedfile.jsonl", *({"text": fact, "subject": ALICE} for fact in FACTS[:50])
    )
    with Desk() as desk:
        desk.import_(source, approve=True)
        with desk.run("erasedlabel", subject=ALICE) as run:
            for fact in FACTS[50:]:
                memory = run.propose(
                    fact, evidence="erasedevidence", key=f"erasedkey {fact}", idempotency_key=fact
                )
                desk.approve(memory.id, reason="erasedreason")
            run.output(run.recall(f"erasedquery {FACTS[0]}")[0].text)
        with desk.run("keptlabel", agent="keptagent", subject=BOB, project="keptproject") as run:
            run.propose("keptfact")
        desk.search(FACTS[1])
        desk.backup(tmp_path / "before")
        old, kept = (
            tmp_path / "before" / "memdesk.db",
            ["keptlabel", "keptagent", "keptproject", "keptfact", BOB],
        )
        shutil.copytree(home / "keys", tmp_path / "old-keys")

        desk.erase(subject=ALICE)
        with Desk() as still_open:  # so that closing the first does not tidy the write-ahead log away
            desk.close()
            assert (home / "data" / "memdesk.db-wal").stat().st_size > 0
            assert (
                on_disk(home.parent, FACTS + others + kept)
                == on_disk(old.parent, FACTS + others + kept)
                == []
            )
            assert still_open.warning is None

    with_old_keys, with_new_keys = (
        readable_with_any_key(old, keys) for keys in (tmp_path / "old-keys", home / "keys")
    )
    assert [word for word in FACTS + others + kept if word not in with_old_keys] == []
    assert [word for word in FACTS + others + kept if word in with_new_keys] == kept
