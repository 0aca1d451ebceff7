import gzip
import json
from datetime import UTC, datetime

import pytest

from memdesk_store.connectors.parsing import lines
from memdesk_store.core.errors import InputError
from tests.support import ALICE, BOB, HOSTILE, everything, recalled, write_jsonl

SEATS = {"text": "Alice prefers window seats.", "subject": ALICE}
TEA = {"text": "陈伟喜欢乌龙茶，café aussi.", "subject": BOB}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memories.jsonl"


def texts(desk):
    return sorted(memory.text for memory in desk.list())


def test_a_record_keeps_its_subject_run_time_and_place(desk, path):
    write_jsonl(path, TEA, SEATS | {"id": 7, "run": "ticket-1", "created_at": "2026-03-01T10:00+01:00"})
    report = desk.import_(path)
    [memory] = desk.list(subject=ALICE)
    assert (report.format, report.new, report.runs) == ("jsonl", 2, 1)
    assert (memory.text, memory.run) == (SEATS["text"], "ticket-1")
    assert memory.created_at == datetime(2026, 3, 1, 9, tzinfo=UTC)
    assert (memory.source.path, memory.source.line) == (str(path), 2)
    assert not desk.runs("ticket-1").has_transcript
    desk.verify()


def test_imports_wait_for_review_unless_approved(desk, path):
    desk.import_(write_jsonl(path, SEATS))
    assert (len(desk.inbox()), recalled(desk, "window")) == (1, [])
    desk.import_(path, approve=True)
    assert (desk.inbox(), recalled(desk, "window")) == ([], [SEATS["text"]])


def test_approving_on_import_does_not_overturn_a_rejection(desk, path):
    desk.import_(write_jsonl(path, SEATS))
    desk.reject(desk.inbox()[0].ref)
    desk.import_(path, approve=True)
    assert [memory.state for memory in desk.list()] == ["rejected"]


def test_the_subject_option_fills_in_and_does_not_override(desk, path):
    desk.import_(write_jsonl(path, SEATS, {"text": "Likes tea."}), subject=BOB)
    assert [memory.text for memory in desk.list(subject=BOB)] == ["Likes tea."]


def test_importing_again_changes_nothing_even_in_another_order(desk, path):
    records = [SEATS | {"id": "a", "run": "r"}, TEA, {"text": "Likes tea"}, {"text": "Likes gin"}]
    desk.import_(write_jsonl(path, *records))
    before = desk.checkpoint()
    report = desk.import_(write_jsonl(path, *reversed(records)))
    assert (report.new, report.changed, report.unchanged, report.runs) == (0, 0, 4, 0)
    assert desk.checkpoint() == before


@pytest.mark.both_engines
def test_a_changed_record_is_a_new_version_and_the_approved_one_stays_live(desk, path):
    desk.import_(write_jsonl(path, SEATS | {"id": "a"}), approve=True)
    report = desk.import_(write_jsonl(path, SEATS | {"id": "a", "text": "Alice prefers aisle seats."}))
    assert (report.changed, [memory.version for memory in desk.inbox()]) == (1, [2])
    assert recalled(desk, "seats") == [SEATS["text"]]


def test_a_reviewers_edit_outlasts_another_import(desk, path):
    desk.import_(write_jsonl(path, SEATS | {"id": "a"}, TEA), approve=True)
    for memory in desk.list():
        desk.edit(memory.ref, "Edited.")
    assert desk.import_(path, approve=True).unchanged == 2
    assert texts(desk) == ["Edited.", "Edited."]


@pytest.mark.both_engines
def test_a_dry_run_counts_as_the_import_does_and_writes_nothing(desk, path):
    write_jsonl(path, SEATS | {"run": "r"}, TEA, TEA, {"subject": BOB})
    before = desk.checkpoint()
    planned = desk.import_(path, dry_run=True)
    assert desk.checkpoint() == before
    assert vars(planned) | {"dry_run": False} == vars(desk.import_(path))
    assert (planned.new, planned.unchanged, planned.failed) == (2, 1, 1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{broken", "not valid JSON"),
        (b"[1]", "one JSON object"),
        (b'{"subject": "x"}', 'no "text"'),
        (b'{"text": " "}', "empty"),
        (b'{"text": "Zo\xc3\xab at the caf\xe9"}', "UTF-8"),
        (b'{"text": "x", "layer": "deep"}', "not one of"),
        (b'{"text": "x", "layer": "task"}', "belongs to a run"),
        (b'{"text": "x", "subject": ["a"]}', "must be text"),
        (b'{"text": "x", "created_at": "01/02/2026"}', "day first or month first"),
        (b'{"text": "x", "id": "first"}', "Line 1 has the same id"),
        pytest.param(b'{"text": "%s"}' % (b"x" * 100_001), "limit", id="long"),
        pytest.param(b'{"text": "x", "a": %s}' % (b"[" * 5000 + b"]" * 5000), "nests deeper", id="deep"),
    ],
)
def test_a_bad_record_is_reported_by_file_and_line_and_the_rest_imports(desk, path, line, cause):
    path.write_bytes(b'{"text": "Before", "id": "first"}\n' + line + b'\n{"text": "After"}\n')
    [problem] = desk.import_(path).problems
    assert str(problem).startswith(f"{path}:2: ")
    assert cause in problem.message
    assert texts(desk) == ["After", "Before"]


