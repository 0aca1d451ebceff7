"""Sealing content, so that destroying either of two keys erases it."""

import hmac
import json
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from memdesk_store.core.canonical import canonical, timestamp
from memdesk_store.core.errors import RefusedError, StorageError
from memdesk_store.storage.keys.interface import KeyStore

Plaintext = dict[str, Any]
"""A JSON object. `storage.records` has a model for each kind."""

FORMAT = b"\x01"
_NONCE_BYTES = 12
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=timestamp)


class Envelope(NamedTuple):
    """Sealed content as it is stored, with the slots of the record's own key and of its owner's."""

    slot: int
    owner_slot: int
    wrap: bytes  # the data key, wrapped under both slots
    body: bytes  # format byte, nonce, AES-GCM ciphertext

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> "Envelope":
        """An envelope from its JSON form, as the key store's journals hold it."""
        wrap, body = bytes.fromhex(stored["wrap"]), bytes.fromhex(stored["body"])
        return cls(stored["slot"], stored["owner_slot"], wrap, body)


def seal(keys: KeyStore, record_id: str, content: Plaintext, owner_slot: int) -> Envelope:
    """Encrypt a record's content under a fresh key and its owner's. The caller holds the write lock.

    The envelope opens only for this `record_id`. Raises `RefusedError` if the owner's key was destroyed.
    """
    owner_key = keys.key(owner_slot)
    if owner_key is None:
        raise RefusedError("The subject of this record has been erased, so it was not saved.")
    own = keys.fresh()
    data_key, nonce = AESGCM.generate_key(256), secrets.token_bytes(_NONCE_BYTES)
    plain = _ENCODER.encode(content).encode("utf-8", "surrogatepass")
    body = FORMAT + nonce + AESGCM(data_key).encrypt(nonce, plain, FORMAT + record_id.encode())
    return Envelope(own.number, owner_slot, aes_key_wrap(_wrapping_key(own.key, owner_key), data_key), body)


def unseal(keys: KeyStore, record_id: str, envelope: Envelope) -> Plaintext | None:
    """The content, or None if one of its keys was destroyed. Raises `StorageError` if it was altered."""
    own_key, owner_key = keys.key(envelope.slot), keys.key(envelope.owner_slot)
    if own_key is None or owner_key is None:
        return None
    body, split = envelope.body, len(FORMAT) + _NONCE_BYTES
    try:
        data_key = aes_key_unwrap(_wrapping_key(own_key, owner_key), envelope.wrap)
        plain = AESGCM(data_key).decrypt(body[1:split], body[split:], body[:1] + record_id.encode())
    except (InvalidUnwrap, InvalidTag, ValueError):
        raise StorageError(
            f"Record {record_id} does not open with its key: one of them was altered. Run `memdesk verify`."
        ) from None
    content: Plaintext = json.loads(plain.decode("utf-8", "surrogatepass"))
    return content


def seal_jointly(keys: KeyStore, slots: Sequence[int], plain: bytes, binding: bytes) -> bytes | None:
    """Seal what derives from many records, so that destroying any of their keys erases it.

    None if one has been destroyed already.
    """
    cipher, nonce = _joint_cipher(keys, slots), secrets.token_bytes(_NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, plain, binding) if cipher else None


def unseal_jointly(keys: KeyStore, slots: Sequence[int], sealed: memoryview, binding: bytes) -> bytes | None:
    """Open what `seal_jointly` gave. None if a key was destroyed, or the slots, bytes or binding differ."""
    cipher = _joint_cipher(keys, slots)
    try:
        return cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], binding) if cipher else None
    except InvalidTag:
        return None


def lookup_hash(keys: KeyStore, *parts: object) -> str:
    """A keyed hash for finding a row by a name that the database must not see. Never for content."""
    return hmac.digest(keys.identity.lookup_key, canonical(parts), "sha256")[:16].hex()


def _wrapping_key(own_key: bytes, owner_key: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt=None, info=b"memdesk wrap 1").derive(own_key + owner_key)


def _joint_cipher(keys: KeyStore, slots: Sequence[int]) -> AESGCM | None:
    found = list(filter(None, keys.many(slots)))
    if len(found) < len(slots):
        return None
    secret = b"".join([keys.identity.lookup_key, *found])  # which is secret even for no slots at all
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=b"memdesk joint 1").derive(secret))
