"""What many tests share."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
ALICE, BOB = "alice@example.com", "bob@example.com"
HOSTILE = "[/b] <b>bold</b> {{7*7}} \x1b[31m \u202e \x00 \ud800 =SUM(A1)"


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
    with closing(sqlite3.connect(home / "data" / "memdesk.db")) as database, database:
        return [database.execute(statement).fetchall() for statement in statements][-1]


def write_jsonl(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def python(code, *arguments):
    """Start another process on the same store."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, cwd=ROOT)
