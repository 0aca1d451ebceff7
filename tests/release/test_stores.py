"""Stores that released versions made must open whole in this one. `freeze` makes them."""

import io
import json
import shutil
from contextlib import closing
from zipfile import ZipFile

import pytest

from memdesk import ConflictError, Desk, RefusedError, StorageError, verify_receipt
from memdesk_console.demo.story import ADA, BEN, CLEO
from memdesk_store.connectors.entries import reading
from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.memory import credentials
from memdesk_store.service.maintenance.restore import restore
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.engine import REVISION
from memdesk_store.storage.db.tables import Table
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller
from tests.release.freeze import ERASED_WORDS, IMPORTED, MADE_AT, STORES
from tests.store.privacy.erasure import indexed
from tests.support import everything, propose, recalled, sql


@pytest.fixture(params=sorted(STORES.glob("*.zip")), ids=lambda archive: archive.stem)
def kept(request, home):
    """Unpacks a store into the home. Returns a reader of the files that came with it."""
    with ZipFile(request.param) as archive:
        archive.extractall(home)
    return lambda name: (home / name).read_text(encoding="utf-8")


@pytest.fixture
def store(kept):
    with closing(open_then()) as opened:
        yield opened


def open_then():
    return open_store(Home.locate(), lambda: MADE_AT)


def exported(desk):
    desk.export(text := io.StringIO())
    return text.getvalue()


def missing(old, new, at=""):
    """Where `new` lacks or contradicts something of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [path for key in old for path in missing(old[key], new.get(key, ...), f"{at}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            path for n, pair in enumerate(zip(old, new, strict=True)) for path in missing(*pair, f"{at}/{n}")
        ]
    return [] if old == new else [at]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def check_whole(desk, kept):
    assert desk.warning is None
    assert missing(lines(kept("export.jsonl")), lines(exported(desk))) == []
    assert desk.verify(checkpoint=kept("checkpoint.txt")).events > 100
    assert desk.pubkey() == kept("pubkey.txt")
    assert (
        missing([json.loads(kept("receipt.json"))], [json.loads(r.to_json()) for r in desk.receipts()]) == []
    )


def test_there_is_a_store_of_the_current_format_with_rows_in_every_table(home):
    with ZipFile(STORES / f"{REVISION}.zip") as archive:
        archive.extractall(home)
    assert [table for table in Table.metadata.tables if not sql(home, f"SELECT 1 FROM {table}")] == []


def test_its_mentions_are_found_through_an_index(desk, home, monkeypatch):
    indexed.use_short_spans(monkeypatch)
    indexed.compare_every_search(monkeypatch)
    for subject in desk.subjects():
        desk.erase(subject=subject.subject, also=["the"], dry_run=True)
    assert indexed.summaries_in(home / "data" / "indexes")


def test_it_opens_whole_and_verifies(desk, kept):
    check_whole(desk, kept)


@pytest.mark.postgres
def test_it_moves_to_postgresql_whole(kept, postgres):
    postgres.wipe("data")
    Desk.migrate()
    with closing(open_then()) as store:
        check_whole(Desk(store), kept)


def test_its_receipt_verifies_offline(kept):
    code = json.loads(kept("secrets.json"))["customer_code"]
    body = verify_receipt(kept("receipt.json"), kept("pubkey.txt"), subject=CLEO, code=code)
    assert body["status"] == "complete"


def test_its_names_scopes_tokens_and_rules_still_hold(desk, store, kept):
    assert "Ada wants parcels left with the bakery next door." in recalled(desk, "parcels", "customer-1")
    assert [memory.text for memory in Desk(store, tenant="other-shop").inbox()] == ["Ada buys coffee here."]
    assert credentials.authenticate(store, json.loads(kept("secrets.json"))["token"]).access == "agent"
    assert "own-preferences" in desk.policy().text
    assert [request.subject for request in desk.requests()] == [BEN]
    with pytest.raises(RefusedError, match="do not remember"):
        propose(desk, "Likes tea", "nobody@example.com")


def test_its_idempotency_keys_and_entries_are_still_found(store):
    desk = Desk(store, actor="demo-reviewer")
    [teapot] = desk.search("teapot", subject=ADA)
    with desk.run("ticket-120", subject=ADA) as run:
        assert run.propose("Ada owns a teapot.", idempotency_key="teapot").id == teapot.id
        with pytest.raises(ConflictError, match="different write"):
            run.propose("Ada owns a kettle.", idempotency_key="teapot")
        [entry] = desk._call(reading.get, run.id, ["notes"], "profile")
        assert entry.value == {"tea": "green"}


def test_its_subjects_can_be_merged_into_new_ones(desk):
    propose(desk, "Ada likes rain.", "crm-9")
    desk.merge_subjects("crm-9", ADA)
    assert "Ada wants parcels left with the bakery next door." in recalled(desk, "parcels", "crm-9")
    assert desk.erase(subject="crm-9", decisions={"all": "redact"}).status != "failed"
    assert "bakery" not in everything(desk)
    assert desk.verify()


def test_what_it_erased_stays_out_and_what_it_imported_is_recognised(desk, store):
    report = import_path(Caller.person(store), IMPORTED)
    assert (report.new, report.unchanged, report.suppressed) == (0, 1, 1)
    assert ERASED_WORDS not in everything(desk)


def test_it_takes_decisions_and_erasures(desk, kept):
    desk.approve(desk.inbox(subject=ADA)[0].ref)
    assert desk.erase(subject=ADA, decisions={"all": "redact"}).status != "failed"
    assert "bakery" not in everything(desk)
    assert desk.verify(checkpoint=kept("checkpoint.txt"))


def test_its_export_imports(kept, home, tmp_path):
    def memories(text):
        return {line["id"]: line["state"] for line in lines(text) if line["type"] == "memory"}

    with closing(open_store(Home.within(tmp_path), lambda: MADE_AT)) as new:
        assert Desk(new).import_(home / "export.jsonl", approve=True).failed == 0
        assert memories(exported(Desk(new))) == memories(kept("export.jsonl"))


def test_keys_from_a_newer_version_are_refused_and_left_alone(kept, home, tmp_path):
    older, identity = shutil.copytree(home / "keys", tmp_path / "keys"), home / "keys" / "identity.json"
    identity.write_text(json.dumps(json.loads(identity.read_text()) | {"format": 9999}))
    before = (home / "data" / "memdesk.db").read_bytes()
    with pytest.raises(StorageError, match="newer Memdesk"):
        Desk()
    with pytest.raises(StorageError, match="newer Memdesk"):
        Desk.restore(keys=older)
    assert ((home / "data" / "memdesk.db").read_bytes(), json.loads(identity.read_text())["format"]) == (
        before,
        9999,
    )


def test_its_orders_are_kept_with_its_keys_and_its_data_restores_as_a_backup(kept, home, tmp_path):
    backup = shutil.copytree(home / "data", tmp_path / "backup")
    with closing(open_then()) as store:
        holds = Desk(store).holds()
        assert holds
        assert {hold.id for hold in holds} <= {order.id for order in store.keys.orders()}
    shutil.rmtree(home / "data")
    restore(Home.locate(), backup, clock=lambda: MADE_AT)
    with closing(open_then()) as store:
        assert Desk(store).holds() == holds
        Desk(store).verify()
