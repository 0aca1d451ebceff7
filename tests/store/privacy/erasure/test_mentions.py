import pytest

from memdesk import Desk, InputError
from memdesk_store.privacy.erasure import ownership
from memdesk_store.text.mention_matcher import MentionMatcher
from tests.support import (
    ALICE,
    BOB,
    NO_SUCH_MEMORY,
    everything,
    propose,
    readable_with_any_key,
    recalled,
    remember,
    sql,
    write_jsonl,
)

pytestmark = pytest.mark.contract

RULE = "Customers get a 30% discount when an order is late."


@pytest.fixture
def mention(desk):
    remember(desk, "Likes tea")
    memory = remember(desk, f"Sends gifts to {ALICE.upper()} in May", BOB, "ticket-2")
    return desk.edit(memory.id, f"Sends gifts to {ALICE} in June")


def test_an_undecided_mention_stays_and_makes_the_receipt_partial(desk, mention):
    [listed] = desk.erase(subject=ALICE, dry_run=True).mentions
    assert (listed.id, listed.kind, listed.reason, listed.subject) == (
        mention.id,
        "memory",
        "names_subject",
        BOB,
    )
    receipt = desk.erase(subject=ALICE)
    assert (receipt.status, [(kept["id"], kept["why"]) for kept in receipt.kept]) == (
        "partial",
        [(mention.id, "undecided")],
    )
    assert desk.show(mention.id).text == mention.text


def test_a_mention_is_kept_only_with_a_reason(desk, mention):
    with pytest.raises(InputError, match="needs a reason"):
        desk.erase(subject=ALICE, decisions={mention.id: "keep"})
    with pytest.raises(InputError, match="not one of the mentions"):
        desk.erase(subject=ALICE, decisions={NO_SUCH_MEMORY: "erase"})
    receipt = desk.erase(subject=ALICE, decisions={mention.id: f"keep: Bob's standing order for {ALICE}"})
    assert (receipt.status, receipt.kept[0]["reason"]) == ("complete", "Bob's standing order for [redacted]")


def test_a_mention_that_is_erased_takes_what_derives_from_it(desk, mention):
    remember(desk, "Buys a gift each summer", BOB, derived_from=[mention.id])
    assert desk.erase(subject=ALICE, decisions={mention.id: "erase"}).status == "complete"
    assert desk.list() == []


def test_redacting_leaves_no_earlier_version_readable(desk, local_desk, mention, home, tmp_path):
    local_desk.backup(tmp_path / "before")
    assert recalled(desk, "alice", BOB) == [mention.text]
    receipt = desk.erase(subject=ALICE, decisions={"all": "redact"})

    assert (receipt.status, receipt.redacted) == ("complete", 2)
    texts = [version.text for version in desk.show(mention.id).versions]
    assert texts == ["Sends gifts to [redacted] in May", "Sends gifts to [redacted] in June"]
    assert (recalled(desk, "gifts", BOB), recalled(desk, "alice", BOB)) == (texts[1:], [])
    assert ALICE not in readable_with_any_key(tmp_path / "before" / "memdesk.db", home / "keys").lower()
    assert desk.verify()


def test_mentions_are_found_in_messages_labels_and_review_notes(desk):
    remember(desk, "Likes tea")
    with desk.run(f"about {ALICE}", subject=BOB) as run:
        run.message(f"请把礼物寄给{ALICE}，谢谢")
        run.message(f"Not m{ALICE}, and not {ALICE}.au")
    desk.reject(propose(desk, "Likes gossip", BOB).id, reason=f"That was {ALICE}.")
    assert {found.kind for found in desk.erase(subject=ALICE, dry_run=True).mentions} == {
        "run",
        "message",
        "note",
    }
    desk.erase(subject=ALICE, decisions={"all": "redact"})
    trace = desk.runs(run.id)
    assert [trace.label, *(step.text for step in trace.steps)] == [
        "about [redacted]",
        "请把礼物寄给[redacted]，谢谢",
        f"Not m{ALICE}, and not {ALICE}.au",
    ]


def test_outputs_of_someone_who_was_given_the_memory_wait_for_a_decision(desk):
    rule = remember(desk, RULE, None)
    with desk.run("ticket-2", subject=BOB) as run:
        run.recall("late order")
        quoting = run.output("Good news: CUSTOMERS get a 30 % discount when an\norder is late!")
        shown = run.output("It will come tomorrow.")
    listed = desk.erase(memory=rule.id, dry_run=True).mentions
    assert [(each.id, each.reason, each.redactable) for each in listed] == [
        (quoting.id, "quotes", True),
        (shown.id, "was_shown", False),
    ]
    with pytest.raises(InputError, match="no words that can be picked out"):
        desk.erase(memory=rule.id, decisions={shown.id: "redact"})

    desk.erase(memory=rule.id, decisions={quoting.id: "erase", shown.id: "keep: It says nothing of the rule"})
    assert (desk.why(quoting.id).output.erased, desk.why(shown.id).output.text) == (
        True,
        "It will come tomorrow.",
    )
    assert [(found.text, found.state) for found in desk.why(shown.id).memories] == [(None, "erased")]


