import pytest

from tests.support import ALICE, BOB, HOSTILE, propose, recalled, remember, write_jsonl


def preview(client, name=ALICE, kind="subject"):
    return client.submit("/erase/preview", {"kind": kind, "name": name})


def confirm(client, page, typed=ALICE):
    return client.fill(page.form("/erase/confirm"), typed=typed)


@pytest.fixture
def memory(desk):
    return remember(desk, "Alice is allergic to bergamot.")


@pytest.fixture
def mention(desk, memory):
    return remember(desk, f"Bob sends gifts to {ALICE}.", BOB, "ticket-2")


def test_the_preview_names_lookalikes_holds_derived_memories_and_copies(client, desk, memory, tmp_path):
    remember(desk, "Another person likes mint.", "Alice@Example.com")
    remember(desk, "Stock fewer citrus blends.", None, derived_from=[memory.id])
    desk.import_(write_jsonl(tmp_path / "old.jsonl", {"text": "Lives above the bakery.", "subject": ALICE}))
    desk.hold(memory=memory.id, reason="An open dispute.")
    text = preview(client).text
    assert "is not erased: Alice@Example.com" in text
    assert "An open dispute." in text
    assert "Derived from them 1 Stock fewer citrus blends." in text
    assert "old.jsonl" in text


@pytest.mark.parametrize(("name", "status"), [(" ", 400), ("nobody@example.com", 404)])
def test_an_empty_or_unknown_subject_returns_to_the_form(client, memory, name, status):
    page = preview(client, name)
    assert page.status == status
    assert "/erase/preview" in page.actions


def test_a_mistyped_id_erases_nothing(client, desk, memory):
    assert confirm(client, preview(client), typed=BOB).status == 400
    assert desk.show(memory.id).state == "active"


def test_a_confirmation_without_its_preview_erases_nothing(client, desk, memory):
    page = client.submit("/erase/confirm", {"kind": "subject", "name": ALICE, "typed": ALICE, "token": "0"})
    assert page.status == 409
    assert desk.show(memory.id).state == "active"


def test_a_change_since_the_preview_is_shown_before_anything_is_erased(client, desk, memory):
    stale = preview(client)
    propose(desk, "Alice has moved.")
    fresh = confirm(client, stale)
    assert fresh.status == 409
    assert "Alice has moved." in fresh.text
    assert desk.show(memory.id).state == "active"
    assert "Erasure receipt Complete" in confirm(client, fresh).text


@pytest.mark.parametrize(
    ("verdict", "status", "names_alice"),
    [
        ("erase", "complete", []),
        ("redact", "complete", [False]),
        ("keep", "complete", [True]),
        ("", "partial", [True]),
    ],
)
def test_a_mention_gets_the_decision_that_was_chosen(client, desk, mention, verdict, status, names_alice):
    choice = {f"verdict:{mention.id}": verdict, f"reason:{mention.id}": "An open order."}
    confirm(client, client.fill(preview(client).form("/erase/review"), **choice))
    assert [receipt.status for receipt in desk.receipts()] == [status]
    assert [ALICE in text for text in recalled(desk, "gifts", BOB)] == names_alice


def test_keeping_without_a_reason_asks_again(client, mention):
    page = client.fill(preview(client).form("/erase/review"), **{f"verdict:{mention.id}": "keep"})
    assert (page.status, page.actions[-1]) == (400, "/erase/review")
    assert "needs a reason" in page.text
    assert 'value="keep" checked' in page.html


@pytest.mark.parametrize(("kind", "field"), [("memory", "id"), ("version", "ref"), ("run", "run_id")])
def test_one_record_is_erased_by_its_id(client, desk, memory, kind, field):
    remember(desk, "Alice likes mint.", label="ticket-2")
    page, target = preview(client, getattr(memory, field), kind), getattr(memory, field)
    if "/erase/review" in page.actions:
        page = client.fill(page.form("/erase/review"), **{"verdict:all": "erase"})
    confirm(client, page, typed=target)
    assert recalled(desk, "Alice") == ["Alice likes mint."]


def test_a_subject_whose_id_cannot_be_typed_is_confirmed_as_it_is_shown(client, desk):
    memory = remember(desk, "Likes mint.", HOSTILE)
    desk.open_request(HOSTILE)
    page = client.fill(client.open("/erase").form("/erase/preview", kind="subject"))
    confirm(client, page, typed=page.text.partition("Type ")[2].partition(" to confirm")[0])
    assert desk.show(memory.id).state == "erased"


def test_no_page_shows_a_subject_after_an_erasure_made_elsewhere(client, desk, memory):
    paths = ["/memories", "/memories?q=allergic", f"/memories/{memory.id}", f"/runs/{memory.run_id}", "/log"]
    assert all(ALICE in client.open(path).text for path in paths)
    receipt = desk.erase(subject=ALICE)
    for page in map(client.open, [*paths, "/erase", f"/receipts/{receipt.id}"]):
        assert page.status == 200
        assert ALICE not in page.html
        assert "bergamot" not in page.html


def test_a_receipt_is_printed_with_its_code_found_again_and_checked(client, desk, memory):
    done = confirm(client, preview(client))
    printable = done.form("/printable")
    code, [receipt] = printable[1]["code"], desk.receipts()
    assert code in client.fill(printable).html
    assert f"/receipts/{receipt.id}" in client.submit("/receipts", {"q": ALICE}).links
    assert "No receipt is for this id" in client.submit("/receipts", {"q": BOB}).text

    def check(content, **fields):
        return client.upload("/receipts/check", "receipt.json", content, **fields).text

    signed = client.get(f"/receipts/{receipt.id}/download").content
    assert "It is about this subject" in check(signed, subject=ALICE, code=code)
    assert "not about this subject" in check(signed, subject=BOB, code=code)
    assert "changed after it was signed" in check(signed.replace(b'"reviewer"', b'"someone"'))
    assert "not valid JSON" in check(b"\xff junk")
