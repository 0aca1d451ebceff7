"""An erasure takes one person's data: all of it, and none of anyone else's without a decision."""

import threading

import pytest

from memdesk import ConflictError, InputError, Request, VerificationError, verify_receipt
from memdesk_store.privacy.erasure import choices, ownership
from memdesk_store.text.mention_matcher import MentionMatcher, redacted
from tests.support import ALICE, BOB, everything, propose, readable_with_any_key, recalled, remember

pytestmark = pytest.mark.contract

CAROL = "carol@example.com"
FLAT = f"I share a flat with {ALICE}."


def texts(desk, run):
    return [step.text for step in desk.runs(run.id).steps if step.text]


@pytest.mark.parametrize(
    ("decision", "left"),
    [
        ("keep: An open refund", f"{FLAT} Also, refund invoice 7731"),
        ("redact", "I share a flat with [redacted]. Also, refund invoice 7731"),
        ("redact-sentence", "[redacted] Also, refund invoice 7731"),
        (None, f"{FLAT} Also, refund invoice 7731"),
    ],
)
def test_erasing_one_mention_never_overrides_the_decision_on_another(desk, decision, left):
    remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=BOB) as run:
        message = run.message(f"{FLAT} Also, refund invoice 7731")
        memory = run.propose("Has a flatmate", evidence=FLAT)
    receipt = desk.erase(
        subject=ALICE, decisions={memory.id: "erase"} | ({message.id: decision} if decision else {})
    )
    assert (texts(desk, run), desk.show(memory.id).state) == ([left], "erased")
    assert [kept["id"] for kept in receipt.kept] == ([message.id] if ALICE in left else [])


def test_what_is_kept_does_not_go_with_an_erased_run_or_source(desk):
    remember(desk, "Likes tea")
    source = remember(desk, f"Lives with {ALICE}", BOB, "ticket-2")
    derived = remember(desk, f"Orders for {ALICE} too", BOB, "ticket-2", derived_from=[source.id])
    with desk.run(f"about {ALICE}", subject=BOB) as run:
        message = run.message(f"Refund {ALICE} please")
    kept = dict.fromkeys([derived.id, message.id], "keep: An open refund")
    desk.erase(subject=ALICE, decisions={"all": "erase"} | kept)
    assert ([memory.id for memory in desk.list()], texts(desk, run)) == ([derived.id], [message.text])


def test_a_decision_that_cannot_be_honoured_erases_nothing(desk):
    own = remember(desk, "Likes tea")
    with pytest.raises(InputError, match="cannot be kept"):
        desk.erase(subject=ALICE, decisions={own.id: "keep: It is harmless"})
    assert recalled(desk, "tea") == ["Likes tea"]


@pytest.mark.parametrize("evidence", ["No", "Yes", "No, thanks.", "2", "Tuesday"])
@pytest.mark.parametrize("target", ["subject", "memory"])
def test_short_common_words_are_no_quotation(desk, evidence, target):
    hers = remember(desk, "Wants no newsletter", evidence=evidence)
    remember(desk, "The newsletter is opt-in", None, "ticket-0", derived_from=[hers.id])
    with desk.run("ticket-2", subject=BOB) as run:
        run.recall("newsletter")
        run.message(f"{evidence} I never authorised that")
        run.message(f"{ALICE} has no nut allergy, yes, 2 on Tuesday")
    desk.erase(**{target: ALICE if target == "subject" else hers.id}, decisions={"all": "redact"})
    name = "[redacted]" if target == "subject" else ALICE
    assert texts(desk, run)[1:] == [
        f"{evidence} I never authorised that",
        f"{name} has no nut allergy, yes, 2 on Tuesday",
    ]


