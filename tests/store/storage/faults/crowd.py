"""Eight processes that write as fast as they can, and two that read."""

from functools import partial
from itertools import count
from multiprocessing import Barrier, Event

from memdesk import Desk
from tests.store.storage.faults.children import Child

WRITERS, READERS = 8, 2


def crowd(writes):
    """Each writer's count, when the first has made `writes`."""
    ready, enough = Barrier(WRITERS + READERS, timeout=600), Event()

    def write(name, say):
        run = Desk().run(subject=name)
        run.note("Warming up")
        ready.wait()
        try:
            for number in count(1):
                say(run.propose(f"Fact {number} of {name}").id)
                if number == writes or enough.is_set():
                    return
        finally:
            enough.set()

    def read(say):
        desk, seen = Desk(), 0
        ready.wait()
        while not enough.wait(0.05):
            before, seen = seen, desk.log(limit=1)[0].seq
            assert seen >= before
            assert all(memory.text.startswith("Fact") for memory in desk.inbox(limit=5))

    Desk().close()
    children = [Child(partial(write, f"writer-{number}")) for number in range(WRITERS)]
    children += [Child(read) for _ in range(READERS)]
    saved = [child.finish()[0] for child in children][:WRITERS]
    with Desk() as desk:
        assert {memory.id for memory in desk.inbox()} == {memory for own in saved for memory in own}
        desk.verify()
    return sorted(map(len, saved))
