import asyncio
import inspect
import threading
from contextlib import contextmanager

import pytest

from memdesk import AsyncDesk, AsyncRun, Desk, NotFoundError, Run, StorageError
from tests.support import ALICE, NO_SUCH_MEMORY


@contextmanager
def locked(store):
    """Another thread holds the write lock, so that every write waits."""
    is_held, is_over = threading.Event(), threading.Event()

    def hold():
        with store.locked():
            is_held.set()
            is_over.wait(60)

    holder = threading.Thread(target=hold)
    holder.start()
    is_held.wait(60)
    try:
        yield
    finally:
        is_over.set()
        holder.join()


async def begun(desk, work):
    """Start a task, and return it once its call has reached a thread."""
    task = asyncio.ensure_future(work)
    while not any(future.running() for future in list(desk._workers._pools.get().unfinished)):
        await asyncio.sleep(0.001)
    return task


def endings(log):
    return [
        "failed" if event.detail.get("failed") else "ended" for event in log if event.action == "run.ended"
    ]


@pytest.mark.parametrize(("blocking", "awaited"), [(Desk, AsyncDesk), (Run, AsyncRun)])
def test_it_has_every_method_with_the_same_arguments(blocking, awaited):
    def methods(kind):
        found = inspect.getmembers(kind, inspect.isfunction)
        public = (
            (name, each) for name, each in found if (name == "__init__" and kind is not Run) or name[0] != "_"
        )
        return {
            name: (
                type(inspect.getattr_static(kind, name)),
                list(inspect.signature(each).parameters.values()),
            )
            for name, each in public
        }

    assert methods(blocking).items() <= methods(awaited).items()


@pytest.mark.parametrize("is_remote", [False, True])
async def test_an_agent_and_a_reviewer_work_through_it(server, is_remote):
    async with AsyncDesk(server.url, token=server.token()) if is_remote else AsyncDesk() as desk:
        async with desk.run("ticket-1", subject=ALICE) as run:
            proposed = await asyncio.gather(*(run.propose(f"Order {n} was a gift.") for n in range(5)))
        await desk.approve(proposed[3].ref)
        later = await desk.run("ticket-2", subject=ALICE)
        assert [hit.text for hit in await later.recall("gift")] == ["Order 3 was a gift."]
        await later.end()
        assert endings(await desk.log()) == ["ended", "ended"]
        assert len([*await desk.log_leaves()]) == len(await desk.log()) + 1
        assert desk.is_remote == is_remote
        with pytest.raises(NotFoundError):
            await desk.show(NO_SUCH_MEMORY)
    with pytest.raises(StorageError, match="closed"):
        await desk.inbox()


async def test_the_loop_goes_on_while_a_write_waits(store):
    async with AsyncDesk() as desk, desk.run("ticket-1", subject=ALICE) as run:
        with locked(store):
            writing = await begun(desk, run.propose("Alice likes tea."))
            assert await desk.inbox() == []
            assert not writing.done()
        assert (await writing).state == "pending"


async def test_a_cancelled_run_finishes_its_write_and_ends_as_failed(desk, store):
    async def turn(run):
        async with run:
            await run.propose("Alice likes tea.")

    async with AsyncDesk() as awaited:
        run = await awaited.run("ticket-1", subject=ALICE)
        with locked(store):
            task = await begun(awaited, turn(run))
            for _ in range(3):  # also while it waits for the run to end
                task.cancel()
                await asyncio.sleep(0)
            await asyncio.wait([task])
    assert [memory.text for memory in desk.inbox()] == ["Alice likes tea."]
    assert endings(desk.log()) == ["failed"]


async def test_a_run_that_is_cancelled_while_it_starts_is_not_left_open(desk, store):
    async with AsyncDesk() as awaited:
        with locked(store):
            task = await begun(awaited, awaited.run("ticket-1"))
            task.cancel()
            await asyncio.wait([task])
    assert endings(desk.log()) == ["failed"]
