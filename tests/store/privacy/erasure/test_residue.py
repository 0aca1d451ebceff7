import base64
import bz2
import gzip
import io
import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import zipfile
import zlib
from contextlib import closing
from itertools import product
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from memdesk import InputError
from memdesk_store.privacy.erasure import extraction, residue
from memdesk_store.storage.host import unpacking
from memdesk_store.storage.host.home import Home
from memdesk_store.text.mention_matcher import MentionMatcher
from tests.store.connectors import samples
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


def git(folder, *arguments):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def history_with(folder, content, *options):
    """A repository whose work tree no longer has the file."""
    samples.write(folder / "notes.md", content)
    git(folder, "init", *options)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Add notes")
    git(folder, "rm", "notes.md")
    git(folder, "commit", "-m", "Remove notes")
    return folder


def sought(path, text=FACT):
    result = residue.scan([path], MentionMatcher(texts=[text]), Home.locate())
    return [Path(copy.path).name for copy in result.copies], result.unread


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_text_that_is_only_in_a_git_history_is_found(tmp_path, packed, hash_name):
    folder = history_with(tmp_path / "memories", FACT.encode("utf-16"), f"--object-format={hash_name}")
    if packed:
        git(folder, "gc", "--quiet")
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert sought(folder) == sought(folder / ".git") == ([".git"], [])
    assert sought(folder, "Nothing of the kind was ever said") == ([], [])
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_a_repositorys_configuration_is_not_read(tmp_path):
    folder = history_with(tmp_path / "memories", FACT)
    (folder / ".git/config").write_text("[git stops at this line")
    assert sought(folder) == ([".git"], [])


@pytest.mark.parametrize("fault", ["no git", "loose object", "pack", "no index", "work tree", "archive"])
def test_a_git_history_that_cannot_be_read_is_listed(tmp_path, monkeypatch, fault):
    folder = history_with(tmp_path / "memories", FACT)
    objects = folder / ".git/objects"
    if fault in ("pack", "no index"):
        git(folder, "gc", "--quiet")
    if fault == "no git":
        monkeypatch.setenv("PATH", str(tmp_path))
    elif fault == "work tree":
        git(folder, "worktree", "add", folder := tmp_path / "branch")
    elif fault == "archive":
        folder = Path(shutil.make_archive(tmp_path / "copy", "zip", folder))
    else:
        for path in list(objects.glob({"loose object": "??/*", "pack": "*/*.pack"}.get(fault, "*/*.idx"))):
            data = path.read_bytes()
            path.unlink()
            if fault != "no index":
                path.write_bytes(data[: len(data) // 2])
    [problem] = sought(folder)[1]
    assert problem.startswith(str(folder))


@pytest.mark.parametrize(
    "content",
    [
        zlib.compress(ESCAPED),
        lzma.compress(ESCAPED, lzma.FORMAT_ALONE),
        b"%PDF-1.4\nstream\n" + base64.a85encode(ESCAPED),
        b"\0\0\0\x18ftypmp42" + zlib.compress(ESCAPED),
        zipped(b"7z\xbc\xaf\x27\x1c\0\4" + zlib.compress(ESCAPED)),
    ],
    ids=["zlib", "lzma", "pdf", "video", "7z in a zip"],
)
def test_a_container_that_cannot_be_opened_is_listed(tmp_path, content):
    samples.write(tmp_path / "files/log.txt", "\x1b[31mdéjà vu\x07\n")
    [problem] = sought(samples.write(tmp_path / "files/closed", content).parent)[1]
    assert problem.startswith(f"{tmp_path / 'files/closed'}: ")


def test_past_a_limit_unread_files_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(residue, "UNREAD_SHOWN", 1)
    folder = samples.write_tree(tmp_path / "files", dict.fromkeys("abc", b"\0\1\2"))
    assert sought(folder)[1][1:] == [f"{folder}: 2 more files not read in full"]


SHORT = "Zoe keeps three hens"  # so short that it is found only with its first and last word intact
ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "utf-32-le",
    "utf-32-be",
    "cp1252",
]
PACKINGS = [bytes, gzip.compress, unpacking.zstd.compress]


@pytest.mark.parametrize("format", samples.DOCUMENTS)
def test_every_text_format_is_searched_in_every_encoding_and_packing(tmp_path, format):
    name, content = samples.DOCUMENTS[format]
    text = "Zoë’s café has hens"
    written = samples.encoded(content).decode().replace(samples.TEA, text)
    for encoding, pack in product(ENCODINGS, PACKINGS):
        path = samples.write(tmp_path / name, pack(written.encode(encoding)))
        assert sought(path, text) == ([name], []), (encoding, pack)


@pytest.mark.parametrize("pack", PACKINGS)
@pytest.mark.parametrize("kind", ["database", "compressed cell", "trace", "framed trace"])
def test_a_value_in_a_binary_format_is_found_between_its_neighbours(tmp_path, kind, pack):
    if "trace" in kind:
        request = ExportTraceServiceRequest()
        span = request.resource_spans.add().scope_spans.add().spans.add()
        for key in ("input.value", "output.value"):
            span.attributes.add(key=key).value.string_value = SHORT
        span.status.code = 1
        data = request.SerializeToString()
        data = len(data).to_bytes(4) + data if kind == "framed trace" else data
    else:
        row = {
            "id": "a",
            "memory": SHORT if kind == "database" else gzip.compress(SHORT.encode()),
            "event": "ADD",
        }
        data = samples.write_database(tmp_path / "plain.db", history=[row]).read_bytes()
    assert sought(samples.write(tmp_path / "file", pack(data)), SHORT) == (["file"], [])


@pytest.mark.parametrize("copied", [(), ("", "-wal"), ("", "-wal", "-shm")])
def test_a_row_that_is_only_in_the_write_ahead_log_is_found(tmp_path, copied):
    path = samples.write_database(tmp_path / "open.db", history=[{"id": "a", "memory": "", "event": ""}])
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("INSERT INTO history VALUES ('b', ?, 'ADD')", (SHORT,))
        for suffix in copied:
            shutil.copy(f"{tmp_path}/open.db{suffix}", f"{tmp_path}/copy.db{suffix}")
        name = "copy.db" if copied else "open.db"
        assert sought(tmp_path / name, SHORT) == ([name], [])


@pytest.mark.parametrize(
    ("name", "content", "without"),
    [
        ("a.csv", "text\nIs vegan\n", "text\n"),
        ("AGENTS.md", "- Is vegan\n", "- Eats fish\n"),
        ("memory.json", samples.lines(samples.MCP[1]), ""),
    ],
    ids=["short", "short and loaded", "put together"],
)
@pytest.mark.parametrize("approve", [False, True])
def test_the_imported_file_is_listed_where_a_search_cannot_find_the_text(
    desk, tmp_path, name, content, without, approve
):
    desk.import_(path := samples.write(tmp_path / name, content), approve=approve)
    [memory] = desk.list()
    assert [copy.path for copy in desk.residue(memory=memory.id).copies] == [str(path)]
    os.utime(samples.write(path, without), (3e9, 3e9))
    assert desk.erase(memory=memory.id).copies["remaining"] == []
