"""What many tests share."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap

from memdesk_store.core.display import to_json
from memdesk_store.core.ids import ALPHABET, LENGTH
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys.backends import key_backend_at
from memdesk_store.storage.keys.folder import TOMBSTONE
from memdesk_store.storage.keys.sealing import _wrapping_key

ROOT = Path(__file__).parent.parent
ALICE, BOB = "alice@example.com", "bob@example.com"
HOSTILE = "[/b] <b>bold</b> {{7*7}} \x1b[31m \u202e \x00 \ud800 =SUM(A1)"
NO_SUCH_MEMORY = "mu"  # no id has a "u" in it, whereas one in 32 begins with "m0"
# An id, a hash or a key in base64. Now and then, any of them spells a short word.
_RANDOM = re.compile(rf"\b[a-z][{ALPHABET}]{{{LENGTH - 1}}}\b|\b[0-9a-f]{{16,}}\b|[A-Za-z0-9+/]{{43,}}")


def shared(relative):
    """Sample data that is kept beside the checkout. Tests that need it skip without it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"{relative} is not beside the checkout")
    return path


def propose(desk, text, subject=ALICE, label="ticket-1", **options):
    with desk.run(label, agent="support", subject=subject) as run:
        return run.propose(text, **options)


def remember(desk, text, subject=ALICE, label="ticket-1", **options):
    return desk.approve(propose(desk, text, subject, label, **options).ref)


def recalled(desk, query, subject=ALICE, **labels):
    with desk.run(**{"label": "probe", "agent": "support", "subject": subject} | labels) as run:
        return [hit.text for hit in run.recall(query, limit=20)]


def sql(home, *statements):
    """Go behind the store's back. Returns the last statement's rows."""
    return _execute(home / "data" / "memdesk.db", *statements)


def unguard(home):
    """Drop the triggers that keep the log append-only."""
    if "MEMDESK_DATABASE_URL" in os.environ:
        sql(home, "DROP TRIGGER events_append_only ON events")
    else:
        sql(home, "DROP TRIGGER events_no_update", "DROP TRIGGER events_no_delete")


def _execute(file, *statements):
    """The test's own store may be in PostgreSQL, and then has no such file."""
    store = Home.locate()
    if store.data_address and Path(file) == store.file:
        from tests.postgres import execute

        return execute(store.data_address.url, *statements)
    with closing(sqlite3.connect(file)) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def _slots(keys):
    store = Home.locate()
    if not (store.keys_address and keys == store.keys):
        return (keys / "slots").read_bytes()
    with tempfile.TemporaryDirectory() as copy, closing(key_backend_at(store.keys_address)) as key_backend:
        key_backend.copy_out(Path(copy))
        return _slots(Path(copy))


def write_jsonl(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def python(code, *arguments):
    """Start another process on the same store."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True, cwd=ROOT)


@contextmanager
def unanswered_url():
    """An address on loopback that refuses connections. Its port is held, so no other test can get it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def everything(desk):
    """All that a reviewer can get out of the store, but for receipts, ids and hashes, as one string."""
    memories = [desk.show(memory.id) for memory in desk.list() + desk.list(state="erased")]
    runs = [desk.runs(run.id) for run in desk.runs()]
    return _RANDOM.sub("_", to_json([memories, runs, desk.log(), desk.holds(), desk.requests()]))


def surviving_keys(keys):
    """The keys that have not been destroyed, by their slots."""
    data = _slots(keys)
    return {
        number: key for number in range(len(data) // 32) if (key := data[number * 32 :][:32]) != TOMBSTONE
    }


def readable_with_any_key(database, keys):
    """Whatever a copy of the data gives up to someone who tries every surviving key on every record."""
    slots = surviving_keys(keys)
    records = _execute(database, "SELECT id, slot, owner_slot, wrap, body FROM sealed WHERE body IS NOT NULL")
    owners = [slots[number] for number in {record[2] for record in records} if number in slots]
    every_pair = [_wrapping_key(own, owner) for own in slots.values() for owner in owners]
    opened = []
    for record_id, slot, owner_slot, wrap, body in records:
        intact = slot in slots and owner_slot in slots
        for key in (
            [_wrapping_key(slots[slot], slots[owner_slot])] if intact else [*every_pair, *slots.values()]
        ):
            with suppress(InvalidUnwrap):
                cipher = AESGCM(aes_key_unwrap(key, wrap))
                opened.append(cipher.decrypt(body[1:13], body[13:], body[:1] + record_id.encode()))
    return b"\n".join(opened).decode(errors="replace")


APPROVE_ALL = """
[[rule]]
name = "everything"
action = "approve"
also = ["edits", "retractions"]
despite = "any"
sample = 0
"""


def ticket(desk, label, *messages, subject=BOB):
    """Record a conversation, and return the ids of its steps."""
    with desk.run(label, subject=subject) as run:
        return [run.message(text).id for text in messages]


def said_in(desk, label):
    return [step.text for step in desk.runs(label).steps]
