"""The auditor's report."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memdesk import Desk, InputError, RefusedError, Request, StorageError, VerificationError
from memdesk_store.core import inputs
from memdesk_store.privacy.report import signing, verifier
from memdesk_store.privacy.report.verifier import verify_report
from memdesk_store.storage.log.checkpoint import PublicKey, Signer
from memdesk_store.storage.store import Caller
from tests.e2e import independent
from tests.support import ALICE, BOB, HOSTILE, propose, remember, sql, unguard, write_jsonl

DAY = 86_400
POLICY = """
[retention]
rejected = "30d"
[[rule]]
name = "no lessons"
action = "reject"
kind = "lesson"
[[rule]]
name = "tea"
action = "approve"
mentions = "tea"
despite = "any"
sample = 0
"""


def facts_of(desk, **period):
    """As both our verifier and one written from the format's description read them."""
    report = desk.audit_report(**period)
    facts = verify_report(report, desk.pubkey())
    assert independent.verify_report(report, desk.pubkey()) == facts
    return facts


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_it_has_what_happened_in_the_period_and_what_was_in_force(desk, store, clock):
    remember(desk, "Owns a kayak")
    desk.apply_policy("")
    desk.apply_policy(POLICY)
    desk.revoke_token(desk.create_token("gone", "admin").id)
    ravi = desk.create_token("Ravi", "reviewer", expires_at="never")
    desk.release_hold(desk.hold(subject=ALICE, reason="Over").id)
    lapsing = desk.hold(subject=ALICE, reason="Short", until="36h")
    first = desk.checkpoint()
    clock.advance(days=1)
    since = clock()

    propose(desk, "Likes tea", BOB)
    propose(desk, "Check the order first", kind="lesson")
    desk.apply_policy("")
    memory = remember(desk, "Plays the oboe")
    desk.reject(propose(desk, "Rides a tandem").ref)
    desk.undo()
    desk.pin(memory.id)
    held = desk.hold(memory=memory.id, reason="A dispute")
    desk.revoke_token("Ravi")
    remember(Desk(store, tenant="other"), "Keeps bees")
    last = desk.checkpoint()
    clock.advance(days=1)
    until = clock()
    remember(desk, "Grows leeks")
    desk.release_hold(held.id)
    desk.apply_policy(POLICY)

    facts = facts_of(desk, since=since, until=until)
    counted = columns(facts["reviewers"], "name", "approved", "rejected", "undone", "other")
    assert counted == [("reviewer", 1, 1, 1, 1)]
    assert columns(facts["rules"], "policy", "rule", "approved", "rejected") == [(2, 1, 0, 1), (2, 2, 1, 0)]
    before, after = facts["policies"]
    assert (before["number"], before["replaced_at"], after["replaced_at"]) == (
        2,
        after["applied"]["at"],
        None,
    )
    assert (before["rules"][0]["settings"], before["retention_minutes"]["rejected"]) == (
        {"kind": "lesson"},
        43_200,
    )
    assert columns(facts["holds"], "id", "target", "in_force", "ended") == [
        (lapsing.id, "subject", False, None),
        (held.id, "memory", True, None),
    ]
    assert columns(facts["tokens"], "id", "holder", "in_force")[-1:] == [(ravi.id, "Ravi", False)]
    assert "gone" not in json.dumps(facts)
    assert (facts["log"]["start"], facts["log"]["end"]) == (first, last)


