import bz2
import gzip
import io
import json
import lzma
import sqlite3
import zipfile
from contextlib import closing

import pytest

from memdesk import InputError
from memdesk_store.privacy.erasure import extraction
from memdesk_store.storage.host import unpacking
from tests.support import ALICE, remember, shared, write_jsonl

FACT = 'Zoë said "no bergamot" 🍵\nand lives at 示例路八号 in Bristol'
ESCAPED = json.dumps({"memory": FACT}).encode()


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("memories.jsonl.gz", data)
    return buffer.getvalue()


def found(desk, path, **target):
    return {
        copy.path.removeprefix(f"{path}/"): copy.places
        for copy in desk.residue(path, **target or {"subject": ALICE}).copies
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.md", f"# Notes\n\n- {FACT}\n".encode()),
        ("wrapped.md", b"> ZO\xc3\x8b said *no bergamot* and\r\n> lives at " + "示例路八号".encode()),
        ("notepad.txt", FACT.encode("utf-16")),
        ("export.json", ESCAPED),
        ("nested.jsonl", json.dumps({"payload": ESCAPED.decode()}).encode()),
        ("transcript.jsonl.gz", gzip.compress(ESCAPED)),
        ("transcript.jsonl.zst", unpacking.zstd.compress(ESCAPED)),
        ("transcript.xz", lzma.compress(ESCAPED)),
        ("transcript.bz2", bz2.compress(ESCAPED)),
        ("backup.zip", zipped(gzip.compress(ESCAPED))),
        ("long.txt", b"x" * (2**20 - 20) + b" " + FACT.encode()),
        ("only-the-name.csv", f"id,email\n1,{ALICE.upper()}\n".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.sqlite
def test_a_copy_is_found_however_it_is_encoded(desk, tmp_path, name, content):
    remember(desk, FACT)
    (tmp_path / name).write_bytes(content)
    (tmp_path / "innocent.md").write_text("Bergamot is a citrus fruit. Bristol is a city.")
    assert list(found(desk, tmp_path)) == [name]
    assert (tmp_path / name).read_bytes() == content


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("Zoë lives at 示例路八号 in Bristol", encoding)
            for encoding in ("utf-32", "utf-16-le", "utf-16-be")
        ),
        ("Zoë’s café is déjà fermé on Mondays", "cp1252"),
        ("用户偏好靠窗的座位，不喝咖啡，住在示例路八号。", "gbk"),
    ],
)
def test_whatever_imports_is_found(desk, tmp_path, text, encoding, pack):
    (tmp_path / "a.csv").write_bytes(pack(f'text\r\n"{text}"\r\n'.encode(encoding)))
    desk.import_(tmp_path / "a.csv")
    [memory] = desk.inbox()
    assert (memory.text, found(desk, tmp_path, memory=memory.id)) == (text, {"a.csv": ["line 2"]})


def test_utf8_is_found_in_a_file_that_is_mostly_in_a_code_page(desk, tmp_path):
    memory = remember(desk, FACT)
    (tmp_path / "mixed.log").write_bytes("déjà vu at the café\n".encode("cp1252") * 50 + FACT.encode())
    assert found(desk, tmp_path, memory=memory.id) == {"mixed.log": ["line 51", "line 52"]}


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.sqlite
def test_sqlite_is_searched_in_rows_and_in_free_pages_and_left_alone(desk, tmp_path, deleted):
    memory = remember(desk, FACT)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF; CREATE TABLE store (value)"
        )
        other.executemany(
            "INSERT INTO store VALUES (?)", [("padding " * 50,), (ESCAPED,), ("padding " * 50,)]
        )
        other.commit()
        other.executescript("DELETE FROM store WHERE rowid = 2" if deleted else "")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert ("table store" in found(desk, tmp_path, memory=memory.id)["other.db"]) != deleted
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.sqlite
def test_it_finds_the_fact_that_mem0_deleted(desk):
    history = shared("samples/mem0/history.db")
    with closing(sqlite3.connect(f"{history.as_uri()}?immutable=1", uri=True)) as database:
        [(deleted,)] = database.execute("SELECT old_memory FROM history WHERE event = 'DELETE'")
    [copy] = desk.residue(history, memory=remember(desk, deleted).id).copies
    assert "table history" in copy.places


def test_import_sources_are_searched_by_default_and_listed_on_the_receipt(desk, tmp_path):
    source = write_jsonl(tmp_path / "old.jsonl", {"text": "Unrelated to anyone"}, {"text": FACT})
    desk.import_(source)
    (tmp_path / "extra.md").write_text(FACT, encoding="utf-8")
    [memory] = desk.search("bergamot")
    assert [(copy.path, copy.places) for copy in desk.residue(memory=memory.id).copies] == [
        (str(source), ["line 2"])
    ]
    receipt = desk.erase(memory=memory.id, scan=[tmp_path / "extra.md"])
    assert receipt.copies["remaining"] == [str(tmp_path / "extra.md"), str(source)]


def test_what_cannot_be_searched_is_listed_not_ignored(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_UNPACKED", 1000)
    remember(desk, FACT)
    (tmp_path / "cut.gz").write_bytes(gzip.compress(ESCAPED)[:30])
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(2000)))
    (tmp_path / "deep.gz").write_bytes(gzip.compress(gzip.compress(gzip.compress(gzip.compress(ESCAPED)))))
    unread = desk.residue(tmp_path, subject=ALICE).unread
    assert [problem.removeprefix(f"{tmp_path}/").partition(":")[0] for problem in unread] == [
        "bomb.gz",
        "cut.gz",
        "deep.gz",
    ]
    with pytest.raises(InputError, match="nothing to search"):
        desk.erase(subject=ALICE, scan=[tmp_path / "typo"])
    assert desk.receipts() == []
