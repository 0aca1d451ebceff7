"""Kill -9 one process after another in the middle of its work, and check what the store kept."""

import random
import sqlite3
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

from memdesk import Desk, verify_receipt
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.copies import read_head
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.folder import KeyFolder
from tests.store.storage.faults.children import Child
from tests.support import remember, write_jsonl

KINDS = ("write", "shared", "import", "erase", "backup")  # "shared" is writes by several threads at once
THREADS = 4
IMPORTED = 8
FIRST = [
    ("import", "first0x"),
    ("import", "first1x"),
    ("write", "first2x"),
    ("shared", "first3x"),
    ("backup", "first"),
    ("erase", "first1x"),
]


def facts(kind, subject):
    return {f"{subject}fact{number}" for number in range(IMPORTED if kind == "import" else 1)}


class Ordeal:
    """On the store that the environment names. The seed sets the order of the work, and the delays."""

    def __init__(self, folder, seed):
        self.folder, self.random = folder, random.Random(seed)
        self.begun = {kind: set() for kind in KINDS}
        self.done = {kind: set() for kind in KINDS}
        self.totals, self.started = Counter(), 0
        self.spans = {}  # in seconds, the latest kill for each kind; adapts to how long the work takes

    def run(self, kills):
        """Kill at least so many, and carry on until each kind of work has been interrupted."""
        with Desk() as desk:  # so that there is something to erase, and a backup that holds it
            for kind, name in FIRST:
                began = time.monotonic()
                self.do(desk, kind, name)
                self.spans[kind] = 2 * (time.monotonic() - began)
                self.begun[kind].add(name)
                self.done[kind].add(name)
        while self.totals["kills"] < kills or not all(self.totals[f"kills during {kind}"] for kind in KINDS):
            for kind in self.random.sample(KINDS, len(KINDS)):
                self.kill_one(kind)
        with closing(open_store(Home.locate())) as store:
            self.check(Desk(store), store.keys)
        return self.totals

    def do(self, desk, kind, name):
        if kind in ("write", "shared"):
            remember(desk, *facts(kind, name), name)
        elif kind == "import":
            records = ({"text": text, "subject": name} for text in sorted(facts(kind, name)))
            source = self.folder / f"{name.encode().hex()}.jsonl"  # others' receipts list it, and are kept
            desk.import_(write_jsonl(source, *records), approve=True)
        elif kind == "erase":
            desk.erase(subject=name)
        else:
            desk.backup(self.folder / name / "data", keys=self.folder / name / "keys")

    def work(self, kind, names, say):
        def one(name):
            say(f"begun {name}")
            self.do(desk, kind, name)
            say(f"done {name}")

        desk = Desk()
        with ThreadPoolExecutor(THREADS if kind == "shared" else 1) as pool:
            list(pool.map(one, names))

    def kill_one(self, kind):
        if kind == "erase":
            names = sorted((self.done["write"] | self.done["import"]) - self.begun["erase"])
        else:
            names = [f"{kind}{self.started}n{number}x" for number in range(3 * THREADS)]
        if not names:
            return
        victim = Child(partial(self.work, kind, names))
        first = victim.next_line()
        time.sleep(self.random.uniform(0, self.spans[kind]))
        victim.kill()
        rest, was_killed = victim.finish()
        said = [line.split() for line in (first, *rest)]
        for what, name in said:
            getattr(self, what)[kind].add(name)
        counts = Counter(what for what, _ in said)
        self.spans[kind] *= 0.7 if counts["done"] else 1.2
        self.started += 1
        if was_killed and counts["begun"] > counts["done"]:
            self.totals.update(["kills", f"kills during {kind}"])

    def check(self, desk, keys):
        assert desk.warning is None
        desk.verify()
        erased = {name for name in self.begun["erase"] if self.has_receipt(desk, name)}
        assert self.done["erase"] <= erased, "An acknowledged erasure has no receipt."
        for name in self.begun["import"] - self.done["import"]:  # run again, it completes
            self.do(desk, "import", name)
            self.done["import"].add(name)
        kept = defaultdict(list)
        for memory in desk.list(state="active"):
            kept[memory.subject].append(memory.text)
        for kind in ("write", "shared", "import"):
            for name in self.done[kind]:
                assert sorted(kept[name]) == ([] if name in erased else sorted(facts(kind, name))), name
        assert [name for name in erased if desk.search(f"{name}fact0")] == []
        self.check_backups(keys, erased)
        self.totals.update({f"acknowledged {kind}": len(self.done[kind]) for kind in KINDS})
        self.totals["interrupted erasures that were finished"] += len(erased - self.done["erase"])

    def has_receipt(self, desk, name):
        receipts = desk.receipts(subject=name)
        assert all(verify_receipt(r.to_json(), desk.pubkey())["status"] == "complete" for r in receipts)
        return bool(receipts)

    def check_backups(self, keys, erased):
        """A copy is whole or absent, a copy of the keys is on record, and none yields what was erased."""
        copies = [folder for folder in self.folder.glob("*/keys") if folder.parent.name != "home"]
        whole = {folder.parent.name for folder in copies if KeyFolder.exists(folder)}
        assert self.done["backup"] <= whole
        assert len(whole) <= len(keys.backups())
        for name in self.begun["backup"]:
            file = self.folder / name / "data" / "memdesk.db"
            if name in whole or file.exists():
                read_head(file)
                with closing(sqlite3.connect(file)) as backup:
                    records = backup.execute(
                        "SELECT id, slot, owner_slot, wrap, body FROM sealed WHERE body IS NOT NULL"
                    ).fetchall()
                opened = str([sealing.unseal(keys, row[0], sealing.Envelope(*row[1:])) for row in records])
                assert [subject for subject in erased if subject in opened] == []
                assert ("first0x" in opened) == ("first0x" not in erased)
