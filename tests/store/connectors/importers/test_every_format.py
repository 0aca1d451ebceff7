import gzip

import pytest

from memdesk_store.connectors.importers.registry import FORMATS
from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing import files
from memdesk_store.connectors.parsing.files import File
from memdesk_store.core.errors import InputError
from memdesk_store.storage.host.unpacking import zstd
from memdesk_store.storage.store import Caller
from tests.store.connectors import samples
from tests.store.connectors.samples import (
    DOCUMENTS,
    TEA,
    by_text,
    encoded,
    lines,
    write,
    write_zip,
)
from tests.support import everything


@pytest.fixture(params=DOCUMENTS)
def source(request, tmp_path):
    name, content = DOCUMENTS[request.param]
    return request.param, write(tmp_path / name, encoded(content))


@pytest.mark.both_engines
def test_it_is_detected_counted_imported_once_and_left_alone(desk, source):
    format, path = source
    before, planned = path.read_bytes(), desk.import_(path, dry_run=True)
    report = desk.import_(path)
    assert (report.format, report.problems) == (format, [])
    assert vars(planned) | {"dry_run": False} == vars(report)
    assert TEA in everything(desk)
    checkpoint = desk.checkpoint()
    assert desk.import_(path, format=format).unchanged == report.new
    assert desk.checkpoint() == checkpoint
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)
    desk.verify()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_an_upload_reads_as_the_file_does(desk, store, source, pack):
    _, path = source
    planned = desk.import_(path, dry_run=True)
    upload = File.upload(f"C:\\Users\\ada\\{path.name}", pack(path.read_bytes()))
    path.unlink()
    report = import_path(Caller.person(store), upload)
    assert (report.format, report.new, report.steps) == (planned.format, planned.new, planned.steps)
    assert {(m.source.path, m.source.live) for m in desk.list()} <= {(f"upload:{path.name}", False)}


@pytest.mark.both_engines
def test_what_was_erased_stays_out(desk, source):
    _, path = source
    desk.import_(path)
    memory = by_text(desk).get(TEA)
    desk.erase(**{"memory": memory.id} if memory else {"run": desk.runs()[0].id})
    desk.import_(path)
    assert TEA not in everything(desk)


def test_an_export_can_be_uploaded(desk, store, tmp_path):
    desk.import_(write(tmp_path / "a.json", samples.MEM0))
    desk.export(tmp_path / "export.jsonl")
    upload = File.upload("export.jsonl", (tmp_path / "export.jsonl").read_bytes())
    assert import_path(Caller.person(store), upload).unchanged == 1


@pytest.mark.parametrize("format", FORMATS)
def test_a_folder_without_the_named_format_is_a_plain_error(desk, tmp_path, format):
    with pytest.raises(InputError):
        desk.import_(tmp_path, format=format)


def test_an_empty_file_is_an_error(desk, tmp_path):
    with pytest.raises(InputError, match="is empty"):
        desk.import_(write(tmp_path / "a.jsonl", ""))


def test_a_plain_record_is_not_mistaken_for_a_tools(desk, tmp_path):
    record = {"text": '"resourceSpans": []', "type": "x", "sessionId": "s", "meta": {"entityType": "x"}}
    assert desk.import_(write(tmp_path / "a.jsonl", lines(record))).format == "jsonl"


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_a_file_that_unpacks_too_far_is_given_up(desk, tmp_path, pack):
    report = desk.import_(write(tmp_path / "a.jsonl.gz", pack(lines({"text": TEA}).encode() + b" " * 2**25)))
    assert (report.new, "unpacks to more than 16 MiB" in report.problems[0].message) == (1, True)


def test_an_archive_that_unpacks_too_far_is_refused(desk, tmp_path):
    with pytest.raises(InputError, match="unpacks to more than 16 MiB"):
        desk.import_(write_zip(tmp_path / "a.zip", {"memories.json": b" " * 2**25}))


def test_a_document_past_the_limit_is_refused(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_WHOLE", 50)
    with pytest.raises(InputError, match="limit"):
        desk.import_(write(tmp_path / "a.json", samples.MEM0))


@pytest.mark.parametrize(
    "start", [gzip.compress(b"{}" * 99, mtime=0)[:-12], b"PK\x03\x04", b"SQLite format 3\0" + b"x" * 200]
)
def test_a_damaged_container_is_named_as_such(desk, tmp_path, start):
    with pytest.raises(InputError, match=r"damaged|cannot be read|Cannot read the database"):
        desk.import_(write(tmp_path / "a", start))
