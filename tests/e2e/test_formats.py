"""docs/reference/formats.md names every field, and a verifier written from it agrees with ours."""

import io
import json
import re
from base64 import b64encode

import pytest

import memdesk
from memdesk import Desk, Request, VerificationError
from tests.e2e import independent
from tests.e2e.independent import InvalidError
from tests.support import ALICE, BOB, HOSTILE, ROOT, remember

PAGE = (ROOT / "docs/reference/formats.md").read_text(encoding="utf-8")


@pytest.fixture
def receipt(desk):
    remember(desk, "Is allergic to bergamot")
    return desk.erase(subject=ALICE, request=Request(HOSTILE, '同意 🍵 "a/b" \\ \x7f\t\n\b'))


def test_both_verifiers_accept_a_receipt_and_tie_it_to_its_subject(desk, receipt):
    signed, key, code = receipt.to_json(), desk.pubkey(), receipt.customer_code
    ours = memdesk.verify_receipt(signed, key, subject=ALICE, code=code)
    assert independent.verify_receipt(signed, key, ALICE, code) == ours["status"] == "complete"
    with pytest.raises(InvalidError, match="check 6"):
        independent.verify_receipt(signed, key, BOB, code)


def test_both_verifiers_refuse_a_receipt_at_the_same_numbered_check(desk, receipt):
    document, key = json.loads(receipt.to_json()), desk.pubkey()

    def with_proof(**changes):
        return document | {"proof": document["proof"] | changes}

    witnessed = document["proof"]["checkpoint"] + "— witness AAAA\n"
    for number, our_words, forgery in [
        (1, "format", document | {"format": 2}),
        (1, "nothing else", with_proof(extra=1)),
        (2, "one signature", with_proof(checkpoint=witnessed)),
        (3, "too short", with_proof(inclusion=document["proof"]["inclusion"][1:])),
        (3, "leads to", with_proof(event=document["proof"]["event"] + " ")),
        (4, "erasure.completed event", with_proof(**proof_of_another_event(desk))),
        (5, "changed after", document | {"redacted": 1}),
    ]:
        with pytest.raises(InvalidError, match=f"check {number}"):
            independent.verify_receipt(json.dumps(forgery), key)
        with pytest.raises(VerificationError, match=our_words):
            memdesk.verify_receipt(json.dumps(forgery), key)


def proof_of_another_event(desk):
    *events, _ = (json.loads(line).get("leaf") for line in desk.log_leaves())
    hashes, path = [independent.leaf(event) for event in events], []
    while len(hashes) > 1:
        k = independent.split(len(hashes))
        path.insert(0, b64encode(independent.root_over(hashes[k:])).decode())
        hashes = hashes[:k]
    return {"event": events[0], "inclusion": path, "checkpoint": desk.checkpoint()}


def test_both_verifiers_agree_on_a_log_with_two_tenants_and_a_restore(desk, store, receipt, tmp_path):
    key, kept = desk.pubkey(), desk.checkpoint()
    remember(Desk(store, tenant="other"), "Likes tea")
    desk.backup(tmp_path / "data")
    lost = desk.checkpoint()
    Desk.restore(tmp_path / "data")
    lines = list(desk.log_leaves())
    assert independent.verify_log(lines, key, kept) == memdesk.verify_log(lines, key, checkpoint=kept)

    decoy = json.dumps(json.loads(lines[1]) | {"note": "unsigned"})
    for damaged, earlier in [
        (lines[:-1], None),
        (lines[:3] + lines[4:], None),
        ([lines[1], lines[0], *lines[2:]], None),
        ([lines[0], decoy, *lines[2:]], None),
        (lines + lines[-1:], None),
        (lines, lost),
    ]:
        with pytest.raises(InvalidError):
            independent.verify_log(damaged, key, earlier)
        with pytest.raises(VerificationError):
            memdesk.verify_log(damaged, key, checkpoint=earlier)


def named_under(heading):
    return set(re.findall(r"`([\w-]+)`", PAGE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]))


def test_the_page_names_every_field(desk):
    remember(desk, "Likes tea", idempotency_key="once")
    desk.hold(memory=remember(desk, "Likes cake").id, reason="Open dispute")
    subject, whole = io.StringIO(), io.StringIO()
    desk.export(subject, subject=ALICE)
    desk.export(whole)
    signed = json.loads(desk.erase(subject=ALICE).to_json())
    inner = [signed[name] for name in ("target", "request", "recipients", "copies", "suppression", "proof")]
    assert set(signed).union(*inner, *signed["kept"], *signed["checks"]) <= named_under("Receipt")
    events = [json.loads(json.loads(line)["leaf"]) for line in list(desk.log_leaves())[:-1]]
    assert set().union(*events) <= named_under("Event")
    data = json.loads(subject.getvalue())
    assert set(data).union(*data["memories"], *data["runs"]) <= named_under("A subject's export")
    types = {json.loads(line)["type"] for line in whole.getvalue().splitlines()}
    assert types <= named_under("A whole-store export")
