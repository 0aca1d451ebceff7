"""The master keys, under which a key database holds everything that is secret."""

import hashlib
import os
import re
import secrets
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from memdesk_store.core.errors import InputError, StorageError
from memdesk_store.text.decoding import decode

VARIABLE, FILE_VARIABLE = "MEMDESK_MASTER_KEY", "MEMDESK_MASTER_KEY_FILE"

_ID_BYTES, _NONCE_BYTES = 8, 12


class MasterKeys:
    """The master keys that the environment gives: several during a rotation, the newest last.

    A file of keys is read again when a key is asked for that it did not have.
    """

    def __init__(self) -> None:
        self._file, self._text = os.environ.get(FILE_VARIABLE), os.environ.get(VARIABLE)
        if bool(self._file) == bool(self._text):
            raise InputError(
                f"Keys in a database need a master key: set either {FILE_VARIABLE} or {VARIABLE}. "
                "`openssl rand -hex 32` makes one."
            )
        self._path = Path(self._file).absolute() if self._file else None  # the process may change its folder
        self._ciphers = self._load()

    def newest(self) -> str:
        """The id of the last master key, after reading the keys again."""
        self._ciphers = self._load()
        return list(self._ciphers)[-1]

    def wrap(self, master: str, label: object, secret: bytes) -> bytes:
        """Encrypt `secret` under the master key with this id. It unwraps only with the same `label`."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return (
            bytes.fromhex(master) + nonce + self._cipher(master).encrypt(nonce, secret, str(label).encode())
        )

    def unwrap(self, label: object, wrapped: bytes) -> bytes:
        """Decrypt what `wrap` gave. Raises `StorageError` if it is damaged or its master key is missing."""
        master, nonce = wrapped[:_ID_BYTES].hex(), wrapped[_ID_BYTES : _ID_BYTES + _NONCE_BYTES]
        try:
            return self._cipher(master).decrypt(
                nonce, wrapped[_ID_BYTES + _NONCE_BYTES :], str(label).encode()
            )
        except (InvalidTag, ValueError):
            raise StorageError(
                f"Key {label} in the key database is damaged. Restore into an empty one."
            ) from None

    def _cipher(self, master: str) -> AESGCM:
        if master not in self._ciphers:
            self._ciphers = self._load()
        if cipher := self._ciphers.get(master):
            return cipher
        raise StorageError(
            f"The keys are under the master key {master}, which {self._file or VARIABLE} does not hold."
        )

    def _load(self) -> dict[str, AESGCM]:
        try:
            text = decode(self._path.read_bytes()) if self._path else self._text or ""
        except OSError as error:
            # Not the path, which may be a key that was put into the wrong variable.
            raise InputError(f"Cannot read the file that {FILE_VARIABLE} names: {error.strerror}.") from None
        words = text.replace(",", " ").split()
        if not words or not all(re.fullmatch("[0-9a-fA-F]{64}", word) for word in words):
            raise InputError(
                f"{self._file or VARIABLE} must hold master keys of 64 hexadecimal digits each, "
                "as `openssl rand -hex 32` prints them."
            )
        return {_id_of(key): AESGCM(key) for key in map(bytes.fromhex, words)}


def _id_of(key: bytes) -> str:
    return hashlib.sha256(b"memdesk master key 1\n" + key).digest()[:_ID_BYTES].hex()
