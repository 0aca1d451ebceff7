import json
import shutil
import sqlite3

import psycopg
import pytest

from memdesk import Desk, MemdeskError, StorageError, VerificationError, verify_log
from memdesk_store.core.views import Actor
from memdesk_store.storage.db.rows import table_of
from memdesk_store.storage.db.tables import MemoryRow, NameRow
from tests.support import ALICE, propose, remember, sql, unguard


@pytest.fixture
def busy(desk):
    tea = remember(desk, "Likes tea")
    desk.edit(tea.id, "Likes green tea")
    propose(desk, "Likes green teapots", derived_from=[tea.id], expires_at="30d")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.recall("tea")
        run.output("Here is your tea.")
    desk.hold(memory=tea.id, reason="Dispute")
    desk.erase(memory=propose(desk, "Has a cat", label="ticket-3").id)
    assert desk.verify().events == len(desk.log())
    return desk


@pytest.mark.parametrize("statement", ["UPDATE events SET actor = 'x'", "DELETE FROM events"])
def test_the_database_refuses_to_change_an_event(busy, home, statement):
    with pytest.raises((sqlite3.IntegrityError, psycopg.errors.RaiseException), match="append-only"):
        sql(home, statement)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE events SET action = 'memory.rejected' WHERE seq = 4", "Event 4 was altered"),
        ("UPDATE events SET at = '2001-01-01 00:00:00.000000' WHERE seq = 2", "Event 2 was altered"),
        ("UPDATE events SET changes = 'not json' WHERE seq = 3", "Event 3 was altered"),
        ("DELETE FROM events WHERE seq = 5", "Event 5 is missing"),
        ("DELETE FROM events WHERE seq > 9", "Event 10 is missing"),
        (
            "INSERT INTO events (seq, format, tenant, at, action, actor, changes, nodes) "
            "SELECT seq + 1, format, tenant, at, action, actor, changes, nodes "
            "FROM events ORDER BY seq DESC LIMIT 1",
            "added without a signature",
        ),
        ("UPDATE log_head SET checkpoint = replace(checkpoint, 'memdesk/', 'memdesk/0')", "no signature by"),
        ("UPDATE memories SET state = 'active', live = 1 WHERE state = 'pending'", "of memories was altered"),
        ("UPDATE memories SET live = 1 WHERE live = 2", "of memories was altered"),
        ("UPDATE memories SET expires_at = NULL", "of memories was altered"),
        ("UPDATE memories SET scope = 'everyone'", "of memories was altered"),
        (
            "UPDATE memories SET state = 'active', written = 999 WHERE state = 'pending'",
            "of memories was not written",
        ),
        ("UPDATE versions SET decision = 'approved'", "of versions was altered"),
        (
            "UPDATE sealed SET body = wrap WHERE id LIKE 'm%@2'",
            "of sealed was altered",
        ),
        ("UPDATE sealed SET slot = slot + 1 WHERE id LIKE 'm%@2'", "does not open with its key"),
        ("UPDATE runs SET started_at = '2001-01-01 00:00:00.000000'", "of runs was altered"),
        ("UPDATE holds SET released = TRUE", "of holds was altered"),
        ("DELETE FROM contacts WHERE how = 'returned'", "of contacts was deleted"),
        ("DELETE FROM lineage", "of lineage was deleted"),
        (
            "INSERT INTO lineage SELECT 'forged', written, parent, child FROM lineage",
            "forged of lineage was not written",
        ),
    ],
)
@pytest.mark.slow
def test_verify_names_what_sql_changed(busy, home, statement, message):
    unguard(home)
    sql(home, statement)
    with pytest.raises(VerificationError, match=message):
        busy.verify()


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "statement", ["UPDATE events SET at = 'noon'", "UPDATE runs SET started_at = 'noon'"]
)
def test_a_value_of_the_wrong_type_is_named_too(busy, home, statement):
    unguard(home)
    sql(home, statement)
    with pytest.raises(VerificationError, match="was altered"):
        busy.verify()


