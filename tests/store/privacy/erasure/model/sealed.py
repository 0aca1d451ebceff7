"""The store as someone sees it who has copies of its database and today's keys."""

import json
import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.keywrap import aes_key_unwrap

from memdesk_store.storage.keys.sealing import _wrapping_key
from tests.store.privacy.erasure import indexed
from tests.support import sql, surviving_keys


class Opened(NamedTuple):
    record: str
    keys: set  # both are needed to open it
    text: str


class Copies:
    """Every ciphertext that the database has been seen to hold. Each is decrypted once, while it can be.

    Later, a ciphertext counts as readable if both its keys survive in any slot. That finds what trying every
    key on it would find, at a small part of the cost.
    """

    def __init__(self, home):
        self._home, self._opened, self._keys = home, {}, set()
        self._indexes = []

    def look(self):
        """Take another copy. Returns the content of each record that it gives up, by id."""
        keys, found = surviving_keys(self._home / "keys"), {}
        self._keys = set(keys.values())
        rows = sql(self._home, "SELECT id, slot, owner_slot, wrap, body FROM sealed WHERE body IS NOT NULL")
        for record, slot, owner_slot, wrap, body in rows:
            if slot in keys and owner_slot in keys:
                if wrap not in self._opened:
                    cipher = AESGCM(aes_key_unwrap(_wrapping_key(keys[slot], keys[owner_slot]), wrap))
                    text = cipher.decrypt(body[1:13], body[13:], body[:1] + record.encode()).decode()
                    self._opened[wrap] = Opened(record, {keys[slot], keys[owner_slot]}, text)
                found[record] = json.loads(self._opened[wrap].text)
        return found

    def readable(self):
        """What all the copies give up to the keys that the last look found."""
        return [opened for opened in self._opened.values() if opened.keys <= self._keys]

    def copy_indexes(self):
        if (folder := self._home / "data" / "indexes").exists():
            self._indexes.append(shutil.copytree(folder, Path(mkdtemp(dir=self._home.parent), "indexes")))

    def in_indexes(self):
        """What today's keys get out of the index of mentions, and out of all the copies of it."""
        return indexed.opened(self._home / "data" / "indexes", *self._indexes)

    def files(self):
        """The bytes of the store's files, as they are."""
        return b"".join(path.read_bytes() for path in self._home.rglob("*") if path.is_file())
