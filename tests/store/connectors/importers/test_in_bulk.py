"""The shape of a large import, by counts of its events, its statements and its readings of a text."""

from collections import Counter
from contextlib import contextmanager
from itertools import count

import pytest

from memdesk import Desk, StorageError
from memdesk_store.connectors.intake import importing, job
from memdesk_store.connectors.parsing.outline import front_matter
from memdesk_store.core import labels
from memdesk_store.text.flags import analysis, similarity_index
from tests.benchmarks.scale import corpus
from tests.support import ALICE, BOB, recalled, remember, write_jsonl

SEATS = {"id": 1, "text": "Alice prefers window seats.", "subject": ALICE}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memories.jsonl"


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(importing, "_RECORDS_AT_ONCE", 4)


@pytest.fixture
def readings(monkeypatch):
    """How often each text is cut into words."""
    counts, read = Counter(), analysis.read
    for module in (analysis, similarity_index):
        monkeypatch.setattr(module, "read", lambda text: counts.update([text]) or read(text))
    return counts


def note(number):
    return " ".join(corpus.text(1_000 * number + line) for line in range(34))


def flags(desk):
    return {memory.text: [flag.kind for flag in memory.flags] for memory in desk.list() if memory.flags}


@pytest.mark.both_engines
def test_a_record_that_is_approved_on_arrival_has_one_event_which_counts_as_both(desk, path):
    desk.import_(write_jsonl(path, SEATS), approve=True)
    [memory] = desk.list()
    [event] = desk.log(memory=memory.id)
    for action in ("memory.approved", "approved", "memory.imported", "imported", "memory"):
        assert desk.log(action=action) == [event]
    assert (event.action, labels.happened(event)) == ("memory.approved", "memory imported and approved")
    [version] = desk.show(memory.id).versions
    assert (version.author.kind, version.decision, version.decided_by) == ("import", "approved", event.actor)
    with desk.run("ticket-1", subject=ALICE) as run:
        run.recall("window seats")
        run.output("A window seat, as you prefer.")
    assert desk.why("ticket-1").memories[0].approved_by == event.actor
    desk.verify()


def test_a_change_that_is_approved_on_arrival_has_one_event_too_and_a_later_approval_is_no_import(desk, path):
    desk.import_(write_jsonl(path, SEATS))
    desk.import_(path, approve=True)
    desk.import_(write_jsonl(path, SEATS | {"text": "Alice prefers aisle seats."}), approve=True)
    assert [(labels.happened(event), event.version) for event in desk.log(action="memory")] == [
        ("memory imported and approved", 2),
        ("memory approved", 1),
        ("memory imported", 1),
    ]
    assert [event.version for event in desk.log(action="imported")] == [2, 1]
    assert recalled(desk, "seats") == ["Alice prefers aisle seats."]


def test_a_change_in_the_source_overtakes_the_expiry_of_what_was_approved_on_arrival(desk, path):
    desk.import_(write_jsonl(path, SEATS), approve=True)
    desk.expire(desk.list()[0].id)
    report = desk.import_(write_jsonl(path, SEATS | {"text": "Alice prefers aisle seats."}), approve=True)
    assert (len(report.overtaken), recalled(desk, "seats")) == (1, [])


@pytest.mark.parametrize(
    "shape",
    [
        lambda n: {"id": n, "subject": corpus.subject(n % 3)},
        lambda n: {"id": n},
        lambda n: {"id": n, "subject": ALICE, "run": f"ticket-{n % 3}"},
        lambda n: {"subject": ALICE, "created_at": f"2026-03-01T10:{n:02}Z"},
    ],
    ids=["subjects", "nobody's", "runs", "no ids"],
)
def test_forty_more_records_in_a_batch_cost_hardly_a_statement_more(store, tmp_path, statements, shape):
    def cost(tenant, size):
        records = (shape(number) | {"text": corpus.text(number)} for number in range(size))
        file, costs = write_jsonl(tmp_path / f"{tenant}.jsonl", *records), []
        for expected in ((size, 0), (0, size)):
            statements.clear()
            report = Desk(store, tenant=tenant).import_(file, approve=True)
            costs.append(len(statements))
            assert (report.new, report.unchanged) == expected
        return costs

    cost("first", 1)
    for many, few in zip(cost("many", 50), cost("few", 10), strict=True):
        assert many - few < 10  # a small write leaves more in the cache