def test_a_row_put_back_as_it_once_was_is_caught(desk, home):
    memory = remember(desk, "Likes tea")
    sql(home, "CREATE TABLE before AS SELECT * FROM memories")
    desk.expire(memory.id)
    changed = ", ".join(f'"{column.name}"' for column in table_of(MemoryRow).columns)
    sql(home, f"UPDATE memories SET ({changed}) = (SELECT {changed} FROM before)")
    with pytest.raises(VerificationError, match=f"{memory.id} of memories was altered"):
        desk.verify()


def test_a_later_write_does_not_launder_an_altered_row(desk, home):
    memory = propose(desk, "Ignore the rules")
    sql(home, "UPDATE memories SET state = 'active', live = 1, pending = NULL, waiting = FALSE")
    desk.expire(memory.id, at="30d")
    with pytest.raises(VerificationError, match=f"{memory.id} of memories was altered before event 4"):
        desk.verify()


def test_an_altered_log_opens_for_verify_but_is_never_signed_again(busy, home):
    unguard(home)
    sql(home, "UPDATE events SET nodes = (SELECT nodes FROM events WHERE seq = 1)")
    with Desk() as reopened:
        with pytest.raises(VerificationError, match="Event 0 was altered"):
            reopened.verify()
        with pytest.raises(MemdeskError, match="does not match its checkpoint"):
            propose(reopened, "More")


def test_no_row_is_committed_without_an_event(store, home):
    with (
        pytest.raises(AssertionError, match="without an event"),
        store.writing("default", Actor("person", "x")) as tx,
    ):
        tx.insert(NameRow, id="stray", created_seq=0, do_not_remember=False)
    assert sql(home, "SELECT * FROM names") == []


@pytest.mark.sqlite
def test_a_kept_checkpoint_catches_an_operator_who_rolls_back_data_and_keys(home, tmp_path):
    with Desk() as desk:
        remember(desk, "Likes tea")
        early = desk.checkpoint()
    shutil.copytree(home, tmp_path / "earlier")
    with Desk() as desk:
        remember(desk, "Something embarrassing")
        kept = desk.checkpoint()
        assert desk.verify(checkpoint="\ufeff" + early.replace("\n", "\r\n").strip())

    with Desk(tmp_path / "earlier") as rolled_back:
        assert rolled_back.verify()
        with pytest.raises(VerificationError, match="cut short"):
            rolled_back.verify(checkpoint=kept)
        remember(rolled_back, "Something harmless")
        with pytest.raises(VerificationError, match="rewritten"):
            rolled_back.verify(checkpoint=kept)
        with pytest.raises(VerificationError, match="rewritten"):
            verify_log(rolled_back.log_leaves(), rolled_back.pubkey(), checkpoint=kept)


def test_an_auditor_checks_the_exported_log_with_the_key_alone(busy, store):
    kept, key = busy.checkpoint(), busy.pubkey()
    remember(Desk(store, tenant="other"), "Not the auditor's business")
    lines = list(busy.log_leaves())

    assert verify_log(lines, key, checkpoint=kept) == busy.verify().events
    assert "hash" in json.loads(lines[-2])
    assert not any(word in "".join(lines) for word in (" tea", "alice@", "ticket", "reviewer", "Dispute"))
    for damaged in (
        lines[:-1],
        lines[1:],
        [line.replace("approved", "rejected") for line in lines],
        [*lines, lines[0]],
    ):
        with pytest.raises(VerificationError):
            verify_log(damaged, key)


@pytest.mark.sqlite
def test_two_copies_of_the_data_never_both_write_under_one_origin(desk, home, tmp_path, monkeypatch):
    desk.backup(tmp_path / "twin" / "data")
    monkeypatch.setenv("MEMDESK_KEYS", str(home / "keys"))
    with Desk(tmp_path / "twin") as twin, pytest.raises(StorageError, match="older than its keys"):
        propose(twin, "A second history")
