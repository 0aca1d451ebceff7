import pytest

from memdesk_store.core.errors import NotFoundError, VerificationError
from memdesk_store.storage.log import merkle
from memdesk_store.storage.log.checkpoint import PublicKey, from_base64
from memdesk_store.storage.store import Caller
from memdesk_store.tracing.audit import proofs
from tests.support import remember, sql, unguard


def test_a_proof_holds_under_the_public_key_and_an_altered_event_has_none(desk, store, home):
    remember(desk, "Alice likes tea.")
    caller, [event] = Caller.person(store), desk.log(action="proposed")
    proof = proofs.inclusion(caller, event.seq)
    head, path = PublicKey.parse(desk.pubkey()).open(proof.checkpoint), [*map(from_base64, proof.inclusion)]
    merkle.verify_inclusion(event.seq, head.size, merkle.leaf_hash(proof.leaf.encode()), path, head.root)
    assert proof.event == event

    for asker, seq in ((caller, 10**30), (Caller.person(store, tenant="other"), event.seq)):
        with pytest.raises(NotFoundError):
            proofs.inclusion(asker, seq)
    unguard(home)
    sql(home, f"UPDATE events SET version = 9 WHERE seq = {event.seq}")
    with pytest.raises(VerificationError):
        proofs.inclusion(caller, event.seq)