def test_requests_show_the_time_that_each_took_and_how_they_stood_at_the_end(desk, clock):
    names = ("early", "quick", "late", "withdrawn", "waiting", "overdue")
    for name in names:
        remember(desk, "Owns a kayak", name)
    desk.erase(subject="early")
    clock.advance(days=1)
    since = clock()
    ids = {
        name: desk.open_request(name, Request(due="90d" if name == "waiting" else "30d")).id
        for name in names[1:]
    }
    clock.advance(days=2)
    desk.erase(subject="quick")
    desk.withdraw_request(ids["withdrawn"], reason="Changed their mind")
    clock.advance(days=38)
    desk.erase(subject="late")
    clock.advance(days=1)
    until = clock()
    desk.erase(subject="overdue")

    found = facts_of(desk, since=since, until=until)["requests"]
    assert {each["id"]: (each["outcome"], each["seconds"] // DAY, each["overdue"]) for each in found} == {
        ids["quick"]: ("complete", 2, False),
        ids["late"]: ("complete", 40, True),
        ids["withdrawn"]: ("withdrawn", 2, False),
        ids["waiting"]: ("open", 41, False),
        ids["overdue"]: ("open", 41, True),
    }


def test_a_request_that_a_hold_kept_open_is_one_request(desk, clock):
    remember(desk, "Owns a kayak")
    request, hold = desk.open_request(ALICE), desk.hold(subject=ALICE, reason="A dispute")
    partial = desk.erase(subject=ALICE)
    clock.advance(days=35)
    shown = ("id", "outcome", "overdue", "partial_receipts")
    assert columns(facts_of(desk)["requests"], *shown) == [(request.id, "held", False, [partial.id])]
    desk.release_hold(hold.id)
    assert columns(facts_of(desk)["requests"], *shown) == [(request.id, "open", True, [partial.id])]
    desk.erase(subject=ALICE)
    [closed] = facts_of(desk)["requests"]
    assert (*columns([closed], *shown), closed["seconds"] // DAY) == (
        (request.id, "complete", True, [partial.id]),
        35,
    )


def test_no_free_text_gets_in_but_the_names_of_staff(desk, store, tmp_path):
    living, erased = "zqliving@example.com", "zqerased-7"
    desk.apply_policy(
        '# zqcomment\n[external.system.zqsystem]\ntrusted = "zqagent"\n'
        '[[rule]]\nname = "zqrule"\naction = "reject"\nagent = "zqagent"\nmentions = "zqphrase"\n',
        reason="zqreason",
    )
    for subject in (living, erased):
        with desk.run("zqlabel", agent="zqagent", subject=subject, project="zqproject") as run:
            run.propose("Said zqphrase")
            memory = run.propose("Likes zqtext", evidence="zqevidence")
        Desk(store, actor=f"Helper of {subject.upper()}").approve(memory.ref, reason="zqreason")
        desk.create_token(f"for {subject}", "auditor")
        desk.release_hold(desk.hold(subject=subject, reason="zqhold").id, reason="zqreleased")
        request = desk.open_request(subject, Request("zqreference", "zqground", authorised_by="zqboss"))
    desk.withdraw_request(request.id, reason="zqwithdrawn")
    desk.create_token("zqbot", "agent", agents=["zqagent"], projects=["zqproject"], subjects=[living])
    desk.import_(write_jsonl(tmp_path / "zqfile.jsonl", {"text": "Imported zqtext"}), approve=True)
    desk.erase(subject=erased, request=Request("zqreference"))
    desk.create_token(f"{HOSTILE}</script>", "auditor")

    report = desk.audit_report()
    facts = verify_report(report, desk.pubkey())
    markers = (
        "living erased comment system agent rule phrase reason label project text evidence hold released"
    )
    markers += " reference ground boss withdrawn bot file"
    assert [marker for marker in markers.split() if f"zq{marker}" in report.lower()] == []
    assert [len(facts[name]) for name in ("reviewers", "rules", "requests", "holds", "tokens")] == [
        3,
        1,
        3,
        2,
        4,
    ]
    assert sum(row["approved_on_import"] for row in facts["reviewers"]) == 1
    assert (report.isascii(), report.count("</script>"), "<b>bold" in report) == (True, 1, False)


@pytest.mark.sqlite
def test_any_change_to_the_file_fails_but_saving_it_on_windows_does_not(desk):
    remember(desk, "Owns a kayak")
    report, key = desk.audit_report(), desk.pubkey()
    page, _, signature = report[:-1].rpartition("\n")
    assert verify_report("\ufeff" + report.replace("\n", "\r\n") + "\r\n", key) == verify_report(report, key)
    changed = [
        report.replace("<td>1</td>", "<td>7</td>", 1),
        report.replace("</style>", "td { display: none }</style>"),
        report + "<p>All is well</p>",
        f"{page}\n<p>All is well</p>{signature}\n",
        page,
        "",
        *(report[:at] + chr(ord(report[at]) ^ 1) + report[at + 1 :] for at in range(0, len(report), 61)),
    ]
    for forged in changed:
        with pytest.raises(VerificationError):
            verify_report(forged, key)
    with pytest.raises(VerificationError, match="no signature by the key"):
        verify_report(report, str(Signer("other", bytes(32)).public))


@pytest.mark.sqlite
def test_a_checkpoints_signature_does_not_pass_for_a_reports_nor_the_reverse(desk):
    note, key = desk.checkpoint(), desk.pubkey()
    body, _, line = note.partition("\n\n")
    with pytest.raises(VerificationError, match="does not match"):
        verify_report(f"{body}\n" + verifier.SIGNATURE_LINE.format(line.split()[-1]), key)
    with pytest.raises(VerificationError, match="does not match"):
        PublicKey.parse(key).open(note.replace(line.split()[-1], desk.audit_report().split()[-2]))


@pytest.mark.sqlite
def test_a_signed_report_with_a_false_proof_fails(desk, store, clock, monkeypatch):
    remember(desk, "Owns a kayak")
    since = clock()
    remember(desk, "Plays the oboe")
    facts = signing._facts(Caller.person(store), since, None)
    facts["log"]["consistency"].reverse()
    monkeypatch.setattr(signing, "_facts", lambda *_: facts)
    with pytest.raises(VerificationError, match="proof leads to"):
        verify_report(desk.audit_report(), desk.pubkey())


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE events SET action = 'memory.rejected' WHERE action = 'memory.approved'",
        "UPDATE events SET detail = '{' WHERE action = 'memory.approved'",
        "UPDATE actors SET kind = 'policy' WHERE kind = 'person'",
    ],
    ids=["action", "detail", "actor"],
)
def test_nothing_that_was_altered_gets_signed(desk, home, change):
    remember(desk, "Owns a kayak")
    unguard(home)
    sql(home, change)
    with pytest.raises(VerificationError, match="no report was signed"):
        desk.audit_report()


