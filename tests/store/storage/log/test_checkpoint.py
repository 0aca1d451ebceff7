from base64 import b64decode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from memdesk import InputError, VerificationError
from memdesk_store.storage.log.checkpoint import Checkpoint, PublicKey, Signer

SIGNER = Signer("example.com/log", bytes(range(32)))
CHECKPOINT = Checkpoint("example.com/log", 7, bytes(32))


def test_a_checkpoint_is_a_c2sp_signed_note(desk):
    name, key_id, key = desk.pubkey().split("+", 2)
    origin, size, root, blank, signature_line, end = desk.checkpoint().split("\n")
    dash, signer, signature = signature_line.split(" ")

    assert (origin, size, len(b64decode(root)), blank, dash, signer, end) == (
        name,
        "1",
        32,
        "",
        "—",
        name,
        "",
    )
    assert (
        sha256(name.encode() + b"\n" + b64decode(key)).hexdigest()[:8]
        == key_id
        == b64decode(signature)[:4].hex()
    )
    public = Ed25519PublicKey.from_public_bytes(b64decode(key)[1:])
    public.verify(b64decode(signature)[4:], f"{origin}\n{size}\n{root}\n".encode())


def test_no_character_of_a_note_can_change():
    note = SIGNER.sign(CHECKPOINT)
    assert SIGNER.public.open(note) == CHECKPOINT
    for position, character in enumerate(note):
        with pytest.raises(VerificationError):
            SIGNER.public.open(note[:position] + ("B" if character == "A" else "A") + note[position + 1 :])


def test_a_witness_may_add_its_signature():
    witnessed = Signer("witness.example", bytes(32)).sign(CHECKPOINT)
    assert SIGNER.public.open(witnessed + SIGNER.sign(CHECKPOINT).partition("\n\n")[2]) == CHECKPOINT
    with pytest.raises(VerificationError, match="no signature by"):
        SIGNER.public.open(witnessed)


def test_a_key_survives_being_saved_on_windows():
    assert PublicKey.parse(f"\ufeff{SIGNER.public}\r\n") == SIGNER.public
    with pytest.raises(InputError, match="not a public key"):
        PublicKey.parse(str(SIGNER.public).replace("example", "other"))
