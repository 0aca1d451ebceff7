import pytest

from memdesk_store.storage.store import Caller
from tests.web.client import Client


@pytest.fixture
def caller(store):
    return Caller.person(store)


@pytest.fixture
def client(caller):
    return Client(caller).sign_in()