def test_a_persons_own_step_that_quotes_the_target_is_listed_and_goes_unless_it_is_kept(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        first, second = (run.message(f"I am allergic to bergamot oil{more}") for more in ("", ", sadly"))
        memory = run.propose("Avoids Earl Grey", evidence="I am allergic to bergamot oil")
    preview = desk.erase(memory=memory.id, dry_run=True)
    assert ([each.id for each in preview.quoting], preview.mentions) == ([first.id, second.id], [])
    receipt = desk.erase(memory=memory.id, decisions={second.id: "keep: A complaint"})
    assert (texts(desk, run), [kept["id"] for kept in receipt.kept]) == ([second.text], [second.id])


def test_the_preview_names_a_strangers_memory_that_has_the_same_words(desk):
    remember(desk, "Keeps a pet axolotl in the cellar", ALICE)
    remember(desk, "Likes tea", ALICE)
    remember(desk, "Likes tea", BOB)
    assert desk.erase(subject=ALICE, dry_run=True).warnings == []
    theirs = remember(desk, "He said: keeps a pet axolotl in the cellar", BOB)
    preview = desk.erase(subject=ALICE, dry_run=True)
    assert (preview.mentions, [each.rpartition(": ")[2] for each in preview.warnings]) == (
        [],
        [f"{theirs.id}."],
    )


@pytest.mark.parametrize("label", ["harbour-call", f"harbour-call with {ALICE}"])
def test_a_redaction_takes_an_erased_runs_label_from_the_scope_of_every_version(desk, label):
    with desk.run(label, subject=ALICE) as run:
        theirs = run.propose("Owns a kayak", subject=BOB, scope=["user", "conversation"])
    desk.edit(theirs.id, "Owns two kayaks", approve=True)
    assert desk.erase(subject=ALICE, decisions={"all": "redact"}).status == "complete"
    assert (desk.show(theirs.id).text, "harbour" in everything(desk)) == ("Owns two kayaks", False)


@pytest.mark.parametrize("verdict", ["redact", "redact-sentence"])
def test_a_memory_that_only_loses_a_label_is_shown_to_keep_its_text(desk, verdict):
    with desk.run("harbour-call", subject=ALICE) as run:
        run.propose("Owns a kayak", subject=BOB, scope=["user", "conversation"])
    [mention] = desk.erase(subject=ALICE, decisions={"all": verdict}, dry_run=True).mentions
    assert (choices.reading(mention), choices.tally([mention])) == ("Owns a kayak", "1 will be redacted")
    assert choices.outcome(mention).endswith("the run's label")


@pytest.mark.parametrize(
    ("first", "edited", "shown", "redacted"),
    [
        ("Owns a kayak", "Owns two kayaks", "Owns two kayaks", "Owns two kayaks"),
        (f"Rows with {ALICE}", f"Sails with {ALICE}", f"Sails with {ALICE}", "Sails with [redacted]"),
        (f"Rows with {ALICE}", "Rows alone", f"Rows with {ALICE}", "Rows with [redacted]"),
    ],
)
def test_a_mention_and_its_redaction_are_shown_in_the_same_version(desk, first, edited, shown, redacted):
    with desk.run("harbour-call", subject=ALICE) as run:
        theirs = run.propose(first, subject=BOB, scope=["user", "conversation"])
    desk.edit(theirs.id, edited, approve=True)
    [mention] = desk.erase(subject=ALICE, dry_run=True).mentions
    assert (mention.excerpt, mention.after_redaction) == (shown, redacted)


def test_a_mention_says_what_its_excerpt_does_not_show_of_the_memory(desk):
    remember(desk, "Likes tea")
    plain = remember(desk, f"Rows with {ALICE}", BOB, "ticket-2")
    tagged = remember(desk, "Platinum tier.", BOB, "ticket-3", metadata={"referrer": ALICE})
    once, twice = (remember(desk, f"{verb} {ALICE}", BOB, "ticket-4") for verb in ("Met", "Owes"))
    desk.edit(once.id, "Likes blues.", approve=True)
    desk.edit(twice.id, f"Cycles with {ALICE}", approve=True)
    assert {each.id: each.remark for each in desk.erase(subject=ALICE, dry_run=True).mentions} == {
        plain.id: None,
        tagged.id: "A redaction changes the metadata of version 1. The memory now reads: Platinum tier.",
        once.id: "A redaction changes the text of version 1. The memory now reads: Likes blues.",
        twice.id: "A redaction changes the text of versions 1 and 2.",
    }


def test_a_code_is_a_quotation_even_in_a_strangers_own_memory(desk):
    remember(desk, "Pays with card 4111111111111111")
    his = remember(desk, "Pays with card 4111111111111111", BOB, "ticket-2")
    assert [each.id for each in desk.erase(subject=ALICE, dry_run=True).mentions] == [his.id]


@pytest.mark.parametrize("verdict", ["wrong", "confirmed"])
@pytest.mark.parametrize("target", [{"subject": ALICE}, {"run": "ticket-1"}])
def test_a_runs_report_on_a_shared_memory_goes_and_the_memory_stays(desk, verdict, target):
    shared = remember(desk, "Pumps cannot be returned", None, "ticket-0")
    with desk.run("ticket-1", subject=ALICE) as run:
        run.report(shared.id, verdict, reason="I returned my insulin pump")
    assert desk.erase(**target).status == "complete"
    assert ("insulin" in everything(desk), recalled(desk, "pumps", BOB)) == (False, [shared.text])
    assert desk.verify()


@pytest.mark.parametrize("target", ["run", "version"])
def test_a_retraction_goes_with_the_text_that_it_copies(desk, target):
    memory = remember(desk, "Keeps a spare key under the mat")
    with desk.run("ticket-2", subject=ALICE) as run:
        run.report(memory.id, "wrong", reason="Moved house")
    receipt = desk.erase(**{target: "ticket-1" if target == "run" else memory.ref})
    assert (receipt.status, "spare key" in everything(desk)) == ("complete", False)


def test_the_same_text_from_another_run_is_listed(desk):
    memory = remember(desk, "Keeps a spare key under the mat")
    propose(desk, memory.text, label="ticket-2", replaces=memory.id)
    assert [(kept["id"], kept["why"]) for kept in desk.erase(run="ticket-1").kept] == [
        (memory.id, "undecided")
    ]


@pytest.mark.parametrize(("decision", "reference"), [("redact", "Sent by [redacted]"), ("erase", None)])
def test_requests_and_the_reasons_of_holds_are_searched(desk, decision, reference):
    for subject in (BOB, CAROL):
        remember(desk, "Likes tea", subject)
    desk.release_hold(desk.hold(subject=CAROL, reason=f"Dispute with {BOB}").id)
    request = desk.open_request(CAROL, Request(f"Sent by {BOB}"))
    assert {each.kind for each in desk.erase(subject=BOB, dry_run=True).mentions} == {
        "hold",
        "note",
        "request",
    }
    assert desk.erase(subject=BOB, decisions={"all": decision}).status == "complete"
    assert [(each.id, each.reference) for each in desk.requests()] == [(request.id, reference)]
    assert BOB not in everything(desk) + desk.erase(subject=CAROL).to_json()


def test_what_no_erasure_can_change_is_listed_all_the_same(desk):
    for subject in (BOB, CAROL):
        remember(desk, "Likes tea", subject)
    desk.erase(subject=CAROL, request=Request(f"Sent by {BOB}"))
    desk.apply_policy(f"# Asked for by {BOB}")
    listed = desk.erase(subject=BOB, decisions={"all": "erase"}, dry_run=True).mentions
    assert [(each.kind, each.erasable, each.decision) for each in listed] == [
        ("receipt", False, None),
        ("policy", False, None),
    ]
    with pytest.raises(InputError, match="no erasure changes"):
        desk.erase(subject=BOB, decisions={listed[0].id: "erase"})
    assert desk.erase(subject=BOB, decisions={"all": "erase"}).status == "partial"


@pytest.fixture
def tickets(desk):
    """Three other people speak of the customer by her first name."""
    remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=BOB) as first:
        first.message("Hello. Sister Priya is diabetic and lives at 14 Elm Road. Where is my order?")
        first.propose("His sister Priya is diabetic")
    with desk.run("ticket-2", subject=BOB) as second, desk.run(parent=second.id) as helper:
        second.message("Ring her on 07700 900-123!")
        helper.tool_call("crm", '{"query": "Find Priya. Then stop.", "limit": 3}')
    with desk.run("ticket-2", subject=CAROL) as third:
        third.message("I met PRIYA's dog. Priyanka says hello.")
    return first, second, helper, third


