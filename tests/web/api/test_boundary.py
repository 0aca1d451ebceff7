"""What a token that is bound to one customer can learn of, or do to, everything else."""

import pytest

from memdesk import NotFoundError, RefusedError
from memdesk_store.connectors.claude_code_hooks.capture import capture
from memdesk_store.connectors.claude_code_hooks.findings import Session, Written
from tests.support import ALICE, BOB, propose, remember

SECRET = "The boiler code is kept behind the clock"


@pytest.fixture
def run(server):
    with server.desk("agent", "bot", subjects=[ALICE]).run(subject=ALICE) as opened:
        yield opened


def test_a_report_returns_none_of_the_memorys_words(server, desk):
    shared = remember(
        desk, "Parcels go by rail", BOB, "ticket-of-bob", scope=[], evidence="I live in Elm Road"
    )
    with server.desk("agent").run(subject=ALICE) as run:
        reported = run.report(shared.id, "confirmed")
    assert reported.reported == "confirmed"
    assert [word for word in ("rail", "Elm", "bob") if word in repr(reported)] == []


def test_it_can_neither_renew_nor_probe_nor_build_on_anothers_records(run, desk):
    with desk.run(subject=BOB) as his:
        fact = desk.approve(his.observe("The order has shipped", system="shop", reference="7").ref)
    shared, waiting = remember(desk, "Parcels go by rail", None), propose(desk, "Owns a yak", BOB)
    desk.do_not_remember("cleo@example.com")
    before = desk.pulse().events
    for attempt, message in (
        (lambda: run.observe(fact.text, system="shop", reference="7", subject=BOB), "only for certain"),
        (lambda: run.propose("Likes tea", subject="cleo@example.com"), "only for certain"),
        (lambda: run.report(shared.id, "confirmed"), "wider than the token's"),
        (lambda: run.propose("Likes tea", derived_from=[waiting.id]), "outside this run's scope"),
    ):
        with pytest.raises(RefusedError, match=message):
            attempt()
    with pytest.raises(NotFoundError, match=r"^No memory has the id 'm'; give more of it\.$"):
        run.propose("Likes tea", derived_from=["m"])
    assert desk.pulse().events == before


def test_a_token_does_not_own_a_local_run_of_an_agent_with_its_name(server, desk):
    with pytest.raises(RefusedError, match="another agent"):
        server.desk("agent", "support").continue_run(desk.run(agent="support").id)


def test_only_an_admin_imports_an_export(server, desk, tmp_path):
    remember(desk, "Likes tea")
    desk.export(exported := tmp_path / "all.jsonl")
    with pytest.raises(RefusedError, match="role admin"):
        server.desk("reviewer").import_(exported)


def test_a_path_that_a_token_names_is_never_opened(server, desk, tmp_path):
    (tmp_path / "private.txt").write_text(SECRET)
    agent = server.desk("agent")
    agent._call(
        capture, str(tmp_path), subject=ALICE, memories=[Written(str(tmp_path), "private.txt", SECRET)]
    )
    assert [memory.source.live for memory in desk.inbox()] == [False]
    residue = desk.erase(subject=ALICE, dry_run=True).residue
    assert (residue.scanned, residue.copies) == ([], [])


def test_a_session_that_began_before_an_erasure_cannot_write_the_subject_back(server, desk, clock):
    agent, session = server.desk("agent"), Session("s1", started_at=clock())
    for file in ("health.md", "again.md"):
        agent._call(
            capture,
            "/notes",
            subject=ALICE,
            memories=[Written("/notes", file, "Has asthma", None, {}, session, clock())],
        )
        if file == "health.md":
            desk.erase(subject=ALICE)
            clock.advance(minutes=1)
    assert desk.list() == []
