"""The shared fixtures are what they say: a new store is a new one, and a remote Desk is remote."""

import pytest

from memdesk import Desk, RefusedError
from tests.support import sql, write_jsonl

through_a_server = pytest.mark.parametrize("desk", ["remote"], indirect=True)


def test_stores_from_one_template_have_their_own_identities_and_a_write_ahead_log(desk, home, tmp_path):
    with Desk(tmp_path / "other") as other:
        assert other.pubkey() != desk.pubkey()
    assert sql(home, "PRAGMA journal_mode") == [("wal",)]


@through_a_server
def test_the_remote_desk_uploads_a_file_and_cannot_reach_the_stores_own(desk, tmp_path):
    desk.import_(write_jsonl(tmp_path / "notes.jsonl", {"text": "Likes tea"}))
    [memory] = desk.inbox()
    assert str(tmp_path) not in repr(memory.source)
    for attempt in (lambda: desk.backup(tmp_path / "backup"), lambda: desk.residue(memory=memory.id)):
        with pytest.raises(RefusedError, match="server's machine"):
            attempt()


@through_a_server
def test_a_test_through_a_server_fails_if_it_opens_a_local_desk(desk, request):
    with pytest.raises(pytest.fail.Exception, match="local_desk"):
        Desk(request.getfixturevalue("store"))
