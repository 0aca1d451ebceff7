import json
import re
from pathlib import Path

import pytest

from memdesk import Desk
from tests.console.cli.harness import as_json, refusal, run, says
from tests.support import ALICE, BOB, remember, said_in, ticket


@pytest.fixture
def mention(desk):
    remember(desk, "Is allergic to bergamot")
    return remember(desk, f"Shares a flat with {ALICE}", BOB)


def texts(desk):
    return sorted(memory.text for memory in desk.list())


@pytest.mark.parametrize(
    ("answers", "status", "left"),
    [
        (["what?", "r"], "complete", ["Shares a flat with [redacted]"]),
        (["erase"], "complete", []),
        (["k", "", "k", "Open invoice"], "complete", [f"Shares a flat with {ALICE}"]),
        (["each one?", ""], "partial", [f"Shares a flat with {ALICE}"]),
    ],
)
def test_at_a_terminal_each_mention_is_decided_and_the_id_is_typed(desk, mention, answers, status, left):
    result = run("erase", "--subject", ALICE, typed=[*answers, ALICE])
    assert "Is allergic to bergamot" in result.err
    assert (result.code, desk.receipts()[0].status, texts(desk)) == (0, status, left)


@pytest.mark.parametrize("typed", [["e", "yes"], ["e"]], ids=["another word", "end of input"])
def test_without_the_typed_id_nothing_is_erased_or_saved(desk, mention, typed):
    assert run("erase", "--subject", ALICE, "--receipt", "r.json", typed=typed).code == 1
    assert (len(texts(desk)), list(Path().iterdir())) == (2, [])


def test_a_script_erases_exactly_what_its_preview_showed(desk, mention):
    erase = "erase", "--subject", ALICE, "--decide", f"{mention.id}=redact"
    token = as_json(*erase, "--dry-run")["confirm"]
    remember(desk, "Collects teapots")
    assert "since the preview" in refusal(*erase, "--confirm", token)
    receipt = as_json(*erase, "--confirm", as_json(*erase, "--dry-run")["confirm"])
    assert (receipt["counts"]["memories"]["erased"], receipt["redacted"]) == (2, 1)


def test_a_customer_checks_the_receipt_with_no_store(desk, mention, tmp_path, monkeypatch):
    Path("key").write_text(says("pubkey"), encoding="utf-8-sig", newline="\r\n")
    result = run("erase", "--subject", ALICE, "-y", "--json", "--receipt", "r.json", "--printable", "r.html")
    [code] = re.findall(r"(?:\w{4}-){7}\w{4}", result.err)
    assert code in Path("r.html").read_text(encoding="utf-8")
    monkeypatch.setenv("MEMDESK_HOME", str(tmp_path / "nowhere"))

    verify = "verify", "--receipt", "r.json", "--key", "key"
    assert "is genuine. It reports a partial erasure" in says(*verify)
    assert "is about this subject" in says(*verify, "--subject", ALICE, "--code", code)
    assert "not about this subject" in refusal(*verify, "--subject", BOB, "--code", code)
    assert "--key" in refusal("verify", "--receipt", "r.json")
    Path("r.json").write_text(json.dumps(json.loads(result.out) | {"status": "complete"}))
    assert "changed after it was signed" in refusal(*verify)
    assert not (tmp_path / "nowhere").exists()


def test_an_operator_finds_the_receipt_and_saves_it_again(desk, mention):
    says("erase", "--subject", ALICE, "--yes", "--receipt", "first.json")
    [found] = as_json("receipts", "--subject", ALICE)
    says("receipts", found["id"], "--receipt", "again.json")
    assert Path("again.json").read_bytes() == Path("first.json").read_bytes()


def test_requests_show_when_they_are_overdue_and_holds_when_they_have_no_end(desk, mention):
    says("request", "open", BOB)
    says("request", "open", ALICE, "--received", "40d", "--reference", "PR-17")
    _heading, late, on_time = says("request", "list").splitlines()
    assert ("overdue" in late, "PR-17" in late, "overdue" in on_time) == (True, True, False)

    hold = as_json("hold", "place", "--subject", ALICE, "--reason", "Open dispute")
    assert "no end date" in says("hold", "list")
    assert "Open dispute" in says("erase", "--subject", ALICE, "--yes")
    assert len(texts(desk)) == 2
    says("hold", "release", hold["id"])
    assert as_json("erase", "--subject", ALICE, "--decide", "all=erase", "--yes")["status"] == "complete"