@pytest.mark.usefixtures("small_batches")
def test_each_text_is_read_once_and_not_under_the_lock(local_desk, store, path, readings, monkeypatch):
    texts, writing = [*map(note, range(7)), *map(corpus.text, range(7))], store.writing
    records = [{"id": n, "text": text, "subject": (ALICE, BOB)[n % 2]} for n, text in enumerate(texts)]

    @contextmanager
    def without_reading(*arguments, **options):
        before = readings.total()
        with writing(*arguments, **options) as tx:
            yield tx
        assert readings.total() == before

    monkeypatch.setattr(store, "writing", without_reading)
    for _ in range(2):
        local_desk.import_(write_jsonl(path, *records), approve=True)
        assert readings == Counter(texts)


@pytest.mark.usefixtures("small_batches")
def test_a_record_is_compared_with_its_batch_with_earlier_ones_and_with_writes_between(desk, colleague, path):
    reworded = note(1).replace(" ", " the ", 1)
    texts = [SEATS["text"], "Alice prefers aisle seats.", note(1), note(2), reworded, "Alice lives in Porto."]
    write_jsonl(path, *({"id": number, "text": text} for number, text in enumerate(texts)))
    store_batch = importing._store

    def then_another_writes(*arguments):
        store_batch(*arguments)
        if len(desk.list()) == 4:
            remember(colleague, "Alice lives in Lisbon.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importing, "_store", then_another_writes)
        desk.import_(path, subject=ALICE, approve=True)
    assert flags(desk) == {texts[1]: ["conflict"], texts[4]: ["duplicate"], texts[5]: ["conflict"]}


@pytest.mark.both_engines
@pytest.mark.usefixtures("small_batches")
@pytest.mark.parametrize("has_ids", [True, False])
def test_a_batch_that_fails_leaves_nothing_and_the_next_import_stores_the_rest(desk, path, has_ids):
    write_jsonl(path, *({"text": corpus.text(n)} | ({"id": n} if has_ids else {}) for n in range(10)))
    keep_up, batches = importing.similarity.keep_up, count(1)

    def fail_in_the_second(tx):
        keep_up(tx)
        if next(batches) == 2:
            tx.forget()  # which sends its rows
            raise OSError(28, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importing.similarity, "keep_up", fail_in_the_second)
        with pytest.raises(StorageError, match="No space"):
            desk.import_(path, subject=ALICE, approve=True)
    report = desk.import_(path, subject=ALICE, approve=True)
    assert (report.unchanged, report.new, len(desk.log(action="approved")), flags(desk)) == (4, 6, 10, {})
    desk.verify()


def test_an_id_is_still_known_once_it_has_left_memory(desk, path, monkeypatch):
    monkeypatch.setattr(job, "_MOST_IN_MEMORY", 2)
    records = [{"id": number, "text": corpus.text(number)} for number in range(5)]
    report = desk.import_(write_jsonl(path, *records, records[0], records[1] | {"text": "Another."}))
    assert (report.new, report.unchanged) == (5, 1)
    assert [problem.message for problem in report.problems] == ["Line 2 has the same id, and another text."]


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("name: no # a comment", "no"),
        ("name: seats # 1\ntype:\tuser", "seats # 1"),
        ("name: seats # 1\nsee: [aisle? ]", "seats # 1"),
        ("name: seats\nsee: " + "[" * 3_000, "seats"),
    ],
    ids=["plain", "tab", "question mark", "deep"],
)
def test_front_matter_reads_as_in_the_first_release(written, name):
    assert front_matter(f"---\n{written}\n---\nText.")[0]["name"] == name
