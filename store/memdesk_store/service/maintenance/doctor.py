"""Proving on this machine that the store saves, finds and erases, and that its keys are sound."""

import json
import secrets
import stat
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlmodel import col

from memdesk_store.advice import client, extraction, questions
from memdesk_store.core.display import counted
from memdesk_store.core.errors import InputError, MemdeskError, StorageError
from memdesk_store.core.views import Target
from memdesk_store.memory import runs
from memdesk_store.memory.propose import NewMemory, propose
from memdesk_store.privacy.erasure import job, verifier
from memdesk_store.recall.search import search
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.tables import OwnerRow, SealedRow
from memdesk_store.storage.host.address import Address
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import BEHIND, DEFAULT_TENANT, SYSTEM, Caller, Store

TENANT = "doctor"
"""The tenant of the canary, a test memory. It has its own, so that it is in nobody's inbox or receipts."""


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    name: str
    ok: bool
    detail: str


def examine(caller: Caller) -> list[Finding]:
    """Check the permissions and keys, then write, find and erase a test memory. Returns every result."""
    caller.require()
    store, canary = caller.store, _Canary(replace(caller, tenant=TENANT))
    findings = [_try("permissions", lambda: _permissions(store.home)), _try("keys", lambda: _keys(store))]
    if store.home.data_address:
        findings.append(_try("durability", lambda: _durability(store.home)))
    findings.append(_try("write", canary.write))
    if findings[-1].ok:
        findings += [_try("find", canary.find), _try("erase", canary.erase), _try("gone", canary.gone)]
    return findings + ([_try("model", _model)] if client.is_set() else [])


def _try(name: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(name, True, check())
    except (MemdeskError, OSError) as error:
        return Finding(name, False, str(error))


def _permissions(home: Home) -> str:
    if sys.platform == "win32":
        return "Not checked on Windows. Keep the store inside your user profile."
    for path in (*filter(Path.exists, (home.data, home.keys)), *_files(home)):
        if stat.S_IMODE(path.stat().st_mode) & 0o077:
            raise StorageError(
                f"Others have access to {path}. Run `chmod -R go-rwx` on the data and the keys."
            )
    if home.data_address:
        return "Only the owner has access to the store's folders. The databases' privileges are not checked."
    return "Only the owner has access to the data and the keys."


def _durability(home: Home) -> str:
    from memdesk_store.storage.host import postgres  # it needs the driver

    for address in filter(None, (home.data_address, home.keys_address)):
        if postgres.ask(address, "SHOW fsync") != ("on",):
            raise StorageError(f"{address} runs with fsync off, so a power cut can lose what was saved.")
    return "PostgreSQL syncs each commit."


def _keys(store: Store) -> str:
    keys = store.keys
    if store.is_behind():
        raise StorageError(store.warning or BEHIND)
    with store.reading(DEFAULT_TENANT) as tx:  # a missing key raises; unused slots may be torn, harmlessly
        for record in tx.stream(SealedRow, col(SealedRow.erased).is_(False)):
            tx.has_keys(record)
        for owner in tx.stream(OwnerRow):
            keys.key(owner.slot)
    with store.locked():
        destroyed = {slot for entry in keys.erasures() for slot in entry.slots}
        for entry in keys.erasures():
            if any(keys.key(slot) for slot in entry.slots):
                raise StorageError(f"Erasure {entry.id} has keys that exist again. An old copy was put back.")
    copied = f"Last copied on {max(keys.backups()):%Y-%m-%d}." if keys.backups() else "They have no backup."
    wrapped = f" The master key is {master}." if (master := keys.master_key()) else ""
    return f"{counted(keys.size(), 'slot')}, {len(destroyed):,} destroyed, none missing. {copied}{wrapped}"


def _model() -> str:
    """It is sent made-up notes and a made-up conversation, and nothing from the store."""
    model = client.configured()
    asked = questions.CONTRADICTS.about("Is 31 years old.", "Is 74 years old.")
    is_found, answer = model.consult(asked, lambda answer: (questions.CONTRADICTS.is_yes(answer), answer))
    if not is_found:
        raise InputError(
            f"{model.label} answers, but missed a plain contradiction. Do not rely on its checks."
        )
    if not extraction.can_extract(model):
        raise InputError(f"{model.label} answers, but extracted no memory from a plain statement.")
    odds = "with" if answer.odds else "without"
    return (
        f"{model.label} found a planted contradiction and extracted a fact. "
        f"It answers {odds} the odds of Yes against No."
    )


def _files(home: Home) -> list[Path]:
    return [path for folder in (home.data, home.keys) for path in folder.rglob("*") if path.is_file()]


class _Canary:
    """A test memory made of one random word. Each method is a check, and raises if it fails."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._word = f"canary{secrets.token_hex(12)}"

    def write(self) -> str:
        agent = self._caller.as_agent(TENANT)
        run = runs.start(agent, runs.NewRun(subject=self._word))
        propose(agent, run, NewMemory(self._word))
        runs.end(agent, run)
        return "A canary was saved."

    def find(self) -> str:
        if not self._found_by_a_new_process():
            raise StorageError("A new process did not find the canary.")
        return "A new process found it."

    def erase(self) -> str:
        receipt = job.erase(self._caller, Target("subject", self._word))
        verifier.verify_receipt(receipt.to_json(), str(self._caller.store.signer.public))
        if receipt.status != "complete":
            raise StorageError(f"The canary's receipt {receipt.id} is {receipt.status}.")
        return f"{counted(receipt.keys_destroyed, 'key')} destroyed, and the receipt verifies."

    def gone(self) -> str:
        if self._found_by_a_new_process():
            raise StorageError("A new process still finds the canary.")
        return "A new process no longer finds it, and its words are in none of the store's files."

    def _found_by_a_new_process(self) -> bool:
        home = self._caller.store.home
        urls = [address and address.url for address in (home.data_address, home.keys_address)]
        # On stdin: arguments are public.
        task = json.dumps([self._word, str(home.data), str(home.keys), *urls])
        command = [sys.executable, "-P", "-m", __name__]
        result = subprocess.run(command, input=task, capture_output=True, text=True, check=False)
        if result.returncode:
            raise StorageError(f"A new process failed: {result.stderr.strip().splitlines()[-1:]}")
        return result.stdout.strip() == "found"


def _look_for(word: str, home: Home) -> bool:
    """Return whether the word is found by a search, or in the store's files.

    It must run in a process of its own: closing a database file drops the locks that SQLite holds on it in
    the same process.
    """
    with closing(open_store(home)) as store:
        found = bool(search(Caller(store, SYSTEM, TENANT), word))
    return found or any(_contains(path, word.encode()) for path in _files(home))


def _contains(path: Path, word: bytes) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        tail = b""
        while piece := file.read(2**20):
            if word in tail + piece:
                return True
            tail = piece[-len(word) :]
    return False


if __name__ == "__main__":
    word, data, keys, *urls = json.load(sys.stdin)
    addresses = (url and Address.parse(url, "The address") for url in urls)
    print("found" if _look_for(word, Home(Path(data), Path(keys), *addresses)) else "absent")
