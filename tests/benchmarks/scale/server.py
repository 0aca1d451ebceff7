"""A real server process, used by one agent and then by many."""

import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from memdesk import Desk
from tests.benchmarks.scale import corpus
from tests.benchmarks.scale.timing import p95, peak_mb, timed


def served(home):
    """A search across subjects, then one agent, then 32, and the server's peak memory through it all."""
    with Desk(home) as desk:
        agent, reviewer = (desk.create_token(role, role).token for role in ("agent", "reviewer"))
    command = [sys.executable, "-m", "memdesk_console", "serve", "--port", "0", "--rate-limit", "1000000"]
    environment = os.environ | {"MEMDESK_HOME": str(home)}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            url = server.stdout.readline().decode().split()[-1].partition("/sign-in")[0]
            with Desk(url, token=reviewer, timeout=600) as desk:
                search = timed(desk.search, corpus.query(0), limit=20)
            rates = [_agents(url, agent, concurrent) for concurrent in (1, 32)]
        finally:
            server.terminate()
    return search, *rates, peak_mb(resource.RUSAGE_CHILDREN)


def _agents(url, token, concurrent, tickets=10):
    def work(agent):
        with Desk(url, token=token) as desk:
            for ticket in range(tickets):
                number = agent * corpus.PER_SUBJECT + ticket
                with desk.run(subject=corpus.subject(agent)) as run:
                    yield timed(run.recall, corpus.query(number))
                    yield timed(run.output, corpus.text(number))
                    yield timed(run.propose, corpus.text(-number - 1))

    seconds = []
    with ThreadPoolExecutor(concurrent) as pool:
        whole = timed(
            lambda: [seconds.extend(each) for each in pool.map(lambda n: list(work(n)), range(concurrent))]
        )
    return {"tickets a second": concurrent * tickets / whole, "p95": p95(seconds)}
