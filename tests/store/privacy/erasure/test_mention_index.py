"""The sealed index through which an erasure finds mentions. Each search is compared with the full scan."""

import re
import shutil
from contextlib import suppress
from random import Random

import pytest

from memdesk import ConflictError, Desk, InputError, NotFoundError
from memdesk_store.connectors.intake import importing
from memdesk_store.privacy.erasure import interruptions, mention_index, ownership, scanning
from memdesk_store.recall import snapshots
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import SYSTEM
from memdesk_store.text.mention_matcher import MentionMatcher
from tests.spellings import NAMES, SENTENCES, text_with
from tests.store.connectors.folders.places import memory_folder
from tests.store.privacy.erasure import indexed
from tests.store.privacy.erasure.indexed import opened, summaries_in
from tests.store.privacy.erasure.model.history import History
from tests.support import ALICE, BOB, python, remember, sql, unguard, write_jsonl

MENTION = f"Shares a flat with {ALICE}"
CAROL = "carol@example.com"


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    indexed.use_short_spans(monkeypatch)
    indexed.compare_every_search(monkeypatch)


@pytest.fixture
def files():
    return Home.locate().indexes


@pytest.fixture
def filled(desk, tmp_path):
    """Alice's two memories and one mention of her lie apart, among others. Returns the mention's id."""
    records = [{"text": f"Collects stamp{number}", "subject": CAROL} for number in range(40)]
    records[3] = {"text": "Keeps telltale bees", "subject": ALICE}
    records[14] = {"text": "Drinks telltale oolong", "subject": ALICE}
    records[25] = {"text": MENTION, "subject": BOB}
    desk.import_(write_jsonl(tmp_path / "people.jsonl", *records), approve=True)
    return desk.list(subject=BOB)[0].id


@pytest.fixture
def read(monkeypatch):
    """The texts of the memories that the product opens from now on, for a search or for the index."""
    texts, read, full_scan = [], ownership.read, indexed.full_scan

    def noted(tx, record):
        content = read(tx, record)
        texts.extend([content.text] if content and record.id[0] == "m" else [])
        return content

    def unnoted(*arguments):
        before, found = len(texts), full_scan(*arguments)
        del texts[before:]
        return found

    monkeypatch.setattr(ownership, "read", noted)
    monkeypatch.setattr(indexed, "full_scan", unnoted)
    return texts


def mentions(subject=ALICE):
    """What a new process finds."""
    with Desk() as desk:
        return [each.id for each in desk.erase(subject=subject, dry_run=True).mentions]


def index(store):
    indexer = mention_index.Indexer(store, "default")
    while indexer.advance():
        pass


def found_in(tx, *also):
    tx.caches.scans = {}
    return list(scanning.scan(tx, MentionMatcher([ALICE, *also]), leaving_out=())[0])


def stamps(texts):
    """Of the strangers' memories, those that are neither the first from the file nor in the last span."""
    return {text for text in texts if "stamp" in text and 8 < int(text.partition("stamp")[2]) < 32}


@pytest.mark.parametrize("seed", range(2))
def test_the_index_finds_exactly_what_the_full_scan_does(desk, store, files, tmp_path, seed):
    random, history, matched = Random(seed), History(desk, seed, tmp_path), 0

    def text():
        return text_with(random, NAMES + SENTENCES).replace("\0", "") + " ."

    for stretch in range(3):
        history.play(15)
        records = [
            {"text": text(), "subject": f"p{n % 4}", "metadata": {text(): [text()]}} for n in range(15)
        ]
        desk.import_(write_jsonl(tmp_path / f"{stretch}.jsonl", *records))
        with Desk(tenant="other") as other, other.run(subject=ALICE) as run:
            run.message(text()), run.message(text()), run.message(text())
        with desk.run(subject=f"p{stretch}") as run:
            run.message(text()), run.tool_call("look", text()), run.output(text())
        for _ in range(6):
            names = [*random.sample(NAMES, 3), random.choice(history.texts.names)]
            matcher = MentionMatcher(names, [*random.sample(SENTENCES, 2), *history.texts.said[-2:]])
            with store.reading(random.choice(["default", "default", "other"])) as tx:
                matched += len(scanning.scan(tx, matcher, leaving_out=())[0])
        with suppress(InputError, NotFoundError):
            also, verdict = random.sample(NAMES[:18], 2), random.choice(["redact", "erase"])
            desk.erase(subject=f"p{stretch}", also=also, decisions={"all": verdict})
    assert matched > 50
    assert len(summaries_in(files)) > 10
    assert desk.receipts()