ALSO = ["Priya", "07700900123"]


def test_further_names_are_found_and_one_ticket_is_one_decision(desk, tickets):
    assert desk.erase(subject=ALICE, dry_run=True).mentions == []
    preview = desk.erase(subject=ALICE, also=ALSO, dry_run=True)
    assert [(g.label, g.subject, len(g.mentions)) for g in preview.groups] == [
        ("ticket-2", BOB, 4),
        ("ticket-2", CAROL, 1),
    ]
    decisions = {preview.groups[0].id: "redact-sentence", preview.groups[1].id: "redact"}
    preview = desk.erase(subject=ALICE, also=ALSO, decisions=decisions, dry_run=True)
    receipt = desk.erase(subject=ALICE, also=ALSO, decisions=decisions, confirm=preview.confirm)

    after = [text for run in tickets for text in texts(desk, run)]
    assert after == [
        "Hello. [redacted] Where is my order?",
        "[redacted]",
        '{"query": "[redacted] Then stop.", "limit": 3}',
        "I met [redacted]'s dog. Priyanka says hello.",
    ]
    shown = [
        m.after_redaction if m.subject == CAROL else m.after_sentence_redaction
        for m in preview.mentions
        if m.kind != "memory"
    ]
    assert (shown, receipt.status, receipt.redacted) == (after, "complete", 5)


