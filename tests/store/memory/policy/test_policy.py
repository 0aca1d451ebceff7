from dataclasses import replace

import pytest

from memdesk import InputError, NotFoundError, RefusedError
from memdesk_store.memory.policy import current
from memdesk_store.memory.policy.document import Policy, parse
from memdesk_store.storage.store import Caller
from tests.support import ALICE, APPROVE_ALL, propose, recalled, remember


def rule(action, *conditions, name="it"):
    sample = ["sample = 0"] if action == "approve" and not any("sample" in c for c in conditions) else []
    return "\n".join(["[[rule]]", f'name = "{name}"', f'action = "{action}"', *conditions, *sample, ""])


@pytest.fixture(autouse=True)
def _the_log_verifies(desk):
    yield
    assert desk.verify()


def test_the_commented_defaults_are_the_defaults(desk):
    assert parse(current.bundled("default")) == Policy()
    assert propose(desk, "Likes tea", confidence=1, evidence="I like tea").state == "pending"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[review]\n\noverdue_afer = "7d"\n', r"Line 3 .*did you mean overdue_after"),
        ("# Ours\n[retention]\nsession = 24\n", r"Line 3 .*retention.session must be .*length of time"),
        ('[retention.kind]\nfact = "1d"\nwish = "1d"\n', r"Line 3 .*'wish'"),
        (rule("reject") + rule("allow", name="b"), r"Line 6 .*cannot be 'allow'"),
        (rule("reject", "flags = [", '"secret",', '"odd"]'), r"Line 4 .*cannot be 'odd'"),
        (rule("reject") + rule("reject"), r"Line 5 .*name of an earlier rule"),
        ("\n" + rule("approve", 'flags = "secret"'), r"Line 2 .*despite"),
        ('\n\n[[rule]]\nname = "a"\n', r"Line 3 .*action is missing"),
        (rule("approve", "sample = 5"), r"Line 4 .*less than or equal to 1"),
        (rule("review", 'mentions = ["refund", "?"]'), r"Line 4 .*no word"),
        ("[review]\noverdue_after = 7d\n", r"not valid TOML.*line 2"),
        ("#" * 50_001, "limit is 50,000"),
    ],
    ids=range(12),
)
@pytest.mark.sqlite
def test_a_faulty_policy_names_its_line_and_changes_nothing(desk, text, message):
    with pytest.raises(InputError, match=message):
        desk.apply_policy(text)
    assert desk.policy().applied_by is None


def test_each_change_is_logged_with_its_actor_and_only_an_admin_makes_one(desk, store):
    text = rule("reject")
    desk.apply_policy(text, reason="Agreed")
    desk.apply_policy("\ufeff" + text.replace("\n", "\r\n"))
    [event] = desk.log(action="policy.applied")
    assert (event.actor.name, event.reason, desk.policy().text) == ("reviewer", "Agreed", text)
    with pytest.raises(RefusedError, match="role admin"):
        current.apply(replace(Caller.person(store), access="reviewer"), "")


@pytest.mark.parametrize(
    ("condition", "matching", "other"),
    [
        ('kind = ["fact", "lesson"]', {"kind": "lesson"}, {"kind": "decision"}),
        ('source = "tool"', {"evidence_from": "tool"}, {}),
        ('scope = "everyone"', {"subject": None}, {}),
        ('scope = "agent"', {"scope": ["user", "agent"]}, {}),
        ('flags = "untrusted"', {"evidence_from": "web"}, {}),
        ("min_confidence = 0.8", {"confidence": 0.8}, {}),
        ("min_support = 0.5", {"evidence": "Tea, please"}, {"evidence": "A hot drink, please"}),
        ("has_evidence = false", {}, {"evidence": "Tea, please"}),
        (
            'mentions = ["refund", "gift card"]',
            {"text": "Wants REFUNDS fast"},
            {"text": "Has a card, a gift"},
        ),
        ('mentions = "gift card"', {"text": "Likes gift cards"}, {"text": "Likes gift cardigans"}),
        ('mentions = "退款"', {"text": "希望尽快退款"}, {"text": "退货的款式"}),
        ('mentions = "pin"', {"evidence": "Tea. My PIN?"}, {"evidence": "Tea while shopping"}),
    ],
)
@pytest.mark.sqlite
def test_a_rule_decides_only_where_its_condition_holds(desk, condition, matching, other):
    desk.apply_policy(rule("reject", condition))
    states = [propose(desk, **{"text": "Likes tea"} | options).state for options in (matching, other)]
    assert states == ["rejected", "pending"]