def test_a_quotation_in_a_strangers_run_is_listed_not_erased(desk):
    remember(desk, "Is recovering from a knee operation in Bristol")
    with desk.run("ticket-2", subject=BOB) as run:
        leak = run.output("She is recovering from a knee operation in Bristol.")
    assert [(found.id, found.reason) for found in desk.erase(subject=ALICE, dry_run=True).mentions] == [
        (leak.id, "quotes")
    ]


def test_a_general_rule_from_the_subjects_run_can_lose_their_words_and_stay(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        rule = run.propose(RULE, evidence="My chemotherapy pills came late", subject=None)
    assert [found.reason for found in desk.erase(subject=ALICE, dry_run=True).mentions] == ["written_in_run"]
    desk.erase(subject=ALICE, decisions={rule.id: "redact"})
    assert (desk.show(rule.id).text, "chemotherapy" in everything(desk)) == (RULE, False)


@pytest.mark.parametrize(
    ("erased", "text", "redacted"),
    [
        ("小明的收货地址是示例路八号。", "好的：小明的收货地址是示例路八号！", "好的：[redacted]！"),
        ("Card 4111 is 4111111111111111, she says", "Charged 4111111111111111.", "Charged [redacted]."),
        (
            "Likes tea. Lives above the old bakery.",
            "She LIVES above the old bakery now",
            "She [redacted] now",
        ),
        (RULE, "An order is late.", "An order is late."),
    ],
)
def test_what_counts_as_a_quotation(erased, text, redacted):
    assert MentionMatcher(texts=[erased]).redact(text) == redacted


@pytest.mark.parametrize("name", ["Μαρία", "ΓΙΩΡΓΟΣ", "Δημήτριος"])
def test_a_greek_name_with_an_iota_is_found(name):
    assert MentionMatcher([name]).redact(f"Ask {name.title()} today") == "Ask [redacted] today"


def test_a_mention_that_a_hold_keeps_from_redaction_makes_the_receipt_partial(desk, mention):
    hold = desk.hold(memory=mention.id, reason="A dispute")
    receipt = desk.erase(subject=ALICE, decisions={"all": "redact"})
    assert (receipt.status, [(kept["id"], kept["why"]) for kept in receipt.kept]) == (
        "partial",
        [(hold.id, "hold")],
    )


@pytest.mark.local
def test_after_a_preview_an_erasure_opens_only_what_was_found_or_written_since(desk, mention, monkeypatch):
    unrelated = remember(desk, "Collects stamps", BOB)
    assert [listed.id for listed in desk.erase(subject=ALICE, dry_run=True).mentions] == [mention.id]
    late = remember(desk, f"Owes {ALICE} a book", BOB, "ticket-3")

    opened, read = [], ownership.read
    monkeypatch.setattr(ownership, "read", lambda tx, record: opened.append(record.id) or read(tx, record))
    assert [kept["id"] for kept in desk.erase(subject=ALICE).kept] == [mention.id, late.id]
    assert late.ref in opened
    assert unrelated.ref not in opened


def test_a_second_preview_looks_everywhere_for_words_that_are_new(desk):
    remember(desk, "Likes tea")
    rule = remember(desk, RULE, None, "ticket-2")
    assert desk.erase(subject=ALICE, dry_run=True).mentions == []
    remember(desk, RULE)
    assert rule.id in [listed.id for listed in desk.erase(subject=ALICE, dry_run=True).mentions]


@pytest.mark.local
def test_a_second_preview_looks_only_in_the_sources_that_still_have_records(desk, tmp_path):
    remember(desk, "Likes tea")
    people = {"bob": [BOB], "both": [BOB, "carol@example.com"]}
    for name, subjects in people.items():
        desk.import_(
            write_jsonl(tmp_path / f"{name}.jsonl", *({"text": name, "subject": s} for s in subjects))
        )
    assert len(desk.erase(subject=ALICE, dry_run=True).residue.scanned) == 2
    with Desk() as elsewhere:
        elsewhere.erase(subject=BOB)
    assert desk.erase(subject=ALICE, dry_run=True).residue.scanned == [str(tmp_path / "both.jsonl")]


@pytest.mark.sqlite
@pytest.mark.local
def test_a_record_that_a_preview_could_not_open_is_searched_once_it_can_be(desk, mention, home):
    slots = home / "keys" / "slots"
    whole = slots.read_bytes()
    with slots.open("r+b") as file:
        for (slot,) in sql(home, f"SELECT slot FROM sealed WHERE id LIKE '{mention.id}@%'"):
            file.seek(slot * 32)
            file.write(bytes(32))
    assert desk.erase(subject=ALICE, dry_run=True).mentions == []
    slots.write_bytes(whole)
    assert desk.erase(subject=ALICE, decisions={"all": "redact"}).redacted == 2


@pytest.mark.local
def test_an_erasure_drops_what_its_preview_remembered(desk, store, mention):
    desk.erase(subject=ALICE, dry_run=True)
    with store.reading("default") as tx:
        caches = tx.caches
    assert caches.scans
    desk.erase(subject=ALICE)
    assert caches.scans == {}
