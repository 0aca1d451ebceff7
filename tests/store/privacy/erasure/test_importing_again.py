"""What an erasure redacted does not come back with an earlier export, transcript or trace."""

import pytest

from memdesk import Desk
from tests.store.connectors import samples
from tests.support import ALICE, BOB, everything, propose, remember


@pytest.fixture(params=["as it is", "restored to before the records", "restored to before the erasure"])
def erase_and_import(request, desk, tmp_path):
    """Redact Alice from the store, perhaps restore it, import a file, and return all that can be read."""
    remember(desk, "Keeps bees")
    desk.backup(backup := tmp_path / "early")

    def run(path):
        desk.backup(late := tmp_path / "late")
        assert ALICE in path.read_text(encoding="utf-8")
        assert desk.erase(subject=ALICE, decisions={"all": "redact"}).redacted
        desk.close()
        if request.param != "as it is":
            Desk.restore(backup if request.param.endswith("records") else late)
        with Desk() as opened:
            assert opened.import_(path).problems == []
            opened.verify()
            return everything(opened)

    return run


def test_an_export_brings_back_no_redacted_version_step_label_or_reason(desk, tmp_path, erase_and_import):
    remember(desk, f"Shares a flat with {ALICE}", BOB)
    edited = remember(desk, "Has a lodger", BOB)
    desk.edit(edited.ref, f"Lets a room to {ALICE}", approve=True)
    desk.reject(propose(desk, "Plays the oboe", BOB).ref, reason=f"That was {ALICE}")
    desk.reject(propose(desk, "Plays the tuba", BOB).ref, reason="He never said so")
    with desk.run(f"about {ALICE}", agent="support", subject=BOB) as run:
        run.message("Hello")
    with desk.run("ticket-2", agent="support", subject=BOB) as run:
        run.message(f"Please copy {ALICE} in")
        run.output("Consider it done")
    desk.export(path := tmp_path / "all.jsonl")
    readable = erase_and_import(path)
    assert ALICE not in readable
    assert all(kept in readable for kept in ("Plays the oboe", "He never said so", "Consider it done"))


def test_an_export_brings_a_hold_back_without_its_redacted_reason(desk, tmp_path, erase_and_import):
    remember(desk, "Plays the oboe", BOB)
    hold = desk.hold(subject=BOB, reason=f"Dispute with {ALICE}")
    desk.export(path := tmp_path / "all.jsonl")
    desk.release_hold(hold.id)
    assert ALICE not in erase_and_import(path)


def test_a_transcript_brings_back_no_redacted_step(desk, tmp_path, erase_and_import):
    said = (
        samples.TRANSCRIPT | {"message": {"content": text}} for text in (f"Write to {ALICE}", "Thank you")
    )
    desk.import_(path := samples.write(tmp_path / "s-1.jsonl", samples.lines(*said)))
    readable = erase_and_import(path)
    assert (ALICE in readable, "Thank you" in readable) == (False, True)


def test_a_trace_brings_back_no_redacted_step(desk, tmp_path, erase_and_import):
    attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.input.messages": samples.said("user", f"Write to {ALICE}"),
        "user.id": BOB,
    }
    path = samples.write(tmp_path / "trace.json", samples.request(samples.span(1, attributes, root=True)))
    desk.import_(path)
    assert ALICE not in erase_and_import(path)
