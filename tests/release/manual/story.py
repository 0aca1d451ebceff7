"""What the manual takes its reader to have already: a store with some history, and a few files."""

import json

from tests.live.claude import Session, topic
from tests.store.connectors.importers.test_otlp import protobuf
from tests.store.connectors.samples import MEM0, spans
from tests.support import BOB, remember, write_jsonl

ADA = "ada@example.com"
AGENT = """
import json, sys

def answer(replay):
    return " ".join(replay.memories)

if __name__ == "__main__":
    print(*json.load(sys.stdin)["memories"])
"""


def fill(desk):
    """Returns the records' ids, by the ones that stand for them in the manual."""
    remember(desk, "Bob keeps bees.", BOB, "ticket-0")
    receipt = desk.erase(subject=BOB)
    refunds = remember(desk, "Refunds are accepted within 90 days of purchase.", None)
    remember(desk, "Tag the commit, then build.", None, kind="procedure")
    card = remember(desk, "Ada wants refunds sent to her card.", ADA, "ticket-2")
    with desk.run("ticket-2", agent="support", subject=ADA) as run:
        run.propose("Ada's refund was late.")
        aisle = run.propose("Ada likes a quiet cabin.")
    desk.edit(aisle.ref, text="Ada likes a seat in a quiet cabin.")
    with desk.run("ticket-3", agent="support", subject="cleo@example.com") as run:
        run.message("Can I still send it back?")
        run.prompt(run.recall("refund policy"))
        run.output("Yes, refunds are accepted within 90 days. Your order qualifies until March.")
    with desk.run("ticket-4711", agent="support", subject=ADA) as booking:
        booking.recall("seat preference")
        booking.output("I booked a window seat.")
        seat = booking.propose("Ada prefers window seats.", evidence="Window, as always.")
        booking.propose("Ada flies on Mondays.")
        note = booking.note("Flight 1166 is held.", layer="task")
    with desk.run("ticket-4712", agent="support", subject=ADA) as run:
        run.recall("refund")
    ids = {"m87x": refunds, "mca3": card, "m4k9": seat, "mt7c": aisle, "mn0t": note, "r8d2": booking}
    ids |= {"x2fa": receipt, "h7wq": desk.hold(subject="cleo@example.com", reason="Open dispute")}
    ids |= {"q5rb": desk.open_request("cleo@example.com")}
    return {short: record.id for short, record in ids.items()}


def furnish(home):
    """`home` is HOME, and the working folder too."""
    session = Session()
    session.put("pnpm.md", topic("Use pnpm, never npm."))
    session.log("user", "How do I add zod?")
    session.read("pnpm.md")
    session.log("assistant", [{"type": "text", "text": "Run pnpm add zod."}])
    write_jsonl(home / "memories.jsonl", {"text": "Ada drinks oolong."})
    (home / "traces.pb").write_bytes(protobuf(*spans(trace="59adfd43ee7f32795abc4505d8ea5910")))
    for name in ("replay.py", "my_agent.py"):
        (home / name).write_text(AGENT, encoding="utf-8")
    (home / "mem0.json").write_text(json.dumps(MEM0), encoding="utf-8")
    for folder in ("exports", ".mem0"):
        (home / folder).mkdir()
    (home / "exports/customers.json").write_text(json.dumps([ADA]), encoding="utf-8")
