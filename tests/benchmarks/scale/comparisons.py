"""The rows that set Memdesk on SQLite beside another store, or beside its first release."""

import os
import subprocess
import sys
from functools import partial

from tests.benchmarks.scale import claude_folder, corpus, ours, rivals, server
from tests.benchmarks.scale.table import compare, row
from tests.benchmarks.scale.timing import apart, in_turns, timed
from tests.released import REPOSITORY

MEM0 = {"PYTHONPATH": os.environ.get("MEM0_PACKAGES", str(REPOSITORY / ".venv/mem0"))}


def proposal(bench):
    compare("SqliteStore's put / a proposal", *beside_put(bench, partial(time_proposal, bench, bench.empty)))


def batch(bench):
    put, call = beside_put(bench, lambda: apart(bench.empty(), ours.propose_in_calls, bench.sizes.writes))
    many = ours.IN_A_CALL
    compare(f"{many} of SqliteStore's puts / {many} proposals in one MemdeskStore.batch", many * put, call)


def turn(bench):
    put, whole = beside_put(bench, partial(time_turn, bench, bench.empty))
    compare("a whole turn / SqliteStore's put", whole, put)


def tickets(bench):
    sizes = bench.sizes
    rounds = sizes.rounds // 2 + 1  # the sides take turns, as in `in_turns`
    loads = [
        [
            server.under_load(
                bench.with_agents_memories(bench.empty() | code), sizes.agents, sizes.tickets // rounds
            )
            for code in ({}, bench.release)
        ]
        for _ in range(rounds)
    ]
    now, then = (sorted(side, key=lambda load: load.rate)[rounds // 2] for side in zip(*loads, strict=True))
    row(
        f"tickets a second under {sizes.agents} agents, now / the release",
        now.rate / then.rate,
        f"{now} against {then}",
    )


def mem0(bench):
    count = bench.sizes.small
    store = bench.fill(bench.empty(), count).environment  # its own, as some of it is erased
    theirs = apart(MEM0, rivals.mem0, bench.new_folder(), count)
    recall, erase = (apart(store, work, count) for work in (ours.recall, ours.search_and_erase))
    compare(f"mem0's search / a logged recall, at {count:,}", theirs["search"], recall["mean"])
    compare("a subject's first recall / their later ones", recall["first"], recall["later"])
    compare(f"mem0's delete_all / a whole erasure, at {count:,}", theirs["delete_all"], erase["erase"])


def import_(bench):
    count = bench.sizes.middle
    theirs = apart({}, rivals.langgraph, bench.new_folder(), count)["batch"]
    compare(
        f"a record of {count:,}, in SqliteStore's batches / an import", theirs, bench.filled(count).seconds
    )


def folder(bench):
    count = bench.sizes.files
    memory = claude_folder.write(bench.new_folder(), count)
    then, now = (
        apart(bench.empty() | code, ours.import_, memory, count, False) for code in (bench.release, {})
    )
    compare(f"importing {count} memories of {claude_folder.WORDS_EACH} words, the release / now", then, now)


def release(bench):
    """Each preview is in a new process. The last ones are in the release's store, once it is migrated."""
    count = bench.sizes.release
    old = bench.store_of_release(count)
    then = apart(old | bench.release, ours.preview, 0)
    now = apart(bench.store(count), ours.preview, 2)
    compare(f"an erasure's preview at {count:,}, the release / now", then, now)
    migrating, opening = (apart(old, ours.open_and_close) for _ in range(2))
    compare(f"opening the release's store of {count:,}, with its migration / after it", migrating, opening)
    for subject, which in enumerate(("first", "second")):
        compare(
            f"the release's preview / the {which} after migrating", then, apart(old, ours.preview, subject)
        )


def start(bench):
    environment = os.environ | bench.empty()

    def python(*arguments):
        return timed(
            subprocess.run, [sys.executable, *arguments], env=environment, check=True, capture_output=True
        )

    sides = partial(python, "-m", "memdesk_console", "inbox"), partial(python, "-c", "import sqlmodel")
    apart(environment, ours.open_and_close)
    in_turns(1, *sides)  # Python compiles the modules
    compare(
        "`memdesk inbox` on an empty store / `import sqlmodel`", *in_turns(2 * bench.sizes.rounds, *sides)
    )


def beside_put(bench, side):
    """The time of SqliteStore's put, and that of the other side."""
    sizes = bench.sizes
    return in_turns(
        sizes.rounds, lambda: apart({}, rivals.langgraph_put, bench.new_folder(), sizes.writes), side
    )


def time_proposal(bench, new_store):
    return apart(new_store(), ours.propose, bench.sizes.writes)


def time_turn(bench, new_store):
    turns = bench.sizes.writes // 5
    store = bench.fill(new_store(), (turns // ours.TURNS_EACH + 1) * corpus.PER_SUBJECT).environment
    return apart(store, ours.turn, turns)
