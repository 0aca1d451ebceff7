"""The long run of faults, on both engines: `make soak`. The tests beside this file run the same, briefly."""

import argparse
import os
import tempfile
import time
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.postgres import Postgres
from tests.store.storage.faults.crowd import crowd
from tests.store.storage.faults.kills import Ordeal

FAIR = 0.7  # the least share of the fastest writer's writes that the slowest must make
KILLS_A_STORE = 50  # then a new one, as checking a store takes longer the more it holds


@contextmanager
def new_store(postgres):
    with tempfile.TemporaryDirectory() as folder:
        ours = {"MEMDESK_HOME": f"{folder}/home"}
        if postgres:
            postgres.reset(durable=True)
            ours |= postgres.environment()
        others = {name: value for name, value in os.environ.items() if not name.startswith("MEMDESK_")}
        with patch.dict(os.environ, others | ours, clear=True):
            yield Path(folder)


def soak(name, postgres, options):
    totals, started = Counter(), time.monotonic()
    for done in range(0, options.kills, KILLS_A_STORE):
        with new_store(postgres) as folder:
            totals += Ordeal(folder, options.seed + done).run(min(KILLS_A_STORE, options.kills - done))
        print(f"{name}, {time.monotonic() - started:.0f} s: {dict(sorted(totals.items()))}", flush=True)
    if options.writes:
        with new_store(postgres):
            counts = crowd(options.writes)
        share = min(counts) / max(counts)
        print(f"{name}: eight writers made {counts} writes; the slowest did {share:.2f} of the fastest")
        assert share >= FAIR


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="on each engine")
    parser.add_argument("--writes", type=int, default=200, help="by the fastest of eight writers")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--engine", choices=["sqlite", "postgres"])
    options = parser.parse_args()
    if options.engine != "postgres":
        soak("SQLite", None, options)
    if options.engine != "sqlite":
        with closing(Postgres()) as server:
            soak("PostgreSQL", server, options)
