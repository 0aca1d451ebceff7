"""A wrong write is caught by mypy, and at run time before it reaches the database."""

import subprocess
import sys

import pytest

from memdesk_store.core.views import Actor
from memdesk_store.memory import versions
from memdesk_store.storage.db.tables import ActorRow, HoldRow, MemoryRow
from memdesk_store.storage.records import NameContent
from tests.support import ROOT, remember

pytestmark = pytest.mark.sqlite

MISTAKES = {
    "versions.update_memory(tx, memory, snozed_until=tx.now)": "no column 'snozed_until'",
    "tx.update(memory, layer='task')": "no column 'layer' that can be updated",
    "tx.update(tx.get(ActorRow, tx.enrol(tx.acting)), kind='agent')": "ActorRow is never updated",
    "tx.insert(HoldRow, id='h1', target='m1', until=None, relased=True)": "no column 'relased'",
    "tx.insert(HoldRow, id='h1', until=None)": "needs the column 'target'",
    "tx.log('memory.pinned', memroy=memory.id)": "no column 'memroy'",
}
ONLY_FOR_MYPY = [
    "versions.update_memory(tx, memory, live='1')",
    "versions.update_memory(tx, next(tx.stream(MemoryRow)), pinned=True)",
]


@pytest.mark.parametrize(("mistake", "complaint"), MISTAKES.items())
def test_a_wrong_column_writes_nothing(desk, store, mistake, complaint):
    memory_id = remember(desk, "Likes tea").id
    with store.writing("default", Actor("person", "reviewer")) as tx:
        names = {"tx": tx, "memory": tx.get(MemoryRow, memory_id), "versions": versions}
        driver = tx.connection.connection.driver_connection
        written = driver.total_changes
        with pytest.raises(TypeError, match=complaint):
            exec(mistake, names | {"HoldRow": HoldRow, "ActorRow": ActorRow})
        assert (driver.total_changes, tx.unlogged) == (written, {})
    assert desk.verify().events == len(desk.log())


def test_a_record_of_another_kind_is_not_sealed(store):
    with (
        pytest.raises(TypeError, match="must be a HoldReason"),
        store.writing("default", Actor("person", "x")) as tx,
    ):
        tx.seal("h1", NameContent("Ada"), tx.project_owner())


@pytest.mark.slow
def test_mypy_names_each_mistake(tmp_path):
    head = [
        "from memdesk_store.memory import versions",
        "from memdesk_store.storage.db.tables import ActorRow, HoldRow, MemoryRow",
        "from memdesk_store.storage.transaction import WriteTransaction",
        "def write(tx: WriteTransaction, memory: MemoryRow) -> None:",
        "    versions.update_memory(tx, memory, snoozed_until=tx.now)",
    ]
    wrong = [f"    {mistake}" for mistake in (*MISTAKES, *ONLY_FOR_MYPY)]
    (file := tmp_path / "mistakes.py").write_text("\n".join(head + wrong))
    found = subprocess.run(
        [sys.executable, "-m", "mypy", file], cwd=ROOT, capture_output=True, text=True
    ).stdout
    lines = {int(line.split(":")[1]) for line in found.splitlines() if ": error:" in line}
    assert lines == set(range(len(head) + 1, len(head) + len(wrong) + 1)), found
