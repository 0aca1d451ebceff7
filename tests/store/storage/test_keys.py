from contextlib import closing

import pytest

from memdesk import RefusedError, StorageError
from memdesk_store.storage.keys import sealing
from memdesk_store.storage.keys.folder import KeyFolder
from tests.support import HOSTILE


@pytest.fixture
def keys(tmp_path):
    KeyFolder.create(tmp_path)
    with closing(KeyFolder(tmp_path)) as folder:
        yield folder


@pytest.mark.parametrize("which", ["slot", "owner_slot"])
def test_destroying_either_key_erases(keys, which):
    envelope = sealing.seal(keys, "row", {"text": HOSTILE}, keys.fresh().number)
    assert sealing.unseal(keys, "row", envelope) == {"text": HOSTILE}
    keys.destroy([getattr(envelope, which)])
    assert sealing.unseal(keys, "row", envelope) is None


def test_content_is_bound_to_its_row(keys):
    envelope = sealing.seal(keys, "row", {"text": "tea"}, keys.fresh().number)
    with pytest.raises(StorageError, match="does not open"):
        sealing.unseal(keys, "another row", envelope)


def test_nothing_is_sealed_for_an_erased_owner(keys):
    owner = keys.fresh().number
    keys.destroy([owner])
    with pytest.raises(RefusedError):
        sealing.seal(keys, "row", {"text": "tea"}, owner)


@pytest.mark.parametrize("damage", [b"", bytes(256), b"torn"])
def test_a_missing_key_is_damage_and_never_an_erasure(keys, tmp_path, damage):
    slot = keys.fresh().number
    (tmp_path / "slots").write_bytes(damage)
    with pytest.raises(StorageError, match="damaged"):
        keys.key(slot)


def test_no_slot_is_handed_out_twice_and_each_is_on_disk_first(keys, tmp_path):
    with closing(KeyFolder(tmp_path)) as other:
        slots = [(user.fresh(), reader) for _ in range(40) for user, reader in ((keys, other), (other, keys))]
        assert len({slot.number for slot, _ in slots}) == 80
        assert all(reader.key(slot.number) == slot.key for slot, reader in slots)


def test_half_a_line_in_a_journal_is_dropped(keys, tmp_path):
    keys.add_receipt({"id": "first"})
    with (tmp_path / "receipts.jsonl").open("ab") as journal:
        journal.write(b'{"id": "to')
    keys.add_receipt({"id": "second"})
    with closing(KeyFolder(tmp_path)) as reopened:
        assert reopened.receipts() == [{"id": "first"}, {"id": "second"}]
