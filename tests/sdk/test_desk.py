import pytest

import memdesk
from memdesk import Desk, MemdeskError
from tests.support import ALICE, python, recalled


@pytest.mark.slow
def test_using_the_sdk_loads_no_user_interface():
    code = "import sys, memdesk; memdesk.Desk().run('t').recall('tea'); print(*sys.modules)"
    printed, errors = python(code).communicate()
    loaded = {name.partition(".")[0] for name in printed.split()}
    assert "memdesk_store" in loaded, errors
    assert not loaded & {"textual", "fastapi", "starlette", "typer", "memdesk_web", "memdesk_console"}


def test_an_agent_proposes_a_person_approves_and_the_customer_is_forgotten():
    def book(label):
        with desk.run(label, agent="support", subject=ALICE) as run:
            hits = run.recall("seat preference", limit=5, budget=800)
            answer = run.output("I booked a window seat.")
            run.note("Flight LH 1166 is held", layer="task")
            return hits, answer, run

    with Desk() as desk:
        hits, answer, first = book("ticket-4711")
        with desk.continue_run(first.id) as run:
            memory = run.propose("Alice prefers window seats.", evidence="Window, as always.")
        assert (list(hits), recalled(desk, "seat")) == ([], [])
        desk.approve(memory.id)
        assert desk.why(answer.id).memories == []

        [hit], answer, _ = book("ticket-4712")
        assert (hit.id, hit.version, hit.text, hit.score > 0) == (memory.id, 1, memory.text, True)
        assert desk.why(answer.id).memories[0].id == memory.id
        receipt = desk.erase(subject=ALICE)
        assert memdesk.verify_receipt(receipt.to_json(), desk.pubkey())["status"] == "complete"
        assert recalled(desk, "seat") == []


def test_an_agents_exception_ends_its_run_and_is_not_swallowed(desk):
    with pytest.raises(ZeroDivisionError), desk.run("ticket-1") as run:
        run.output(str(1 / 0))
    assert desk.runs(run.id).ended_at is not None


def test_a_path_wins_over_the_environment(home, tmp_path):
    Desk(tmp_path / "mine").close()
    assert ((tmp_path / "mine" / "keys").is_dir(), home.exists()) == (True, False)


def test_every_error_shares_one_base():
    errors = [getattr(memdesk, name) for name in memdesk.__all__ if name.endswith("Error")]
    assert {issubclass(error, MemdeskError) for error in errors} == {True}
