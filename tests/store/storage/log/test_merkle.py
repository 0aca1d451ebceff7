import json
from base64 import b64decode

import pytest

from memdesk import VerificationError
from memdesk_store.storage.log import merkle
from tests.support import shared

LEAVES = [merkle.leaf_hash(bytes([number])) for number in range(35)]


def root_by_definition(leaves):
    if len(leaves) == 1:
        return leaves[0]
    split = max(power for power in (1, 2, 4, 8, 16, 32) if power < len(leaves))
    return merkle.node_hash(root_by_definition(leaves[:split]), root_by_definition(leaves[split:]))


@pytest.fixture
def node_at():
    frontier = merkle.Frontier()
    nodes = [frontier.append(leaf) for leaf in LEAVES]
    return lambda index, height: nodes[index][height]


def accepts(check, *arguments):
    try:
        check(*arguments)
    except VerificationError:
        return False
    return True


def vectors(name):
    cases = [json.loads(line) for line in shared(f"data/merkle-{name}.jsonl").read_text().splitlines()]
    assert len(cases) == 98
    return [(case, [b64decode(node) for node in case["proof"] or ()]) for case in cases]


def test_published_inclusion_vectors():
    for case, proof in vectors("inclusion"):
        arguments = (
            case["leafIdx"],
            case["treeSize"],
            b64decode(case["leafHash"]),
            proof,
            b64decode(case["root"]),
        )
        assert accepts(merkle.verify_inclusion, *arguments) != case["wantErr"], case["desc"]


def test_published_consistency_vectors():
    for case, proof in vectors("consistency"):
        arguments = case["size1"], case["size2"], b64decode(case["root1"]), b64decode(case["root2"]), proof
        assert accepts(merkle.verify_consistency, *arguments) != case["wantErr"], case["desc"]


def test_appending_gives_the_root_of_the_definition(node_at):
    frontier = merkle.Frontier()
    for size, leaf in enumerate(LEAVES, 1):
        frontier.append(leaf)
        assert frontier.root() == root_by_definition(LEAVES[:size])
        assert frontier == merkle.Frontier.over(0, size, node_at)


def test_each_inclusion_proof_holds_for_its_own_leaf_only(node_at):
    for size in range(1, len(LEAVES)):
        root = root_by_definition(LEAVES[:size])
        for index in range(size):
            proof = merkle.inclusion_proof(index, size, node_at)
            assert accepts(merkle.verify_inclusion, index, size, LEAVES[index], proof, root)
            assert not accepts(merkle.verify_inclusion, index, size, LEAVES[index + 1], proof, root)


def test_each_consistency_proof_holds_for_its_own_history_only(node_at):
    for size in range(1, len(LEAVES)):
        root = root_by_definition(LEAVES[:size])
        for old in range(1, size + 1):
            proof = merkle.consistency_proof(old, size, node_at)
            assert accepts(
                merkle.verify_consistency, old, size, root_by_definition(LEAVES[:old]), root, proof
            )
            other = root_by_definition(LEAVES[1 : old + 1])
            assert not accepts(merkle.verify_consistency, old, size, other, root, proof)
