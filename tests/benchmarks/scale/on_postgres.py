"""The rows for PostgreSQL, which holds the data and the keys, and runs here with its default settings."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from statistics import mean

import psycopg

from tests.benchmarks.scale import comparisons, server
from tests.benchmarks.scale.table import compare, duration, row
from tests.benchmarks.scale.timing import in_turns
from tests.postgres import Postgres

SAMPLE_SECONDS = 0.01
IS_LOCKED = """
SELECT count(*) > 0 FROM pg_locks JOIN pg_database ON pg_database.oid = database
WHERE datname = 'keys' AND locktype = 'advisory' AND mode = 'ExclusiveLock' AND granted
"""


def writes(bench):
    with _cluster(bench) as (_, empty):
        for name, work in (
            ("a proposal", comparisons.time_proposal),
            ("a whole turn", comparisons.time_turn),
        ):
            sides = (partial(work, bench, new_store) for new_store in (empty, bench.empty))
            compare(f"{name}, PostgreSQL / SQLite", *in_turns(bench.sizes.rounds // 2 + 1, *sides))
        count = bench.sizes.small
        times = bench.fill(empty(), count).seconds, bench.filled(count).seconds
        compare(f"importing a record of {count:,}, PostgreSQL / SQLite", *times)


def tickets(bench):
    """All servers write to one log under one lock, so more of them help only while it is often free."""
    agents, each = bench.sizes.agents, bench.sizes.tickets
    on_sqlite = server.under_load(bench.with_agents_memories(bench.empty()), agents, each)
    row(f"tickets a second under {agents} agents, SQLite with one server", None, on_sqlite)
    with _cluster(bench) as (postgres, empty):
        for servers, name in ((1, "one server"), (2, "two servers")):
            store = bench.with_agents_memories(empty())
            load, held = _watching_the_lock(
                postgres, partial(server.under_load, store, agents, each, servers)
            )
            row(
                f"tickets a second, PostgreSQL with {name} / SQLite with one",
                load.rate / on_sqlite.rate,
                load,
            )
            row(
                f"time with the write lock held / all the time, {name}",
                held,
                f"{duration(held / load.rate)} a ticket",
            )


@contextmanager
def _cluster(bench):
    """Yields it, and a function that replaces its store with an empty one."""

    def empty():
        postgres.create("data", "keys")
        return bench.empty() | postgres.environment()

    with closing(Postgres(as_it_comes=True)) as postgres:
        yield postgres, empty


def _watching_the_lock(postgres, work):
    """Returns the work's load, and the share of samples during it in which a server held the write lock."""
    samples = []
    with (
        ThreadPoolExecutor(1) as pool,
        psycopg.connect(postgres.url("postgres", "admin"), autocommit=True) as watcher,
    ):
        working = pool.submit(work)
        while not working.done():
            samples.append((time.time(), watcher.execute(IS_LOCKED).fetchone()[0]))
            time.sleep(SAMPLE_SECONDS)
    load = working.result()
    return load, mean(is_held for at, is_held in samples if load.start <= at <= load.end)
