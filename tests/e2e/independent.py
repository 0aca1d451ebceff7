"""A verifier of our signed files, written from docs/reference/formats.md. It imports nothing of ours."""

import base64
import hmac
import json
import re
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


class InvalidError(Exception):
    pass


def require(condition, what):
    if not condition:
        raise InvalidError(what)


def decode(text):
    data = base64.b64decode(text)
    require(base64.b64encode(data).decode() == text, "base64")
    return data


def canonical(value):
    """Spelled out, so that the page's description is tested and not Python's encoder against itself."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{canonical(key)}:{canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, str):
        return '"' + "".join(map(escape, value)) + '"'
    return "null" if value is None else str(value).lower()


def escape(character):
    if short := dict(zip('"\\\b\t\n\f\r', '"\\btnfr', strict=True)).get(character):
        return f"\\{short}"
    if " " <= character <= "~":
        return character
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)


def open_checkpoint(note, key):
    """Returns the size and the root."""
    name, key_id, encoded = key.strip().split("+", 2)
    require(sha256(f"{name}\n".encode() + decode(encoded)).hexdigest()[:8] == key_id, "key id")
    origin, size, root, blank, *signatures, end = note.split("\n")
    require(blank == end == "", "layout")
    named = [decode(line.split(" ")[2]) for line in signatures if line.startswith(f"— {name} ")]
    ours = [signature[4:] for signature in named if signature[:4].hex() == key_id]
    require(ours, "signer")
    try:
        public = Ed25519PublicKey.from_public_bytes(decode(encoded)[1:])
        public.verify(ours[0], f"{origin}\n{size}\n{root}\n".encode())
    except InvalidSignature:
        raise InvalidError("signature") from None
    return int(size), decode(root)


def leaf(event):
    return sha256(b"\x00" + event.encode()).digest()


def node(left, right):
    return sha256(b"\x01" + left + right).digest()


def split(size):
    return 1 << (size - 1).bit_length() - 1


def root_over(hashes):
    if len(hashes) == 1:
        return hashes[0]
    k = split(len(hashes))
    return node(root_over(hashes[:k]), root_over(hashes[k:]))


def climb(hashed, index, size, proof):
    require(0 <= index < size and bool(proof) == (size > 1), "check 3")
    if size == 1:
        return hashed
    k = split(size)
    if index < k:
        return node(climb(hashed, index, k, proof[:-1]), proof[-1])
    return node(proof[-1], climb(hashed, index - k, size - k, proof[:-1]))


def without_repeats(pairs):
    require(len(dict(pairs)) == len(pairs), "repeated key")
    return dict(pairs)


def verify_receipt(text, key, subject=None, code=None):
    body = json.loads(text, object_pairs_hook=without_repeats)
    proof = body.pop("proof")
    require(body["format"] == 1 and proof.keys() == {"checkpoint", "event", "inclusion"}, "check 1")
    size, root = open_checkpoint(proof["checkpoint"], key)
    require(proof["checkpoint"].count("\n") == 5, "check 2")
    event = json.loads(proof["event"])
    path = [decode(hashed) for hashed in proof["inclusion"]]
    require(climb(leaf(proof["event"]), event["seq"], size, path) == root, "check 3")
    require(event["action"] == "erasure.completed", "check 4")
    require(event["detail"]["receipt"] == sha256(canonical(body).encode()).hexdigest(), "check 5")
    if subject is not None:
        salt = code.replace("-", "").lower().encode()
        committed = [body["target"]["commitment"], *body["target"].get("alias_commitments", "").split()]
        require(hmac.digest(salt, subject.encode(), "sha256").hex() in committed, "check 6")
    return body["status"]


def verify_log(lines, key, kept=None):
    """Returns the number of events."""
    *entries, last = (json.loads(line) for line in lines if line.strip())
    require(
        last.keys() == {"checkpoint"} and all(list(e) in (["leaf"], ["hash"]) for e in entries), "check 1"
    )
    hashes = [leaf(entry["leaf"]) if "leaf" in entry else decode(entry["hash"]) for entry in entries]
    require({len(hashed) for hashed in hashes} == {32}, "check 1")
    require(open_checkpoint(last["checkpoint"], key) == (len(hashes), root_over(hashes)), "check 3")
    if kept:
        size, root = open_checkpoint(kept, key)
        require(size <= len(hashes) and root_over(hashes[:size]) == root, "check 4")
    return len(hashes)


def roots(old_size, size, old_root, proof, is_whole=True):
    """The old root and the new one that a consistency proof leads to."""
    if old_size == size:
        require(len(proof) == (0 if is_whole else 1), "check 4")
        return (old_root, old_root) if is_whole else (proof[0], proof[0])
    require(proof and old_size < size, "check 4")
    k = split(size)
    if old_size <= k:
        old, new = roots(old_size, k, old_root, proof[:-1], is_whole)
        return old, node(new, proof[-1])
    old, new = roots(old_size - k, size - k, old_root, proof[:-1], False)
    return node(proof[-1], old), node(proof[-1], new)


def verify_report(text, key):
    """Returns the facts."""
    page, _, last = text.strip().rpartition("\n")
    line = re.fullmatch(r"<!-- memdesk-report-signature (\S+) -->", last)
    require(line, "check 1")
    _, key_id, encoded = key.strip().split("+", 2)
    signature, message = decode(line[1]), "memdesk-report\0" + sha256(f"{page}\n".encode()).hexdigest()
    require(signature[:4].hex() == key_id, "check 2")
    try:
        Ed25519PublicKey.from_public_bytes(decode(encoded)[1:]).verify(signature[4:], message.encode())
    except InvalidSignature:
        raise InvalidError("check 2") from None
    [facts] = map(json.loads, re.findall(r'<script type="application/json" id="facts">(.*)</script>', page))
    require(facts["format"] == 1, "check 3")
    size, root = open_checkpoint(facts["log"]["end"], key)
    if facts["log"]["start"]:
        old_size, old_root = open_checkpoint(facts["log"]["start"], key)
        proof = [decode(hashed) for hashed in facts["log"]["consistency"]]
        require(roots(old_size, size, old_root, proof) == (old_root, root), "check 4")
    return facts