def test_an_import_indexes_what_it_has_at_hand_and_a_search_opens_little_more(read, filled):
    assert read == []
    assert mentions() == [filled]
    assert MENTION in read
    assert stamps(read) == set()


def test_an_import_in_many_batches_opens_none_of_its_records(desk, files, tmp_path, read, monkeypatch):
    monkeypatch.setattr(importing, "_RECORDS_AT_ONCE", 3)
    desk.import_(write_jsonl(tmp_path / "rules.jsonl", *({"text": f"Obey rule{n}."} for n in range(30))))
    assert read == []
    assert set(re.findall(r"rule\d+", opened(files))) >= {f"rule{n}" for n in range(20)}


def test_a_preview_makes_the_summaries_that_are_lacking(filled, files, read):
    shutil.rmtree(files)
    assert mentions() == [filled]
    assert len(stamps(read)) == 21
    read.clear()
    assert mentions() == [filled]
    assert stamps(read) == set()


def test_no_summary_is_made_under_the_write_lock(filled, store, files):
    shutil.rmtree(files)
    with store.writing("default", SYSTEM) as tx:
        assert found_in(tx) == [f"{filled}@1"]
    assert not files.exists()


def test_a_summary_shows_no_words_and_is_its_owners_alone(filled, files):
    assert "oolong" in opened(files)
    for file in summaries_in(files):
        assert b"oolong" not in file.read_bytes()
        assert file.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("verdict", ["redact", "erase"])
def test_an_erasure_destroys_every_copy_of_its_words_and_spares_the_rest(
    desk, filled, files, tmp_path, read, verdict
):
    copy = shutil.copytree(files, tmp_path / "copy")
    assert opened(copy).count("telltale") == 2
    assert ALICE in opened(copy)
    desk.erase(subject=ALICE, decisions={"all": verdict})
    assert [word for word in ("telltale", ALICE) if word in opened(copy, files)] == []

    remember(desk, "Likes tea", "dan@example.com")
    read.clear()
    assert mentions("dan@example.com") == []
    assert stamps(read) == set()


def test_an_erasure_that_is_refused_leaves_its_records_to_be_found(desk, filled):
    with pytest.raises(ConflictError, match="changed since the preview"):
        desk.erase(subject=ALICE, decisions={"all": "redact"}, confirm="0" * 16)
    assert mentions() == [filled]


def test_a_summary_forgets_even_the_ids_of_many_erased_records(desk, filled, files):
    carols = [memory.id for memory in desk.list(subject=CAROL)]
    desk.erase(subject=CAROL)
    before = sum(memory in opened(files) for memory in carols[::5])
    assert mentions() == [filled]
    assert sum(memory in opened(files) for memory in carols[::5]) < before / 2


def test_a_summary_that_an_erasure_overtakes_is_not_saved(store, filled, files, monkeypatch):
    shutil.rmtree(files)
    write, overtaken = snapshots.write, []

    def late(tx, name, format, position, plain, slots):
        if b"oolong" in plain and not overtaken:
            overtaken.append(name)
            with Desk() as elsewhere:
                elsewhere.erase(subject=ALICE, decisions={"all": "redact"})
            (files / name).unlink()
        write(tx, name, format, position, plain, slots)

    monkeypatch.setattr(snapshots, "write", late)
    index(store)
    assert not (files / overtaken[0]).exists()
    assert "telltale" not in opened(files)


KILLED = """
import os
from memdesk import Desk
from memdesk_store.privacy.erasure import finishing, mention_index
mention_index.SPAN, mention_index.leave_out = 8, lambda *_: None
finishing.finish = lambda *_: os._exit(9)
Desk().erase(subject="alice@example.com", decisions={"all": "redact"})
"""


@pytest.mark.slow
def test_summaries_from_before_and_during_an_interrupted_erasure_die_when_it_is_finished(
    store, filled, files, tmp_path
):
    killed = python(KILLED)
    assert (killed.communicate()[1], killed.returncode) == ("", 9)
    before = shutil.copytree(files, tmp_path / "before")
    for _ in (
        "with the old summaries",
        "with new ones",
    ):  # the records are hidden, and their keys still exist
        with store.reading("default") as tx:
            assert found_in(tx, "telltale") == []
        during = shutil.copytree(files, tmp_path / "during", dirs_exist_ok=True)
        shutil.rmtree(files)
    left = opened(before, during)  # opening the store finishes the erasure
    assert "stamp" in left
    assert [word for word in ("telltale", ALICE) if word in left] == []


