"""Real server processes, and the agents that use them from one other process."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from memdesk import Desk
from tests.benchmarks.scale import corpus
from tests.benchmarks.scale.table import duration
from tests.benchmarks.scale.timing import apart, p95, peak_mb, timed


@dataclass
class Server:
    url: str
    peak: float | None = None  # in MB, once it has stopped


class Load(NamedTuple):
    """What the agents got done between two readings of the clock."""

    tickets: int
    start: float
    end: float
    p95: float  # of a recall, an output or a proposal
    cpu: float  # the agents' own, in seconds

    @property
    def rate(self):
        return self.tickets / (self.end - self.start)

    def __str__(self):
        own = self.cpu / (self.end - self.start)
        return f"{self.rate:.1f} a second (call p95 {duration(self.p95)}; agents use {own:.2f} of a core)"


@contextmanager
def serving(environment):
    command = [sys.executable, "-m", "memdesk_console", "serve", "--port", "0", "--rate-limit", "1000000"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        if not (invitation := process.stdout.readline()):
            log.seek(0)
            sys.exit(f"The server did not start:\n{log.read()}")
        server = Server(invitation.split()[-1].partition("/sign-in")[0])
        try:
            yield server
        finally:
            process.terminate()
            server.peak = peak_mb(os.wait4(process.pid, 0)[2])


def under_load(environment, agents, tickets, servers=1):
    with ExitStack() as stack:
        urls = [stack.enter_context(serving(environment)).url for _ in range(servers)]
        return apart(environment, work, urls, agents, tickets)


def search(url):
    with Desk(url, token=_token("reviewer"), timeout=600) as desk:
        return timed(desk.search, corpus.query(0), limit=20)


def work(urls, agents, tickets):
    """Each agent is a thread with its own connection and subject, and keeps to one of the servers.

    A ticket is five requests: start, recall, output, proposal and end. Each agent's first is not counted.
    """

    def answer(agent, numbers):
        seconds = []
        for number in (agent * corpus.PER_SUBJECT + each for each in numbers):
            with desks[agent].run(subject=corpus.subject(agent)) as run:
                seconds.append(timed(run.recall, corpus.query(number)))
                seconds.append(timed(run.output, corpus.text(number)))
                seconds.append(timed(run.propose, corpus.proposal(number)))
        return seconds

    def all_answer(numbers):
        return list(chain(*pool.map(answer, range(agents), [numbers] * agents)))

    token = _token("agent")
    with ExitStack() as stack, ThreadPoolExecutor(agents) as pool:
        desks = [stack.enter_context(Desk(urls[n % len(urls)], token=token)) for n in range(agents)]
        all_answer([0])
        start, cpu = time.time(), time.process_time()
        seconds = all_answer(range(1, tickets + 1))
        return Load(agents * tickets, start, time.time(), p95(seconds), time.process_time() - cpu)


def _token(role):
    with Desk() as desk:
        return desk.create_token(f"{role}-{os.getpid()}", role).token
