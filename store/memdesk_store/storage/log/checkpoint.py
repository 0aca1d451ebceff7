"""Checkpoints: the log's size and root, as a C2SP signed note with an Ed25519 signature."""

from base64 import b64decode, b64encode
from dataclasses import dataclass, replace
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from memdesk_store.core.errors import InputError, VerificationError

_ED25519 = b"\x01"


def to_base64(data: bytes) -> str:
    return b64encode(data).decode()


def from_base64(text: str) -> bytes:
    """Accept only the one spelling, so that no character can change unnoticed."""
    data = b64decode(text, validate=True)
    if to_base64(data) != text:
        raise ValueError("not canonical base64")
    return data


def as_saved(note: str) -> str:
    """A note after a trip through an editor or a mail: without a BOM or CRs, and with its last newline."""
    return note.removeprefix("\ufeff").replace("\r\n", "\n").strip() + "\n"


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    def body(self) -> str:
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"


@dataclass(frozen=True)
class PublicKey:
    """Written as `NAME+KEY ID+KEY`, the form that other signed-note tools read."""

    name: str
    raw: bytes

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.raw).digest()[:4]

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{to_base64(_ED25519 + self.raw)}"

    @classmethod
    def parse(cls, text: str) -> "PublicKey":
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
            signature = next((s[4:] for s in map(from_base64, ours) if s[:4] == self.id), None)
            if signature is None:
                raise VerificationError(f"The checkpoint has no signature by the key {self.name}.")
            Ed25519PublicKey.from_public_bytes(self.raw).verify(signature, f"{body}\n".encode())
        except ValueError:
            raise VerificationError("The checkpoint is not a well-formed signed note.") from None
        except InvalidSignature:
            raise VerificationError("The checkpoint's signature does not match its contents.") from None
        return checkpoint


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = PublicKey(name, self._key.public_key().public_bytes_raw())

    def sign(self, checkpoint: Checkpoint) -> str:
        body = checkpoint.body()
        signature = to_base64(self.public.id + self._key.sign(body.encode()))
        return f"{body}\n— {self.public.name} {signature}\n"


_MARK = "/moving-"


def fence_at(signer: Signer, note: str, destination: str) -> str:
    origin = f"{signer.public.name}{_MARK}{sha256(destination.encode()).hexdigest()[:16]}"
    return signer.sign(replace(signer.public.open(note), origin=origin))


def is_fence(note: str | None) -> bool:
    return _MARK in (note or "").partition("\n")[0]