def test_a_restore_is_shown_and_loses_no_erasure(tmp_path):
    with Desk() as desk:
        remember(desk, "Owns a kayak")
        request, first, since = desk.open_request(ALICE), desk.checkpoint(), datetime.now(UTC)
        remember(desk, "Plays the oboe", BOB)
        desk.backup(tmp_path / "backup")
        desk.erase(subject=ALICE)
        unasked, had, until = desk.erase(subject=BOB), int(desk.checkpoint().split()[1]), datetime.now(UTC)
    restored = Desk.restore(tmp_path / "backup")
    with Desk() as desk:
        facts, earlier = facts_of(desk, since=since), facts_of(desk, until=until)
        assert (facts["log"]["start"], facts["log"]["end"]) == (first, desk.checkpoint())
    assert columns(facts["log"]["restores"], "origin", "had") == [(restored.origin, had)]
    assert columns(facts["requests"], "id", "outcome") == [(request.id, "complete"), (unasked.id, "complete")]
    assert earlier["log"]["restores"] == facts["log"]["restores"]
    assert earlier["log"]["end"].split()[0] == first.split()[0] != restored.origin


@pytest.mark.sqlite
def test_data_that_is_older_than_its_keys_gets_no_report(home):
    database = home / "data" / "memdesk.db"
    Desk().close()
    old = database.read_bytes()
    with Desk() as desk:
        remember(desk, "Owns a kayak")
    database.write_bytes(old)
    with Desk() as desk, pytest.raises(StorageError, match="older than its keys"):
        desk.audit_report()


@pytest.mark.sqlite
def test_until_today_includes_today_and_an_impossible_period_is_refused(desk, clock):
    remember(desk, "Owns a kayak")
    for until in ("today", clock().astimezone().date().isoformat(), "2999-01-01"):
        assert columns(facts_of(desk, since="yesterday", until=until)["reviewers"], "approved") == [(1,)]
    for period, cause in (
        ({"until": "2001-01-01"}, "before the log begins"),
        ({"since": "2999-01-01"}, "in the past"),
        ({"until": "9999-12-31"}, "too far"),
        ({"since": "soon"}, "not a time"),
    ):
        with pytest.raises(InputError, match=cause):
            desk.audit_report(**period)


@pytest.mark.parametrize(
    ("written", "days"),
    [
        ("2031-01-31", 1),
        ("31 Jan 2031", 1),
        ("today", 1),
        ("2031-01-31T00:00", 0),
        ("2031-01-31 9am", 0),
        ("7d", 0),
    ],
)
def test_only_a_whole_day_is_extended_to_its_end(written, days):
    now = datetime(2031, 1, 20, 12, tzinfo=UTC)
    assert inputs.period_end(written, now) - inputs.period_start(written, now) == timedelta(days=days)


@pytest.mark.sqlite
def test_an_auditor_may_make_one_through_a_server_and_an_agent_may_not(server):
    with server.desk("auditor", "Mei") as auditor, server.desk("agent") as agent:
        assert facts_of(auditor, since="7d")["issued"]["by"] == "Mei"
        with pytest.raises(RefusedError):
            agent.audit_report()