@pytest.mark.local
def test_further_names_are_not_kept(desk, tickets, home, tmp_path):
    desk.backup(tmp_path / "before")
    request = Request("Priya's request")
    receipt = desk.erase(subject=ALICE, also=ALSO, decisions={"all": "redact"}, request=request)
    copies = (tmp_path / "before" / "memdesk.db", home / "data" / "memdesk.db")
    left = receipt.to_json() + "".join(readable_with_any_key(copy, home / "keys") for copy in copies)
    assert "priya" not in left.lower().replace("priyanka", "")
    assert propose(desk, "Likes Priya's cakes", "Priya").subject == "Priya"


def test_a_confirmation_covers_the_further_names(desk, tickets):
    preview = desk.erase(subject=ALICE, also=["Priya"], decisions={"all": "redact"}, dry_run=True)
    with pytest.raises(ConflictError, match="Preview again"):
        desk.erase(
            subject=ALICE, also=["Priya", "Elm Road"], decisions={"all": "redact"}, confirm=preview.confirm
        )


@pytest.mark.local
def test_a_redaction_leaves_no_hash_of_the_old_words(desk, home):
    remember(desk, "Likes tea")
    with desk.run("ticket-2", subject=BOB) as run:
        run.message(FLAT, idempotency_key="first")
        run.propose(FLAT, idempotency_key="second")
    assert readable_with_any_key(home / "data" / "memdesk.db", home / "keys").count('"request":"') == 2
    assert desk.erase(subject=ALICE, decisions={"all": "redact"}).redacted == 2
    assert '"request":"' not in readable_with_any_key(home / "data" / "memdesk.db", home / "keys")


def test_a_preview_tells_how_far_it_has_got(desk, monkeypatch):
    remember(desk, "Likes tea")
    remember(desk, "Likes jazz", BOB)
    seen, read = [], ownership.read

    def read_while_asked(tx, record):
        asking = threading.Thread(target=lambda: seen.append(desk.erasure_progress()))
        asking.start()
        asking.join()
        return read(tx, record)

    monkeypatch.setattr(ownership, "read", read_while_asked)
    desk.erase(subject=ALICE, dry_run=True)
    searched = [(each.done, each.total) for each in seen if each.stage == "searching"]
    assert (seen[0].stage, desk.erasure_progress()) == ("gathering", None)
    assert searched == sorted(searched)
    assert searched[0][0] < searched[-1][0] < searched[-1][1]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Ask Dr. Priya Rao today. Thanks!", "[redacted] Thanks!"),
        ("One\n- Priya is ill\n- Two", "One\n[redacted]\n- Two"),
        ("你好。Priya住在示例路。谢谢。", "你好。[redacted]谢谢。"),
        ("Priya left. Then Priya rang. Fine.", "[redacted] Fine."),
        ("Hi. Dr. Priya K. Rao is ill. Bye", "Hi. [redacted] Bye"),
        ("Neighbour Priya,\r\nwho is ill and\nlives upstairs.\nThanks", "[redacted]\nThanks"),
        ("<p>Hi</p><p>Priya is in 3B</p><p>Refund me</p>", "<p>Hi</p><p>[redacted]</p><p>Refund me</p>"),
        ("> Hi. Priya, who was\n> treated here, signs.\n> Bye", "> Hi. [redacted]\n> Bye"),
        ("Priya was admitted on Monday night to the east ward of\nExample General. Bye", "[redacted] Bye"),
        ("Priya was admitted on Monday night to the east ward here\nBob: Oh", "[redacted]\nBob: Oh"),
        ("Hi<br>My aunt <b>Priya</b> has<br>lupus.", "Hi<br>[redacted]"),
        ("Mail priya@example.com about v1.2 now. Bye", "[redacted] Bye"),
    ],
)
def test_what_counts_as_the_sentence(text, left):
    assert redacted(text, MentionMatcher(["Priya"]).find(text), sentences=True) == left


