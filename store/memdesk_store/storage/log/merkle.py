"""The Merkle tree of RFC 9162, section 2.1."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from memdesk_store.core.errors import VerificationError

HASH_BYTES = 32

NodeAt = Callable[[int, int], bytes]
"""Given a leaf's index and a height, the hash of the full subtree of that height which ends at the leaf."""


def leaf_hash(leaf: bytes) -> bytes:
    """The hash of a leaf's bytes."""
    return sha256(b"\x00" + leaf).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    """The hash of an inner node, from those of its two children."""
    return sha256(b"\x01" + left + right).digest()


@dataclass
class Frontier:
    """The roots of the tree's full subtrees, largest first: all that appending needs."""

    size: int = 0
    peaks: list[bytes] = field(default_factory=list)

    @classmethod
    def over(cls, start: int, end: int, node_at: NodeAt) -> "Frontier":
        """The frontier of a tree of only the leaves from `start` up to, but not including, `end`."""
        size, peaks = end - start, []
        for height in reversed(range(size.bit_length())):
            if size >> height & 1:
                start += 1 << height
                peaks.append(node_at(start - 1, height))
        return cls(size, peaks)

    def append(self, leaf: bytes) -> list[bytes]:
        """Add a leaf by its hash. Returns the hash of each full subtree that it completes, by height."""
        completed = [leaf]
        while self.size >> len(completed) - 1 & 1:
            completed.append(node_hash(self.peaks.pop(), completed[-1]))
        self.peaks.append(completed[-1])
        self.size += 1
        return completed

    def root(self) -> bytes:
        """The hash of the whole tree."""
        if not self.peaks:
            return sha256().digest()
        root = self.peaks[-1]
        for peak in reversed(self.peaks[:-1]):
            root = node_hash(peak, root)
        return root

    def copy(self) -> "Frontier":
        """A frontier that can be appended to without changing this one."""
        return Frontier(self.size, self.peaks.copy())


def inclusion_proof(index: int, size: int, node_at: NodeAt) -> list[bytes]:
    """The hashes that lead from the leaf at `index` to the root of the first `size` leaves, lowest first."""
    proof, start, end = [], 0, size
    while end - start > 1:
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if index < middle:
            proof.append(Frontier.over(middle, end, node_at).root())
            end = middle
        else:
            proof.append(Frontier.over(start, middle, node_at).root())
            start = middle
    return proof[::-1]


def consistency_proof(old_size: int, size: int, node_at: NodeAt) -> list[bytes]:
    """The hashes that show that the tree of `size` leaves begins with the tree of `old_size` leaves."""
    proof, start, end = [], 0, size
    while end > old_size:
        middle = start + (1 << (end - start - 1).bit_length() - 1)
        if old_size <= middle:
            proof.append(Frontier.over(middle, end, node_at).root())
            end = middle
        else:
            proof.append(Frontier.over(start, middle, node_at).root())
            start = middle
    if start:
        proof.append(Frontier.over(start, end, node_at).root())
    return proof[::-1]


def verify_inclusion(index: int, size: int, leaf: bytes, proof: Sequence[bytes], root: bytes) -> None:
    """Raise unless `leaf`, a leaf hash, is at `index` in the tree with this size and root."""
    if not 0 <= index < size:
        raise VerificationError(f"Event {index} cannot be in a log of {size} events.")
    if len(leaf) != HASH_BYTES:
        raise VerificationError(f"A leaf hash has {HASH_BYTES} bytes, not {len(leaf)}.")
    for sibling, on_left in _climb(index, size - 1, proof):
        leaf = node_hash(sibling, leaf) if on_left else node_hash(leaf, sibling)
    _expect(root, leaf)


def verify_consistency(
    old_size: int, size: int, old_root: bytes, root: bytes, proof: Sequence[bytes]
) -> None:
    """Raise unless the tree of `size` leaves begins with the tree of `old_size` leaves."""
    if not 0 < old_size <= size:
        raise VerificationError(f"A log of {size} events cannot extend one of {old_size}.")
    if old_size == size:
        if proof:
            raise VerificationError("Logs of one size need no proof, but one was given.")
        _expect(root, old_root)
        return
    if not proof:
        raise VerificationError("The proof is empty.")
    first, *rest = [old_root, *proof] if old_size.bit_count() == 1 else proof
    index, last = old_size - 1, size - 1
    while index & 1:
        index, last = index >> 1, last >> 1
    old = new = first
    for sibling, on_left in _climb(index, last, rest):
        if on_left:
            old = node_hash(sibling, old)
        new = node_hash(sibling, new) if on_left else node_hash(new, sibling)
    _expect(old_root, old)
    _expect(root, new)


def _climb(index: int, last: int, proof: Sequence[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each hash on the way from a node to the root, and whether it joins from the left."""
    for sibling in proof:
        if last == 0:
            raise VerificationError("The proof is too long.")
        on_left = index & 1 == 1 or index == last
        yield sibling, on_left
        while on_left and index and not index & 1:
            index, last = index >> 1, last >> 1
        index, last = index >> 1, last >> 1
    if last:
        raise VerificationError("The proof is too short.")


def _expect(expected: bytes, found: bytes) -> None:
    if expected != found:
        raise VerificationError(f"Expected the root {expected.hex()}, but the proof leads to {found.hex()}.")
