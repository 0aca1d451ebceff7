"""A whole-store export, read into another store."""

import json

import pytest

from memdesk import Desk
from tests.support import ALICE, BOB, HOSTILE, everything, propose, recalled, remember


@pytest.fixture
def exported(desk, tmp_path):
    desk.apply_policy('[[rule]]\nname = "two"\naction = "two_reviewers"\nkind = "procedure"\n')
    told = {
        "kind": "fact",
        "owner": HOSTILE,
        "sensitivity": "normal",
        "confidence": 0.5,
        "evidence_from": "user",
    }
    tea = remember(desk, "Likes tea", key="drink", evidence=f"Tea {HOSTILE}", **told)
    desk.edit(tea.ref, "Likes green tea", reason=HOSTILE)
    desk.pin(tea.id)
    desk.alias(ALICE, "alice-7")
    with desk.run(HOSTILE, agent="support", subject=ALICE, project="shop", model="m1") as run:
        run.message(HOSTILE)
        run.recall("tea")
        run.output("Green tea it is.", cites=[tea.id])
        run.checkpoint({"step": 2})
        desk.approve(run.observe("Plan: Gold", system="crm", reference="7").ref)
        desk.approve(run.propose("Send samples", derived_from=[tea.id]).ref, expires_at="30d")
        desk.approve(run.propose("Void, then reissue", kind="procedure").ref)
        desk.snooze(run.propose(HOSTILE).ref)
        run.report(tea.id, "wrong", reason="She asked for coffee")
    desk.reject(propose(desk, "Likes casinos").ref, reason="Not said")
    desk.merge([propose(desk, "Owns a tandem").ref, propose(desk, "Owns a tandem.").ref])
    propose(desk, "Likes rowing"), propose(desk, "Likes rowing.")
    desk.quarantine(run=remember(desk, "Likes poison", label="bad").run_id)
    pasted = remember(desk, "The code is zebra")
    desk.edit(pasted.ref, "Has a code")
    desk.erase(version=pasted.ref)
    remember(desk, "Keeps a yak", BOB)
    desk.erase(subject=BOB)
    desk.hold(memory=tea.id, reason=HOSTILE, until="30d")
    desk.do_not_remember(ALICE)
    desk.export(path := tmp_path / "all.jsonl")
    return path


@pytest.fixture
def other(tmp_path):
    with Desk(tmp_path / "other") as opened:
        yield opened
        assert opened.verify()


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()][1:]


def test_it_imports_without_loss(desk, exported, other, tmp_path):
    assert other.import_(exported, approve=True).problems == []
    other.export(again := tmp_path / "again.jsonl")
    assert lines(again) == lines(exported)
    assert other.inbox() + other.inbox(snoozed=True) == desk.inbox() + desk.inbox(snoozed=True)
    assert other.holds() == desk.holds()
    [output] = (line["id"] for line in lines(exported) if line.get("kind") == "output")
    assert other.why(output) == desk.why(output)
    assert [
        word for word in ("is zebra", "a yak", BOB) if word in exported.read_text() + everything(other)
    ] == []


def test_importing_it_twice_adds_nothing(exported, other):
    other.import_(exported, approve=True)
    before = other.list()
    report = other.import_(exported, approve=True)
    assert (report.new, report.changed, other.list()) == (0, 0, before)


def test_its_approvals_and_endorsements_count_only_if_the_importer_says_so(exported, other):
    other.import_(exported)
    assert [memory.layer for memory in other.list(state="active")] == ["task"]
    assert "Likes green tea" in [memory.text for memory in other.inbox()]
    assert {memory.proposal.endorsed_by for memory in other.inbox()} == {None}


@pytest.mark.parametrize("kept", [0.3, 0.7, 0.999])
def test_a_file_cut_short_says_so_and_the_whole_one_completes_it(exported, other, tmp_path, kept):
    data = exported.read_bytes()
    (short := tmp_path / "short.jsonl").write_bytes(data[: int(len(data) * kept)])
    assert "cut short" in str(other.import_(short, approve=True).problems)
    assert other.import_(exported, approve=True).problems == []
    other.export(again := tmp_path / "again.jsonl")
    assert lines(again) == lines(exported)


def test_it_brings_back_nothing_that_was_erased_since(desk, tmp_path):
    remember(desk, "Keeps a yak")
    desk.export(path := tmp_path / "all.jsonl")
    desk.erase(subject=ALICE)
    assert desk.import_(path, approve=True).new == 0
    assert recalled(desk, "yak") == []