def test_a_sentence_within_a_tasks_state_is_found_where_it_is_quoted(desk):
    with desk.run("ticket-1", subject=ALICE) as run:
        run.checkpoint({"done": ["Ordered her insulin pump."]})
    with desk.run("ticket-2", subject=BOB) as run:
        message = run.message("I read this. Ordered her insulin pump.")
    assert [each.id for each in desk.erase(subject=ALICE, dry_run=True).mentions] == [message.id]


@pytest.mark.parametrize(
    "given", ["07700 900456", "+44 7700 900456", "+44 (0)7700 900456", "0044 7700900456"]
)
def test_a_telephone_number_is_found_however_it_is_written(given):
    written = ["07700\u00a0900456", "07700 – 900456", "07700/900456", "(07700)\n900456", "+44 (0)7700 900456"]
    matcher = MentionMatcher([given])
    assert {matcher.redact(f"Ring {number} now") for number in written} == {"Ring [redacted] now"}
    assert not matcher.find("Ring 07700 900457, 01700 900456 or 07700 9004567")


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (r'{"body":"Hi,\nZo\u00eb\tis ill"}', r'{"body":"Hi,\n[redacted]\tis ill"}'),
        (rf'["Contact:\n{ALICE} rang"]', r'["Contact:\n[redacted] rang"]'),
        (
            "&quot;Zo&euml;&quot; is on&nbsp;07700&nbsp;900123.",
            "&quot;[redacted]&quot; is on&nbsp;[redacted].",
        ),
        ("> Ring 07700\n> 900123 today", "> Ring [redacted] today"),
    ],
)
def test_escaped_and_quoted_names_are_found(desk, text, left):
    remember(desk, "Likes tea")
    (run := desk.run(subject=BOB)).message(text)
    desk.erase(subject=ALICE, also=["Zoë", "07700 900123"], decisions={"all": "redact"})
    assert texts(desk, run) == [left]


def test_every_redaction_in_a_long_text_is_shown(desk):
    remember(desk, "Likes tea")
    desk.run(subject=BOB).message(f"Ali came. {'Nothing here. ' * 100}I paid 900 and Ali saw it. Bye.")
    [mention] = desk.erase(subject=ALICE, also=["Ali"], dry_run=True).mentions
    assert mention.after_redaction.startswith("[redacted] came.")
    assert mention.after_redaction.endswith("I paid 900 and [redacted] saw it. Bye.")
    assert len(mention.after_redaction) < 1000


def test_finishing_a_request_without_its_further_names_is_pointed_out(desk):
    remember(desk, "Likes tea")
    desk.open_request(ALICE, Request(reference="PR-17 Ali", ground="Consent was withdrawn"))
    hold = desk.hold(subject=ALICE, reason="A dispute")
    assert not desk.erase(subject=ALICE, dry_run=True).lacks_further_names
    desk.erase(subject=ALICE, also=["Ali"])
    desk.release_hold(hold.id)
    assert desk.erase(subject=ALICE, dry_run=True).lacks_further_names
    assert not desk.erase(subject=ALICE, also=["Ali"], dry_run=True).lacks_further_names
    final = desk.erase(subject=ALICE)
    assert (final.request["reference"], final.request["ground"]) == (
        "PR-17 [redacted]",
        "Consent was withdrawn",
    )
    assert any("and this one did not" in limit for limit in final.not_covered)


def test_the_customers_code_works_with_each_of_their_ids(desk):
    remember(desk, "Likes tea")
    desk.alias(ALICE, "crm-417")
    receipt = desk.erase(subject=ALICE)
    for subject in (ALICE, "crm-417"):
        verify_receipt(receipt.to_json(), desk.pubkey(), subject=subject, code=receipt.customer_code)
    with pytest.raises(VerificationError, match="not about this subject"):
        verify_receipt(receipt.to_json(), desk.pubkey(), subject=BOB, code=receipt.customer_code)


def test_an_earlier_redaction_is_no_quotation():
    assert MentionMatcher(texts=["[redacted]."]).find("[redacted].") == []
