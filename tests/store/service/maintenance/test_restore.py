"""What a restore must keep though it is newer than the backup, and the backups that it must refuse."""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from memdesk import Desk, InputError, Request
from memdesk_store.memory import credentials
from memdesk_store.privacy.report.verifier import verify_report
from memdesk_store.storage import standing_orders
from memdesk_store.storage.db import copies
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys import sealing
from tests.support import ALICE, BOB, propose, recalled, remember


@pytest.fixture(autouse=True)
def _customers(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    remember(desk, "Is allergic to bergamot")
    remember(desk, "Rides a tandem", BOB)


@pytest.fixture
def lose_the_data(request, desk, home, engine):
    def lose():
        desk.close()
        shutil.rmtree(home / "data", ignore_errors=True)
        if engine == "postgres":
            request.getfixturevalue("postgres").wipe("data")

    return lose


def is_remembered(desk, subject):
    return desk.runs(desk.run(subject=subject).id).recorded


def words_in_the_key_store(keys):
    copied = (pair for order in keys.orders() for pair in order.copies.items())
    return json.dumps([sealing.unseal(keys, record, sealing.Envelope.parse(copy)) for record, copy in copied])


@pytest.mark.parametrize("way", ["over the data", "after the data was lost", "by other means"])
def test_orders_are_as_they_were_last_given(desk, store, tmp_path, lose_the_data, way):
    token, spared = (desk.create_token(name, "admin").token for name in ("leaked", "spared"))
    ended, withdrawn = desk.hold(subject=ALICE, reason="Audit"), desk.open_request(ALICE)
    desk.do_not_remember("dave")
    desk.backup("data")
    remember(desk, "Keeps bees", "carol")
    for subject in (BOB, "carol"):
        desk.hold(subject=subject, reason=f"Dispute with {subject}", until="30d")
        desk.open_request(subject, Request(reference=f"DSR of {subject}"))
    for hold in (ended, desk.hold(subject=BOB, reason="A mistake")):
        desk.release_hold(hold.id)
    desk.withdraw_request(withdrawn.id, reason="Changed her mind")
    desk.do_not_remember("erin")
    desk.do_not_remember("dave", on=False)
    desk.revoke_token("leaked")
    before = desk.holds(), desk.requests()

    if way == "by other means":
        copies.replace(store.home.database, tmp_path / "data" / "memdesk.db", None)
        assert credentials.authenticate(store, token) is None
    elif way == "after the data was lost":
        lose_the_data()
    Desk.restore(None if way == "by other means" else "data")
    *_, carols = before[1]
    before[1][-1] = replace(carols, has_records=False)  # her memory is newer than the backup
    assert (desk.holds(), desk.requests()) == before
    assert [is_remembered(desk, subject) for subject in ("dave", "erin")] == [True, False]
    assert [bool(credentials.authenticate(store, each)) for each in (token, spared)] == [False, True]
    assert len(desk.log(action="token.revoked")) == 1
    desk.verify()


@pytest.mark.parametrize("is_finished", [False, True])
def test_a_request_keeps_its_partial_receipt(desk, is_finished):
    theirs = remember(desk, f"Shares the tandem with {ALICE}", BOB, "ticket-2")
    desk.backup("data")
    request, hold = desk.open_request(ALICE), desk.hold(memory=theirs.id, reason="A dispute")
    partial = desk.erase(subject=ALICE, decisions={"all": "erase"})
    if is_finished:
        desk.release_hold(hold.id)
        desk.erase(subject=ALICE, decisions={"all": "erase"})
    Desk.restore("data")
    facts = verify_report(desk.audit_report(), desk.pubkey())
    [reported] = facts["requests"]
    assert (reported["id"], reported["partial_receipts"]) == (request.id, [partial.id])
    if not is_finished:
        assert [(each.held_by, each.receipts) for each in desk.requests()] == [([hold.id], [partial.id])]
        assert facts["holds"][0]["began"]["carried_over"]
        desk.release_hold(hold.id)
        assert any("Erase the subject again" in problem for problem in desk.status().attention)


def test_orders_that_only_the_data_has_are_kept_too(desk, store, home, tmp_path, engine, request):
    token = desk.create_token("leaked", "admin").token
    desk.backup("data", keys="keys")
    hold = desk.hold(subject=BOB, reason="Open dispute")
    desk.do_not_remember("erin")
    desk.revoke_token("leaked")
    desk.close()
    if engine == "postgres":
        request.getfixturevalue("postgres").sql("keys", "DELETE FROM key_journals WHERE journal = 'orders'")
    for folder in (home / "keys", tmp_path / "keys"):  # as a store of format 0001 has them
        for name in ("orders.jsonl", "restores.jsonl"):
            (folder / name).unlink(missing_ok=True)
    Desk.restore("data", keys="keys")
    assert (desk.holds(), is_remembered(desk, "erin")) == ([hold], False)
    assert credentials.authenticate(store, token) is None


@pytest.mark.parametrize("restored", [False, True])
def test_an_erasure_reaches_the_words_that_the_key_store_keeps_of_an_order(desk, store, restored):
    desk.backup("data")
    remember(desk, "Keeps bees", "carol")
    desk.open_request("carol", Request(reference="DSR-quince"))
    desk.release_hold(desk.hold(subject="carol", reason="The medlar dispute").id)
    words = ("carol", "quince", "medlar")
    assert all(word in words_in_the_key_store(store.keys) for word in words)
    if restored:
        Desk.restore("data")
    desk.erase(subject="carol")
    assert not any(word in words_in_the_key_store(store.keys) for word in words)
    Desk.restore("data")
    assert (desk.requests(), desk.holds()) == ([], [])


def test_a_hold_that_was_never_saved_leaves_no_words_behind_an_erasure(desk, store, monkeypatch):
    with monkeypatch.context() as failing:
        failing.setattr(store, "_commit", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.hold(subject=BOB, reason=f"Sued by {ALICE}")
    assert standing_orders.latest(store.keys)
    desk.erase(subject=ALICE)
    assert ALICE not in words_in_the_key_store(store.keys)


def test_a_request_that_was_redacted_after_the_backup_comes_back_redacted(desk):
    desk.open_request(BOB, Request(ground=f"Fell out with {ALICE} in May"))
    desk.backup("data")
    desk.erase(subject=ALICE, decisions={"all": "redact"})
    Desk.restore("data")
    assert [request.ground for request in desk.requests()] == ["Fell out with [redacted] in May"]
    desk.verify()


def assert_refused(desk, home, cause, *arguments, **options):
    before = desk.checkpoint(), sorted(home.glob("data/*.db"))
    with pytest.raises(InputError, match=cause):
        Desk.restore(*arguments, **options)
    assert (desk.verify().checkpoint, sorted(home.glob("data/*.db"))) == before
    assert not (home / "data" / "restoring").exists()
    assert recalled(desk, "bergamot") == ["Is allergic to bergamot"]


def test_a_backup_with_one_flipped_bit_is_refused(desk, home, tmp_path):
    desk.backup("data")
    whole = (tmp_path / "data" / "memdesk.db").read_bytes()
    with closing(sqlite3.connect("data/memdesk.db")) as backup:
        values, _ = backup.execute(
            "SELECT body, wrap, (SELECT nodes FROM events WHERE seq = 3) FROM sealed WHERE id LIKE 'm%'"
        )
    for value in values:
        assert value in whole
        (tmp_path / "bad.db").write_bytes(whole.replace(value, value[:-1] + bytes([value[-1] ^ 1])))
        assert_refused(desk, home, "is damaged", "bad.db")


@pytest.fixture
def twin(desk, home, tmp_path):
    """A copy of the whole store, with keys of its own. A proposal waits in both."""
    propose(desk, "Likes tea")
    desk.close()
    with Desk(shutil.copytree(home, tmp_path / "twin")) as copy:
        yield copy


@pytest.mark.sqlite
@pytest.mark.parametrize("ours", [0, 1, 12], ids="{} writes of our own".format)
@pytest.mark.parametrize("theirs", ["writes", "approves"])
def test_a_backup_of_a_copy_that_went_its_own_way_is_refused(desk, twin, home, ours, theirs):
    if theirs == "writes":
        remember(twin, "Plays the oboe", BOB)
    else:
        twin.approve(twin.list(state="pending")[0].ref)
    twin.backup("theirs")
    for number in range(ours):
        propose(desk, f"Fact {number}", BOB)
    assert_refused(desk, home, "went its own way", "theirs")


@pytest.mark.sqlite
def test_such_a_backup_is_refused_with_no_data_to_compare_it_with(desk, twin, home, lose_the_data):
    remember(twin, "Plays the oboe", BOB)
    twin.backup("theirs")
    for number in range(12):
        propose(desk, f"Fact {number}", BOB)
    lose_the_data()
    with pytest.raises(InputError, match="does not open with these keys"):
        Desk.restore("theirs")
    assert not Home.locate().file.exists()


def test_a_backup_of_a_store_that_was_restored_elsewhere_is_refused(desk, home, tmp_path, monkeypatch):
    desk.backup("data", keys="keys")
    with monkeypatch.context() as elsewhere:
        elsewhere.delenv("MEMDESK_KEYS", raising=False)
        Desk.restore("data", keys="keys", assume_no_erasures=True, home=tmp_path / "twin")
        with Desk(tmp_path / "twin") as twin:
            twin.backup("theirs")
    assert_refused(desk, home, "went its own way", "theirs")


def test_data_that_is_one_event_newer_than_the_keys_waits_for_newer_keys(desk, tmp_path):
    waiting = propose(desk, "Likes tea")
    desk.backup(keys="older")
    desk.approve(waiting.ref)
    desk.backup("data", keys="newer")
    new = {"home": tmp_path / "new", "assume_no_erasures": True}
    with pytest.raises(InputError, match="newer than the keys"):
        Desk.restore("data", keys="older", **new)
    Desk.restore("data", keys="newer", **new)
    with Desk(new["home"]) as restored:
        assert recalled(restored, "tea") == ["Likes tea"]


def test_the_backups_of_every_history_that_the_store_has_had_are_accepted(desk, lose_the_data):
    for number in range(3):
        remember(desk, f"Fact {number}", "carol")
        desk.backup(f"data{number}")
        Desk.restore("data0")
    for number in (1, 2, 0):
        lose_the_data()
        Desk.restore(f"data{number}")
        assert f"Fact {number}" in recalled(desk, "fact", "carol")
