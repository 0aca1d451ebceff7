"""A process may fork with a store open, and neither side loses a write."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from multiprocessing import Event

import pytest

from memdesk import AsyncDesk, Desk, StorageError
from memdesk_store.storage.db import forking
from memdesk_store.storage.store import DEFAULT_TENANT
from tests.store.storage.faults.children import Child
from tests.support import ALICE, propose

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def stored():
    with Desk() as desk:
        desk.verify()
        return {memory.text for memory in desk.inbox()}


@pytest.mark.parametrize("inherits_the_desk", [False, True])
def test_a_child_writes_on_after_its_parent_has_closed_the_store(inherits_the_desk):
    has_written, is_closed, desk = Event(), Event(), Desk()

    def work(_say):
        own = desk if inherits_the_desk else Desk()
        propose(own, "Likes tea")
        has_written.set()
        is_closed.wait()
        propose(own, "Owns a kayak")

    propose(desk, "Keeps bees")
    child = Child(work)
    assert has_written.wait(600)
    desk.close()
    is_closed.set()
    child.finish()
    assert stored() == {"Keeps bees", "Likes tea", "Owns a kayak"}


def test_a_process_forks_while_its_threads_write(desk, monkeypatch):
    monkeypatch.setattr(forking, "PATIENCE_SECONDS", 600)
    enough = Event()

    def write(name):
        numbers = takewhile(lambda _: not enough.is_set(), count())
        return {propose(desk, f"Fact {number} of {name}").text for number in numbers}

    propose(desk, "Keeps bees")
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in ("one", "another")]
        try:
            for number in range(3):
                Child(lambda _say, number=number: propose(desk, f"Child {number}")).finish()
        finally:
            enough.set()
    children = {f"Child {number}" for number in range(3)}
    assert stored() == children.union({"Keeps bees"}, *(each.result() for each in writers))


@pytest.mark.sqlite
def test_a_child_that_was_forked_within_a_transaction_is_refused(desk, store, monkeypatch):
    def work(_say):
        with pytest.raises(StorageError, match="was forked while"):
            Desk()

    monkeypatch.setattr(forking, "PATIENCE_SECONDS", 0)
    with store.reading(DEFAULT_TENANT):
        Child(work).finish()
    assert propose(desk, "Likes tea").text in stored()


def test_a_child_has_its_own_connection_to_a_server(server):
    def port_of(desk):
        """That of the connection which its next call will use."""
        answer = desk._call._client.get(f"{desk._call._url}/healthz")
        return str(answer.extensions["network_stream"].get_extra_info("client_addr")[1])

    with server.desk("agent") as desk:
        parents = port_of(desk)
        [childs, text], _ = Child(
            lambda say: (say(port_of(desk)), say(propose(desk, "Likes tea").text))
        ).finish()
        assert (childs != parents, text) == (True, "Likes tea")
        assert propose(desk, "Owns a kayak").text == "Owns a kayak"


def test_a_child_has_its_own_threads_for_an_async_desk():
    async def write(text):
        async with desk.run(subject=ALICE) as run:
            await run.propose(text)

    desk = AsyncDesk()
    asyncio.run(write("Likes tea"))
    Child(lambda _say: asyncio.run(asyncio.wait_for(write("Owns a kayak"), 600))).finish()
    asyncio.run(desk.close())
    assert stored() == {"Likes tea", "Owns a kayak"}