def test_an_overlong_line_is_passed_over(desk, path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 100)
    report = desk.import_(write_jsonl(path, {"text": "x" * 500}, SEATS))
    assert ([problem.line for problem in report.problems], texts(desk)) == ([1], [SEATS["text"]])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\r\n", "\r", "\n\n"])
def test_encodings_and_line_ends_make_no_difference(desk, path, encoding, newline):
    path.write_bytes(newline.join(json.dumps(r, ensure_ascii=False) for r in (SEATS, TEA)).encode(encoding))
    assert not desk.import_(path).problems
    assert texts(desk) == [SEATS["text"], TEA["text"]]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_code_page_is_told_however_late_its_first_accent_comes(desk, path, pack):
    path.write_bytes(pack(("// padding\n" * 50_000 + '{"text": "Zoë’s café"}\n').encode("cp1252")))
    assert (desk.import_(path).problems, texts(desk)) == ([], ["Zoë’s café"])


@pytest.mark.both_engines
def test_any_text_is_stored_as_it_is(desk, path):
    path.write_text(json.dumps({"text": HOSTILE}) + '\n{"text": "one\u2028line\x85"}', encoding="utf-8")
    desk.import_(path)
    assert texts(desk) == [HOSTILE, "one\u2028line\x85"]


def test_field_names_are_matched_loosely(desk, path):
    desk.import_(write_jsonl(path, {"Text": "x", "SUBJECT": ALICE, "createdAt": 1772355600}))
    assert desk.list(subject=ALICE)[0].created_at == datetime(2026, 3, 1, 9, tzinfo=UTC)


def test_the_source_is_untouched_and_progress_runs_to_its_end(desk, path):
    write_jsonl(path, *({"text": f"Fact {number} " * 200} for number in range(30)))
    before, seen = (path.read_bytes(), path.stat().st_mtime_ns), []
    desk.import_(path, progress=lambda done, total: seen.append((done, total)))
    size = len(before[0])
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert (seen[0], seen[-1], sorted(seen)) == ((0, size), (size, size), seen)
    assert len(seen) > 3


@pytest.mark.both_engines
def test_an_interrupted_import_is_finished_by_running_it_again(desk, path):
    def interrupt(done, total):
        if done > total * 0.8:
            raise KeyboardInterrupt

    write_jsonl(path, *({"text": f"Fact {number} " * 20} for number in range(400)))
    with pytest.raises(KeyboardInterrupt):
        desk.import_(path, progress=interrupt)
    report = desk.import_(path)
    assert report.unchanged > 0
    assert report.new + report.unchanged == desk.status().pending == 400


def test_an_unknown_format_names_the_supported_ones(desk, tmp_path):
    picture = tmp_path / "picture.png"
    picture.write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    for options in ({}, {"format": "png"}):
        with pytest.raises(InputError, match=r"Supported: .*claude-code.*jsonl"):
            desk.import_(picture, **options)


def test_a_missing_file_is_a_plain_error(desk, path):
    with pytest.raises(InputError, match="No such file"):
        desk.import_(path)


@pytest.mark.parametrize("own_id", [{"id": "a"}, {}])
@pytest.mark.both_engines
def test_an_erased_memory_does_not_come_back(desk, path, own_id):
    desk.import_(write_jsonl(path, SEATS | own_id, TEA))
    desk.erase(memory=desk.list(subject=ALICE)[0].id)
    report = desk.import_(write_jsonl(path, TEA, SEATS | own_id))
    assert (report.suppressed, report.unchanged) == (1, 1)
    assert "window" not in everything(desk)


@pytest.mark.both_engines
def test_an_erased_subject_stays_out_of_any_file_but_for_what_is_newer(desk, path, tmp_path):
    desk.import_(write_jsonl(path, SEATS))
    desk.erase(subject=ALICE)
    old, new = SEATS | {"created_at": "2020-01-01"}, SEATS | {"text": "New.", "created_at": "2099-01-01"}
    report = desk.import_(write_jsonl(tmp_path / "copy.jsonl", SEATS, old, new))
    assert (report.suppressed, texts(desk)) == (2, ["New."])


def test_a_subject_who_is_not_to_be_remembered_is_left_out(desk, path):
    desk.do_not_remember(ALICE)
    assert desk.import_(write_jsonl(path, SEATS, TEA)).suppressed == 1
    assert texts(desk) == [TEA["text"]]
