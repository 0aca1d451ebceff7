"""A token that a server has just accepted still ends at once."""

import pytest

from memdesk import Desk, StorageError
from memdesk_store.memory import credentials, recent_tokens
from memdesk_store.memory.recent_tokens import RecentTokens
from memdesk_store.storage.store import Store


@pytest.fixture
def tokens(store, monkeypatch):
    monkeypatch.setattr(recent_tokens, "SECONDS", 600)
    return RecentTokens(store)


@pytest.fixture
def secret(desk):
    return desk.create_token("support-bot", "agent", projects=["shop"], expires_at="1h").token


def test_a_token_is_recognised_with_all_that_restricts_it(store, tokens, secret):
    assert tokens.recognise(secret) is None
    assert tokens.authenticate(secret) == tokens.recognise(secret) == credentials.authenticate(store, secret)
    assert tokens.recognise(secret).restrictions.projects == ["shop"]
    assert tokens.authenticate(secret[:-1] + ("1" if secret.endswith("0") else "0")) is None


def test_a_revocation_by_another_process_counts_at_once(tokens, secret):
    assert tokens.authenticate(secret)
    with Desk() as other:
        other.revoke_token("support-bot")
    assert (tokens.recognise(secret), tokens.authenticate(secret)) == (None, None)


def test_a_token_is_not_remembered_while_its_revocation_commits(tokens, secret, monkeypatch):
    commit, meanwhile = Store._commit, []

    def checked_first(*arguments, **options):
        meanwhile.append(tokens.authenticate(secret).actor.name)
        commit(*arguments, **options)

    with Desk() as other:
        monkeypatch.setattr(Store, "_commit", checked_first)
        other.revoke_token("support-bot")
    assert (meanwhile, tokens.authenticate(secret)) == (["support-bot"], None)


def test_a_token_expires_on_time(tokens, secret, clock):
    assert tokens.authenticate(secret)
    clock.advance(hours=1)
    assert tokens.authenticate(secret) is None


def test_a_token_is_checked_again_after_a_while(tokens, secret, monkeypatch):
    monkeypatch.setattr(recent_tokens, "SECONDS", -1)
    assert tokens.authenticate(secret)
    assert tokens.recognise(secret) is None


@pytest.mark.sqlite
def test_no_token_is_recognised_while_the_revocations_cannot_be_read(store, tokens, secret):
    assert tokens.authenticate(secret)
    (store.home.keys / "orders.jsonl").write_text("damaged\n")
    with pytest.raises(StorageError, match="is damaged"):
        tokens.recognise(secret)
