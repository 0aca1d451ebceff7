import copy
import json

import pytest

from memdesk import Desk, Request, VerificationError, verify_receipt
from memdesk_store.text.search_index import SearchIndex
from tests.support import ALICE, BOB, HOSTILE, recalled, remember, write_jsonl


@pytest.fixture
def receipt(desk, tmp_path):
    remember(desk, "Is allergic to bergamot")
    remember(desk, f"Lives with {ALICE}", BOB)
    desk.import_(write_jsonl(tmp_path / "old.jsonl", {"text": "Collects antique teapots", "subject": ALICE}))
    desk.alias(ALICE, "customer-17")
    recalled(desk, "bergamot", agent="sales")
    desk.export(tmp_path / "bob.json", subject=BOB)
    desk.export(tmp_path / "all.jsonl")
    desk.backup(keys=tmp_path / "keys")
    return desk.erase(subject=ALICE, request=Request(HOSTILE, "同意已撤回"))


def test_a_receipt_says_who_had_the_data_and_holds_none_of_it(receipt, tmp_path):
    assert (receipt.recipients["agents"], receipt.recipients["sources"]) == (["sales", "support"], ["jsonl"])
    assert (len(receipt.recipients["exports"]), len(receipt.key_backups)) == (1, 1)
    assert receipt.copies["remaining"] == [str(tmp_path / "old.jsonl")]
    assert all(check["passed"] == check["tested"] > 0 for check in receipt.checks)
    assert len(receipt.checks) == 6
    for word in (ALICE, "customer-17", "bergamot", "teapots", "ticket-1"):
        assert word not in receipt.to_json() + receipt.to_html()


def test_a_receipt_is_found_again_by_any_of_the_subjects_ids(desk, receipt):
    remember(desk, "Likes cycling", BOB)
    assert (
        desk.receipts(subject=ALICE)
        == desk.receipts(subject="customer-17")
        == [desk.receipt(receipt.id)]
        == [receipt]
    )
    assert (desk.receipts(subject=BOB), desk.receipt(receipt.id).customer_code) == ([], None)


def test_only_the_customers_code_ties_a_receipt_to_them(desk, receipt):
    code, signed, key = receipt.customer_code, receipt.to_json(), desk.pubkey()
    assert (code in receipt.to_html(), code in signed) == (True, False)
    assert verify_receipt(signed, key, subject=ALICE, code=code.upper())["id"] == receipt.id
    for subject, tried in ((BOB, code), (ALICE, "0000"), (ALICE, None)):
        with pytest.raises(VerificationError):
            verify_receipt(signed, key, subject=subject, code=tried)


def forgeries(value):
    """Every way of changing, removing or adding one field."""
    if isinstance(value, dict | list):
        yield {**value, "extra": 1} if isinstance(value, dict) else [*value, "AAAA"]
        for place in value if isinstance(value, dict) else range(len(value)):
            shorter = copy.copy(value)
            del shorter[place]
            yield shorter
            for changed in forgeries(value[place]):
                altered = copy.copy(value)
                altered[place] = changed
                yield altered
    else:
        yield from (value + " ", value[1:]) if isinstance(value, str) else ((value or 0) + 1,)


def test_changing_any_field_fails_verification(desk, receipt):
    key, document = desk.pubkey(), json.loads(receipt.to_json())
    assert verify_receipt(json.dumps(document, sort_keys=True).encode("utf-8-sig"), key) == document
    tried = list(forgeries(document))
    assert len(tried) > 200
    for forgery in tried:
        with pytest.raises(VerificationError):
            verify_receipt(json.dumps(forgery), key)


def test_other_keys_repeated_fields_and_trailing_data_fail(desk, receipt, tmp_path):
    signed = receipt.to_json()
    with Desk(tmp_path / "other") as other, pytest.raises(VerificationError, match="no signature by"):
        verify_receipt(signed, other.pubkey())
    for damaged in ('{"status": "complete",' + signed[1:], signed + "{}", signed[:-9], "[]", "[" * 100_000):
        with pytest.raises(VerificationError):
            verify_receipt(damaged, desk.pubkey())


def test_a_subjects_id_in_a_files_name_stays_off_the_receipt(desk, tmp_path):
    desk.import_(
        write_jsonl(tmp_path / f"notes-{ALICE}.jsonl", {"text": "Keeps a yak at home", "subject": ALICE})
    )
    receipt = desk.erase(subject=ALICE)
    assert len(receipt.copies["remaining"]) == 1
    assert "alice@" not in receipt.to_json()


def test_someone_elses_import_is_searched_but_not_named(desk, tmp_path):
    desk.import_(write_jsonl(tmp_path / f"{BOB}.jsonl", {"text": "Collects stamps", "subject": BOB}))
    remember(desk, "Keeps a yak at home")
    assert desk.erase(subject=ALICE).copies["scanned"] == ["(1 other source of imports)"]


def failed_checks(receipt):
    return [check["name"] for check in receipt.checks if check["passed"] < check["tested"]]


def test_a_receipt_says_so_when_the_keys_were_not_destroyed(desk, store, monkeypatch):
    remember(desk, "Likes tea")
    monkeypatch.setattr(type(store.keys), "destroy", lambda self, slots: None)
    receipt = desk.erase(subject=ALICE)
    assert (receipt.status, failed_checks(receipt)) == ("failed", ["key_destroyed", "unreadable_after"])


def test_a_receipt_says_so_when_an_index_keeps_the_text(desk, monkeypatch):
    remember(desk, "Likes tea")
    assert recalled(desk, "tea") == [memory.text for memory in desk.search("tea", subject=ALICE)]
    monkeypatch.setattr(SearchIndex, "replace", lambda self, memories: None)
    receipt = desk.erase(subject=ALICE)
    assert (receipt.status, failed_checks(receipt)) == (
        "failed",
        ["absent_from_search", "absent_from_recall"],
    )