def test_residue_lists_each_copy_and_warns_of_what_it_could_not_read(desk, mention, tmp_path):
    Path("notes.md").write_text("- is allergic to bergamot")
    Path("cut.gz").write_bytes(b"\x1f\x8b\x08")
    result = run("residue", ".", "--subject", ALICE, "--json")
    assert [copy["path"] for copy in json.loads(result.out)] == [str(tmp_path / "notes.md")]
    assert "cut.gz" in result.err


def test_an_auditor_is_told_of_events_that_an_exported_log_hides(desk, store, mention):
    Path("key").write_text(says("pubkey"))
    Path("kept").write_text(says("checkpoint"), encoding="utf-8")
    Desk(store, tenant="other").do_not_remember(BOB)
    Path("log").write_text(says("log", "--format", "leaves"))
    verdict = says("verify", "--log", "log", "--key", "key", "--checkpoint", "kept")
    assert "It extends the checkpoint. It gives 1 of them by hash alone" in verdict


def test_one_answer_covers_a_conversation_and_a_single_mention_can_differ(desk):
    remember(desk, "Is allergic to bergamot")
    ticket(desk, "ticket-2", "Hello. Ali is diabetic.", "Ali lives on Elm Road. Thanks.")
    ticket(desk, "ticket-3", "Ask Ali first.", "Ali paid.")
    answers = ["+A", "+Ali, 07700 900123", "s", "o", "r", "k", "An invoice", ALICE]
    result = run("erase", "--subject", ALICE, typed=answers)
    assert "two characters or more" in result.err
    assert result.err.index("Redact the sentence") < result.err.index("Redact the words")
    assert re.search(r"will lose the whole sentence +Hello\. \[redacted\]", result.err)
    assert said_in(desk, "ticket-2") == ["Hello. [redacted]", "[redacted] Thanks."]
    assert said_in(desk, "ticket-3") == ["Ask [redacted] first.", "Ali paid."]


def test_a_long_conversation_is_paged_and_one_answer_can_cover_the_rest(desk):
    remember(desk, "Is allergic to bergamot")
    ticket(desk, "ticket-2", *(f"Parcel {number} is for Ali." for number in range(12)))
    ticket(desk, "ticket-3", "Ask Ali first.")
    result = run("erase", "--subject", ALICE, "--also", "Ali", typed=["m", "r all", ALICE])
    assert all(f"Parcel {number} is for Ali." in result.err for number in range(12))
    assert (desk.receipts()[0].status, desk.receipts()[0].redacted) == ("complete", 13)


def test_a_mention_that_a_decision_brings_to_light_is_asked_about(desk):
    remember(desk, "Is allergic to bergamot")
    words = "keeps a spare key under the third flower pot by the green door"
    remember(desk, f"{ALICE} {words}", BOB, "ticket-2", evidence="Seen")
    with desk.run("ticket-3", subject="cy@example.com") as agent:
        agent.message(f"I hear that she {words}")
    result = run("erase", "--subject", ALICE, typed=["e", "s", ALICE])
    assert "Takes all its versions" in result.err
    assert "1 further mention" in result.err
    assert said_in(desk, "ticket-3") == ["[redacted]"]


def test_further_names_can_come_from_standard_input(desk):
    remember(desk, "Is allergic to bergamot")
    ticket(desk, "ticket-2", "Hello. Ring 07700 900123.", "Ali paid.")
    erase = "erase", "--subject", ALICE, "--also", "-", "--decide", "all=redact-sentence", "--yes"
    says(*erase, typed=["Ali", "", "07700900123"])
    assert said_in(desk, "ticket-2") == ["Hello. [redacted]", "[redacted]"]


def test_a_held_request_is_listed_with_its_hold_and_receipt_and_is_not_overdue(desk, mention):
    says("request", "open", ALICE, "--received", "40d")
    hold = desk.hold(subject=ALICE, reason="Open dispute")
    receipt = desk.erase(subject=ALICE)
    listed = says("request", "list")
    assert all(word in listed for word in (ALICE, hold.id, receipt.id))
    assert "overdue" not in listed


def test_a_request_from_someone_without_records_names_similar_ids(desk, mention):
    assert f"Nearly the same id: {ALICE}" in run("request", "open", ALICE.upper()).err
    assert run("request", "open", ALICE).err == ""


def test_checking_the_printable_form_or_half_a_pair_does_not_doubt_the_receipt(desk, mention):
    says("erase", "--subject", ALICE, "-y", "--receipt", "r.json", "--printable", "r.html")
    assert "Check the JSON file" in refusal("verify", "--receipt", "r.html")
    assert "is genuine" in refusal("verify", "--receipt", "r.json", "--subject", ALICE)
