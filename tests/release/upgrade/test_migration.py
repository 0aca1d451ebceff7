"""The frozen store of format 0001 is upgraded, wherever it is kept and whatever interrupts that."""

import json
import os
import shutil
from contextlib import closing, nullcontext
from unittest.mock import patch

import pytest

from memdesk import Desk, StorageError, verify_receipt
from memdesk_console.demo.story import CLEO
from memdesk_store.storage.db import engine as database
from memdesk_store.storage.host.home import Home
from tests.release.test_stores import check_whole, open_then
from tests.store.storage.faults.children import Child
from tests.support import ALICE, recalled, remember

everywhere = pytest.mark.parametrize(
    ("engine", "kept"),
    [("sqlite", "key folder"), ("postgres", "key folder"), ("postgres", "key database")],
    indirect=True,
)
pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="forks its workers")


def format_now():
    with database.connected(Home.locate().database) as engine, engine.connect() as connection:
        return database.revision(connection)


def check_upgraded(kept):
    with closing(open_then()) as store:
        desk = Desk(store)
        check_whole(desk, kept)
        in_force = {order.id for order in [*desk.holds(), *desk.requests()]}
        assert len(in_force) == 2
        assert in_force <= {order.id for order in store.keys.orders()}
        remember(desk, "Likes tea")
        assert recalled(desk, "tea", ALICE)[0] == "Likes tea"
    assert format_now() == database.REVISION


@everywhere
def test_it_migrates_on_opening_and_its_checkpoint_and_receipt_stay_valid(kept):
    assert format_now() == "0001"
    check_upgraded(kept)
    with closing(open_then()) as store:
        desk, code = Desk(store), json.loads(kept("secrets.json"))["customer_code"]
        desk.verify(checkpoint=kept("checkpoint.txt"))
        [receipt] = desk.receipts()
    for text in (kept("receipt.json"), receipt.to_json()):
        assert verify_receipt(text, kept("pubkey.txt"), subject=CLEO, code=code)["status"] == "complete"


@pytest.mark.slow
@everywhere
def test_it_survives_a_stop_at_any_statement_or_file_operation(kept, engine, stop_everywhere):
    def check(_desk, stop):
        assert format_now() in ("0001", database.REVISION)
        check_upgraded(kept)

    stops = stop_everywhere(
        lambda _desk: open_then().close(), check, opened=nullcontext, statements=True, one_in=7
    )
    assert any("ALTER" in stop.point or "CREATE" in stop.point for stop in stops)


@pytest.mark.slow
@everywhere
def test_a_stop_around_its_commit_leaves_no_hold_or_request_out_of_the_keys(kept, stop_everywhere):
    stop_everywhere(lambda _desk: open_then().close(), lambda *_: check_upgraded(kept), opened=nullcontext)


@everywhere
@pytest.mark.parametrize("first_is_killed", [False, True])
def test_a_second_process_that_opens_it_meanwhile_waits_and_gets_it_whole(kept, first_is_killed):
    go_on, signal = os.pipe()
    upgrade, is_current = database.upgrade, database.is_current

    def first(say):
        def pausing(connection):
            upgrade(connection)
            say("uncommitted")
            os.read(go_on, 1)

        with patch.object(database, "upgrade", pausing):
            open_then().close()

    def second(say):
        def telling(engine):
            say(answer := is_current(engine))
            return answer

        with patch.object(database, "is_current", telling):
            open_then().close()

    migrating = Child(first)
    assert migrating.next_line() == "uncommitted"
    waiting = Child(second)
    assert waiting.next_line() == "False"
    if first_is_killed:
        migrating.kill()
    os.write(signal, b"!")
    assert (migrating.finish()[1], waiting.finish()[1]) == (first_is_killed, False)
    for end in (go_on, signal):
        os.close(end)
    assert format_now() == database.REVISION
    check_upgraded(kept)


def test_with_another_stores_keys_it_is_left_as_it_was(kept, home, tmp_path):
    Desk(tmp_path).close()
    shutil.rmtree(home / "keys")
    shutil.copytree(tmp_path / "keys", home / "keys")
    with pytest.raises(StorageError, match="are not those of the data"):
        Desk()
    assert format_now() == "0001"
    assert not (home / "keys/orders.jsonl").read_bytes()