def test_the_first_matching_rule_decides_and_is_named_in_the_log(desk):
    desk.apply_policy(rule("review", 'agent = "sales"', name="new-agent") + rule("approve", name="rest"))
    with desk.run(agent="sales", subject=ALICE) as run:
        assert run.propose("Likes cycling").state == "pending"
    [version] = desk.show(propose(desk, "Likes tea").id).versions
    assert (version.decision, version.decided_by.kind, version.decided_by.name) == (
        "approved",
        "policy",
        "rest",
    )


def test_an_approving_rule_passes_over_flags_edits_retractions_and_external_facts(desk):
    desk.apply_policy(rule("approve", 'despite = "personal"'))
    first, second = propose(desk, "Likes tea"), propose(desk, "Her phone is +1 202 555 0187")
    with desk.run(subject=ALICE) as run:
        run.propose("Her password is hunter22")
        run.propose("Likes cycling", replaces=first.id)
        run.report(second.id, "wrong")
        run.observe("Plan: Gold", system="crm", reference="7")
    assert (len(desk.inbox()), {memory.ref for memory in desk.list(state="active")}) == (
        4,
        {first.ref, second.ref},
    )


def test_no_rule_turns_down_a_report_that_a_memory_is_wrong(desk):
    memory = remember(desk, "Likes tea")
    desk.apply_policy(rule("reject"))
    with desk.run(subject=ALICE) as run:
        run.report(memory.id, "wrong")
    assert desk.inbox()[0].proposal.retraction


def test_a_sample_goes_to_a_person_just_as_the_dry_run_says(desk):
    desk.apply_policy(rule("approve", "sample = 0.5"))
    for number in range(40):
        propose(desk, "Likes tea", f"customer-{number}")
    sampled = desk.inbox()
    assert {memory.proposal.referred_by for memory in sampled} == {"it"}
    assert desk.try_policy().rules[0].outcomes == {"approve": 40 - len(sampled), "sample": len(sampled)}


@pytest.mark.contract
def test_a_dry_run_shows_where_people_decided_otherwise(desk):
    remember(desk, "Likes tea", kind="fact")
    wrong = desk.reject(propose(desk, "Likes casinos", kind="fact").ref)
    propose(desk, "Owns a tandem")
    before = desk.checkpoint()
    trial = desk.try_policy(rule("approve", 'kind = "fact"'))
    assert (trial.proposals, trial.left_to_people, trial.rules[0].agreed) == (3, 1, 1)
    assert (trial.rules[0].disagreements, desk.checkpoint()) == ([wrong], before)


def test_revoking_a_rule_takes_back_its_approvals_and_nobody_elses(desk):
    remember(desk, "Likes tea")
    desk.apply_policy(rule("approve"))
    ruled = propose(desk, "Likes cycling")
    desk.edit(propose(desk, "Likes boats").id, "Likes rowing")
    desk.apply_policy("")
    assert [memory.ref for memory in desk.revoke_rule("it")] == [ruled.ref] == [m.ref for m in desk.inbox()]
    assert sorted(recalled(desk, "likes")) == ["Likes rowing", "Likes tea"]
    with pytest.raises(NotFoundError):
        desk.revoke_rule("other")


def test_a_trial_lists_its_disagreements_newest_first(desk):
    rejected = [desk.reject(propose(desk, f"Fact {n}", f"customer-{n}").ref).id for n in range(8)]
    [rule] = desk.try_policy(APPROVE_ALL).rules
    assert [memory.id for memory in rule.disagreements] == rejected[::-1]
