"""Checkpoints: the log's size and root, as a C2SP signed note with an Ed25519 signature."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from memdesk_store.core.errors import InputError, VerificationError

_ED25519 = b"\x01"


def to_base64(data: bytes) -> str:
    """Standard base64 with padding, as text."""
    return b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """Decode base64 in the one spelling that `to_base64` gives, so that no character changes unnoticed."""
    data = b64decode(text, validate=True)
    if to_base64(data) != text:
        raise ValueError("not canonical base64")
    return data


def as_saved(note: str) -> str:
    """Undo what an editor or a mail does to a note: drop a BOM and CRs, and end it with one newline."""
    return note.removeprefix("\ufeff").replace("\r\n", "\n").strip() + "\n"


@dataclass(frozen=True)
class Checkpoint:
    """The log at one moment: its name (`origin`), its number of events, and its Merkle root."""

    origin: str
    size: int
    root: bytes

    def body(self) -> str:
        """The three lines that are signed."""
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"


@dataclass(frozen=True)
class PublicKey:
    """The key that checks checkpoints. As text it is `NAME+ID+KEY`, which other signed-note tools read."""

    name: str
    raw: bytes

    @property
    def id(self) -> bytes:
        """The four bytes that begin each of this key's signatures."""
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.raw).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(_ED25519 + self.raw)}"

    @classmethod
    def parse(cls, text: str) -> "PublicKey":
        """Read a key as `memdesk pubkey` prints it, or raise `InputError`."""
        text = as_saved(text)
        try:
            name, _id, encoded = text.strip().split("+", 2)
            key = cls(name, from_base64(encoded)[1:])
            if len(key.raw) == 32 and str(key) == text.strip():
                return key
        except ValueError:
            pass
        raise InputError("That is not a public key. `memdesk pubkey` prints one, as NAME+ID+KEY.")

    def open(self, note: str) -> Checkpoint:
        """The checkpoint in `note`, if this key signed it. Other keys' signatures are passed over."""
        body, _, signatures = note.partition("\n\n")
        prefix = f"— {self.name} "
        ours = [line.removeprefix(prefix) for line in signatures.split("\n")[:-1] if line.startswith(prefix)]
        try:
            origin, size, root = body.split("\n")
            checkpoint = Checkpoint(origin, int(size), from_base64(root))
            if not note.endswith("\n"):
                raise ValueError("text after the last signature")
            signature = next((s for s in map(from_base64, ours) if s[:4] == self.id), b"")
            self.check("checkpoint", f"{body}\n".encode(), signature)
        except ValueError:
            raise VerificationError("The checkpoint is not a well-formed signed note.") from None
        return checkpoint

    def check(self, what: str, message: bytes, signature: bytes) -> None:
        """Raise unless `signature`, a key's id and then its signature, is this key's over `message`."""
        if signature[:4] != self.id:
            raise VerificationError(f"The {what} has no signature by the key {self.name}.")
        try:
            Ed25519PublicKey.from_public_bytes(self.raw).verify(signature[4:], message)
        except InvalidSignature:
            raise VerificationError(f"The {what}'s signature does not match its contents.") from None


class Signer:
    """Signs checkpoints and reports with a store's private key. `public` checks them."""

    def __init__(self, name: str, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PublicKey(name, self._key.public_key().public_bytes_raw())

    def sign(self, checkpoint: Checkpoint) -> str:
        """The checkpoint as a signed note."""
        body = checkpoint.body()
        return f"{body}\n— {self.public.name} {self.signature(body.encode())}\n"

    def signature(self, message: bytes) -> str:
        """The key's id and its signature, in base64. Only a checkpoint's message may end with a newline."""
        return to_base64(self.public.id + self._key.sign(message))


_MARK = "/moving-"


def fence_at(signer: Signer, note: str, destination: str) -> str:
    """The checkpoint in `note`, signed again under an origin that says the store is moving to `destination`.

    Kept as the key store's newest checkpoint, this fence matches no log, so the old data takes no more
    writes.
    """
    origin = f"{signer.public.name}{_MARK}{sha256(destination.encode()).hexdigest()[:16]}"
    return signer.sign(replace(signer.public.open(note), origin=origin))


def is_fence(note: str | None) -> bool:
    """Whether a checkpoint was made by `fence_at`. Its signature is not checked."""
    return _MARK in (note or "").partition("\n")[0]