def test_a_reader_uses_no_summary_from_after_its_own_time(desk, store, filled, files, monkeypatch):
    """One that was made while the mention was hidden has no word of it."""
    monkeypatch.setattr(interruptions, "finish", lambda *_: 1 / 0)
    with store.reading("default") as earlier:
        earlier.position()
        with pytest.raises(ZeroDivisionError):
            desk.erase(memory=filled)
        shutil.rmtree(files)
        with store.reading("default") as later:
            assert found_in(later) == []
        assert found_in(earlier) == [f"{filled}@1"]


def _swapped(files):
    found = summaries_in(files)
    for file, data in zip(found, [each.read_bytes() for each in found[1:] + found[:1]], strict=True):
        file.write_bytes(data)


def _each(change):
    return lambda files: [file.write_bytes(change(file.read_bytes())) for file in summaries_in(files)]


DAMAGE = {
    "empty": _each(lambda data: b""),
    "torn": _each(lambda data: data[:-1]),
    "flipped": _each(lambda data: data[:-30] + bytes([data[-30] ^ 1]) + data[-29:]),
    "garbled": _each(lambda data: b"\xff" * 64 + data),
    "swapped": _swapped,
    "unwritable": lambda files: (shutil.rmtree(files), files.touch()),
}


@pytest.mark.sqlite
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_index_hides_nothing(filled, files, damage):
    damage(files)
    assert mentions() == [filled]


@pytest.mark.sqlite
def test_another_stores_index_hides_nothing(filled, files, tmp_path):
    with Desk(tmp_path / "other") as other:
        other.import_(write_jsonl(tmp_path / "other.jsonl", *({"text": f"Rule {n}"} for n in range(90))))
    shutil.copytree(tmp_path / "other" / "data" / "indexes", files, dirs_exist_ok=True)
    assert mentions() == [filled]


@pytest.mark.sqlite
@pytest.mark.parametrize("damage", ["DELETE FROM events", "UPDATE events SET changes = '{'"])
def test_a_damaged_log_hides_nothing(store, filled, files, home, damage):
    shutil.rmtree(files)
    unguard(home)
    sql(home, f"{damage} WHERE memory = '{filled}'")
    with store.reading("default") as tx:
        assert found_in(tx) == [f"{filled}@1"]


@pytest.mark.sqlite
def test_a_record_whose_key_was_missing_from_a_summary_is_searched_once_it_is_back(filled, home):
    slots = home / "keys" / "slots"
    whole = slots.read_bytes()
    [(slot,)] = sql(home, f"SELECT slot FROM sealed WHERE id = '{filled}@1'")
    slots.write_bytes(whole[: slot * 32] + bytes(32) + whole[slot * 32 + 32 :])
    assert mentions() == []
    slots.write_bytes(whole)
    assert mentions() == [filled]


def test_an_index_from_before_a_restore_hides_nothing(desk, filled, store, files, tmp_path):
    """The log goes on from the backup, so the same numbers now stand for other events."""
    desk.backup(tmp_path / "backup")
    for number in range(8):
        remember(desk, f"Grows plant{number}", BOB)
    index(store)
    stale = shutil.copytree(files, tmp_path / "stale")
    Desk.restore(tmp_path / "backup")
    shutil.copytree(stale, files, dirs_exist_ok=True)
    with Desk() as restored:
        late = [remember(restored, f"Lent {ALICE} book{number}", BOB).id for number in range(10)]
    assert mentions() == [filled, *late]


def test_copies_are_sought_where_an_indexed_folder_is_today(desk, store, tmp_path):
    first, second = (tmp_path / name / ".claude" / "projects" for name in ("first", "second"))
    notes = {f"note{number}": f"Shelf {number} holds item{number}." for number in range(12)}
    memory_folder(first / "-home-robin-shop" / "memory", **notes)
    desk.import_(first.parent)
    remember(desk, "Likes tea")
    index(store)
    second.parent.parent.mkdir()
    first.parent.rename(second.parent)
    desk.import_(second.parent)
    assert desk.log(action="source.moved")
    assert desk.erase(subject=ALICE, dry_run=True).residue.scanned == [str(second.parent)]


@pytest.mark.postgres
def test_another_host_finds_the_same_and_its_index_dies_too(desk, filled, tmp_path, monkeypatch):
    monkeypatch.setenv("MEMDESK_HOME", str(tmp_path / "host"))
    assert mentions() == [filled]
    theirs = Home.locate().indexes
    assert "telltale" in opened(theirs)
    desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert "telltale" not in opened(theirs)
    assert mentions(BOB) == []
