"""Checking a receipt with nothing but a public key. docs/reference/formats.md numbers the checks."""

import hmac
import json
import secrets
from hashlib import sha256
from typing import Any

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import VerificationError
from memdesk_store.storage.log import merkle
from memdesk_store.storage.log.checkpoint import PublicKey, from_base64

FORMAT = 1
MAX_BYTES = 64 * 2**20


class NoVerdictError(VerificationError):
    """The check could not say all that was asked, and nothing shows that the receipt was changed."""


def verify_receipt(
    receipt: str | bytes, key: str, *, subject: str | None = None, code: str | None = None
) -> dict[str, Any]:
    """Return the receipt's fields if the holder of `key` signed exactly these, and raise otherwise."""
    public = PublicKey.parse(key)
    document = _parse(receipt)
    try:
        _check(document, public)
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise VerificationError(f"The receipt is malformed: {error!r}") from None

    # 6. The customer's code ties it to the subject.
    if subject is not None or code is not None:
        if subject is None or code is None:
            raise NoVerdictError(
                "The receipt is genuine. Checking whom it is about takes both the subject's id and the code."
            )
        target = document["target"]
        committed = (target.get("commitment"), *target.get("alias_commitments", "").split())
        if commitment(code, subject) not in committed:
            raise NoVerdictError("The receipt is genuine, but it is not about this subject with this code.")
    return document


def _check(document: dict[str, Any], public: PublicKey) -> None:
    body = {name: value for name, value in document.items() if name != "proof"}
    proof = document["proof"]

    # 1. The format is known, and the proof has its three fields and no other.
    if body["format"] != FORMAT:
        raise VerificationError(
            f"Expected a receipt of format {FORMAT}, but found format {body['format']!r}."
        )
    if sorted(proof) != ["checkpoint", "event", "inclusion"] or not isinstance(proof["inclusion"], list):
        raise VerificationError(
            "Expected a proof with a checkpoint, an event and an inclusion list, and nothing else."
        )

    # 2. The checkpoint is signed by the key, and by nobody else.
    checkpoint = public.open(proof["checkpoint"])
    if proof["checkpoint"].count("\n") != 5:
        raise VerificationError("Expected one signature on the checkpoint, but found more lines.")

    # 3. The event is in the log that the checkpoint describes.
    event, path = json.loads(proof["event"]), [from_base64(node) for node in proof["inclusion"]]
    leaf = merkle.leaf_hash(proof["event"].encode())
    merkle.verify_inclusion(event["seq"], checkpoint.size, leaf, path, checkpoint.root)

    # 4. The event closes an erasure.
    if event["action"] != "erasure.completed":
        raise VerificationError(f"Expected an erasure.completed event, but found {event['action']!r}.")

    # 5. The event commits to this very body.
    if event["detail"]["receipt"] != digest(body):
        raise VerificationError(
            f"The receipt was changed after it was signed: expected the digest {event['detail']['receipt']}, "
            f"but found {digest(body)}."
        )


def digest(body: dict[str, Any]) -> str:
    return sha256(canonical(body)).hexdigest()


def new_code() -> str:
    return secrets.token_bytes(16).hex("-", 2)


def commitment(code: str, subject: str) -> str:
    salt = "".join(filter(str.isalnum, code.lower()))
    return hmac.digest(salt.encode(), subject.encode("utf-8", "surrogatepass"), "sha256").hex()


def _parse(receipt: str | bytes) -> dict[str, Any]:
    def refuse_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # Otherwise a reader could see one value while the digest covers another.
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a field is given twice")
        return dict(pairs)

    if len(receipt) > MAX_BYTES:
        raise VerificationError(f"The file is larger than {MAX_BYTES // 2**20} MiB, so it is not a receipt.")
    start = receipt[:20] if isinstance(receipt, str) else receipt[:20].decode(errors="ignore")
    if start.lstrip("\ufeff \r\n").startswith(("<", "%PDF")):
        raise NoVerdictError(
            "This is a page to read, such as a receipt's printable form, which carries no signature. "
            "Check the JSON file that came with it."
        )
    try:
        document = json.loads(
            receipt.removeprefix("\ufeff") if isinstance(receipt, str) else receipt,
            object_pairs_hook=refuse_repeats,
        )
    except (ValueError, RecursionError) as error:
        raise VerificationError(f"The receipt is not valid JSON: {error}") from None
    if not isinstance(document, dict) or "proof" not in document:
        raise VerificationError("This JSON is not a receipt: it has no proof.")
    return document
