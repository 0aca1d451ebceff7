"""What a process of the first release does with a store that it opens itself."""

import json
from pathlib import Path

from memdesk import Desk, StorageError
from tests.console.cli import harness

ADA, BEN = "ada@example.com", "ben@example.com"
_open = {}


def begin():
    """Makes a store, and keeps it open with a run under way. Returns a checkpoint, a receipt and the key."""
    desk = _open["desk"] = Desk()
    lines = (json.dumps({"text": f"Shelf {number} is full", "subject": ADA}) for number in range(260))
    Path("many.jsonl").write_text("\n".join(lines))
    Path("one.jsonl").write_text(json.dumps({"text": "The shop opens at nine."}))
    desk.import_("many.jsonl", approve=True)
    with desk.run(subject=BEN) as run:
        run.propose("Ben keeps bees.")
    receipt = desk.erase(subject=BEN)
    run = _open["run"] = desk.run("ticket-1", subject=ADA)
    desk.approve(run.propose("Ada likes tea.").ref)
    _open["pending"] = run.propose("Ada owns a kettle.").ref
    assert run.recall("tea")  # among so many, it saves their index
    return desk.checkpoint(), receipt.to_json(), desk.pubkey()


WRITES = {
    "propose": lambda desk, run, pending: run.propose("Ada likes gin."),
    "recall": lambda desk, run, pending: run.recall("tea"),
    "end": lambda desk, run, pending: run.end(),
    "approve": lambda desk, run, pending: desk.approve(pending),
    "erase": lambda desk, run, pending: desk.erase(subject=ADA),
    "hold": lambda desk, run, pending: desk.hold(subject=ADA, reason="A dispute"),
    "token": lambda desk, run, pending: desk.create_token("bot", "agent"),
    "import": lambda desk, run, pending: desk.import_("one.jsonl"),
    "export": lambda desk, run, pending: desk.export("all.jsonl"),
}


def try_each_write():
    """What each was told, or None."""
    told = dict.fromkeys(WRITES)
    for name, write in WRITES.items():
        try:
            write(**_open)
        except StorageError as error:
            told[name] = str(error)
    return told


def close():
    _open.pop("desk").close()


def open_anew():
    Desk().close()


def erase(subject):
    with Desk() as desk:
        desk.erase(subject=subject, decisions={"all": "redact"})


def command(*arguments):
    return tuple(harness.run(*arguments))
