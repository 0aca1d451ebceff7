"""Copies as other tools really leave them: packed, escaped, or still in a write-ahead log."""

import gzip
import io
import json
import sqlite3
import tarfile
from contextlib import closing

import pytest

from memdesk_store.privacy.erasure import extraction
from tests.support import ALICE, remember

FACT = 'Zoë\'s tea & cake order is "the usual"'


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def places(desk, path, **target):
    return [place for copy in desk.residue(path, **target).copies for place in copy.places]


def test_a_tarball_is_searched_in_its_packed_members_and_their_names(desk, tmp_path):
    remember(desk, FACT)
    members = {"logs/1.jsonl.gz": gzip.compress(f"\n{json.dumps(FACT)}".encode()), f"{ALICE}/a.txt": b""}
    (tmp_path / "home.tgz").write_bytes(tarred(members))
    assert places(desk, tmp_path, subject=ALICE) == ["logs/1.jsonl.gz, line 2", f"{ALICE}/a.txt"]


def test_the_limit_on_unpacking_counts_all_members_together(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_UNPACKED", 1000)
    remember(desk, FACT)
    (tmp_path / "many.tgz").write_bytes(tarred(dict.fromkeys("abc", gzip.compress(bytes(600)))))
    [problem] = desk.residue(tmp_path, subject=ALICE).unread
    assert "unpacks to more than" in problem


def test_a_memory_is_found_in_an_html_export(desk, tmp_path):
    memory = remember(desk, FACT)
    desk.export(tmp_path / "alice.html", subject=ALICE, format="html")
    assert len(places(desk, tmp_path, memory=memory.id)) == 1


@pytest.mark.parametrize("text", [r"Keeps notes in C:\new\tea", "Writes &amp; for and, always"])
@pytest.mark.parametrize("spell", [str, json.dumps])
def test_a_text_that_only_looks_escaped_is_found(desk, tmp_path, text, spell):
    (tmp_path / "notes").write_text(spell(text))
    assert places(desk, tmp_path, memory=remember(desk, text).id) == ["line 1"]


def test_naming_a_database_searches_its_write_ahead_log_too(desk, tmp_path):
    memory = remember(desk, FACT)
    with closing(sqlite3.connect(tmp_path / "other.db", isolation_level=None)) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE store (value)")
        other.execute("INSERT INTO store VALUES (?)", [f" {FACT}"])
        found = desk.residue(tmp_path / "other.db", memory=memory.id).copies
    assert [copy.path for copy in found] == [f"{tmp_path}/other.db", f"{tmp_path}/other.db-wal"]


def test_the_stores_own_files_are_not_opened(desk, home):
    remember(desk, FACT)
    [problem] = desk.residue(home / "data" / "memdesk.db", subject=ALICE).unread
    assert "part of the store" in problem
