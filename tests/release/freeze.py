"""Make a small store with this version, for every later one to open. Run it once for each stored format."""

import json
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from memdesk import Desk, Request
from memdesk_console.demo.shop import Shop
from memdesk_console.demo.story import ADA, BEN, CLEO, DEV, play
from memdesk_store.advice import backlog, work
from memdesk_store.connectors.entries.writing import EntryChange, write
from memdesk_store.connectors.intake.importing import import_path
from memdesk_store.connectors.parsing.files import File
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.engine import REVISION
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller
from tests.scripted_model import scripted_model

STORES = Path(__file__).parent / "stores"
MADE_AT = datetime(2026, 6, 1, tzinfo=UTC)  # by the clock of the stores, and of the tests that open them
ERASED_WORDS = "bergamot"
_NOTES = [{"text": "Keeps bees", "subject": DEV}, {"text": f"No {ERASED_WORDS}", "subject": CLEO}]
IMPORTED = File.upload("notes.json", json.dumps(_NOTES).encode())


def fill(home):
    """The demo's story and whatever it leaves out. Returns the files that its owner would have kept."""
    days_ago = [42]
    store = open_store(Home.within(home), lambda: MADE_AT - timedelta(days=days_ago[-1]))
    with closing(store):
        desk = Desk(store, actor="demo-reviewer")
        play(Shop(desk, days_ago.append))
        days_ago.append(0)
        import_path(Caller.person(store, "demo-reviewer"), IMPORTED, approve=True)
        desk.alias(ADA, "customer-1")
        with desk.run("call-7", subject="customer-2") as run:
            run.propose("Dev orders by phone.", key="channel")
        desk.merge_subjects(DEV, "customer-2")
        desk.do_not_remember("nobody@example.com")
        desk.open_request(BEN, Request(reference="ticket-119"))
        with desk.run("ticket-120", subject=ADA) as run:
            desk._call(write, run.id, [EntryChange(["notes"], "profile", {"tea": "green"})])
            run.propose("Ada owns a teapot.", idempotency_key="teapot")
        with Desk(store, tenant="other-shop", actor="demo-reviewer").run(subject=ADA) as run:
            run.propose("Ada buys coffee here.")
        with scripted_model() as model, desk.run("chat-121", subject=DEV) as run:
            model.facts = {"I cycle": "Dev cycles to work."}
            run.remember("I cycle to work.", wait=120)
            desk._call(backlog.request_checks)
            desk._call(work.advance, "check")
        desk.add_channel("reviewers", "json://127.0.0.1/hook")
        token = desk.create_token("support", "agent").token
        receipt = desk.erase(subject=CLEO, decisions={"all": "redact"})
        desk.hold(subject=BEN, reason="An open dispute.")

        desk.export(home / "export.jsonl")
        secrets = {"token": token, "customer_code": receipt.customer_code}
        return {
            "receipt.json": receipt.to_json(),
            "pubkey.txt": desk.pubkey(),
            "checkpoint.txt": desk.checkpoint(),
            "secrets.json": json.dumps(secrets),
        }


def freeze():
    archive = STORES / f"{REVISION}.zip"
    if archive.exists():
        sys.exit(f"{archive} exists. A released store is never made again.")
    STORES.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        home = Path(folder)
        kept = fill(home)
        with ZipFile(archive, "w", ZIP_DEFLATED) as packed:
            for name, text in kept.items():
                packed.writestr(name, text)
            for path in sorted(home.rglob("*")):
                if path.is_file() and path.suffix != ".lock":
                    packed.write(path, path.relative_to(home))


if __name__ == "__main__":
    freeze()
