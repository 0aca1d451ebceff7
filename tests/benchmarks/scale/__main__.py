"""Memdesk beside LangGraph's SqliteStore, mem0 and its own first release, in one run, as ratios."""

import argparse
import os
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

from tests import programs
from tests.benchmarks.scale import comparisons, growth, on_postgres, table
from tests.benchmarks.scale.bench import QUICK, Bench, Sizes
from tests.released import NotInCloneError

ROWS = {
    "proposal": comparisons.proposal,
    "batch": comparisons.batch,
    "turn": comparisons.turn,
    "tickets": comparisons.tickets,
    "mem0": comparisons.mem0,
    "import": comparisons.import_,
    "folder": comparisons.folder,
    "start": comparisons.start,
    "postgres": on_postgres.writes,
    "postgres-tickets": on_postgres.tickets,
    "preview": growth.preview,
    "release": comparisons.release,
    "filling": growth.filling,
    "reading": growth.reading,
    "serving": growth.serving,
    "erasing": growth.erasing,
    "extremes": growth.extremes,
}
ONLY_WHEN_LARGE = {"reading", "erasing", "extremes"}
WITH_THE_RELEASE = {"tickets", "folder", "release"}


def options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"run only these, of: {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="small stores, for a run of about five minutes")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the release's stores there for later runs"
    )
    for name, default in asdict(Sizes()).items():
        parser.add_argument(
            f"--{name}", type=int, metavar="N", help=f"{default:,}, or {getattr(QUICK, name):,} if quick"
        )
    given = parser.parse_args()
    if unknown := set(given.rows) - set(ROWS):
        parser.error(f"There is no row {unknown.pop()}. Choose from {', '.join(ROWS)}.")
    return given


def main(folder, given):
    changed = {name: size for name in asdict(QUICK) if (size := getattr(given, name))}
    sizes = replace(QUICK if given.quick else Sizes(), **changed)
    if not given.release:
        sizes = replace(sizes, release=min(sizes.release, sizes.large))
    chosen = set(given.rows) or set(ROWS) - (ONLY_WHEN_LARGE if given.quick else set())
    if given.keep:
        given.keep.mkdir(parents=True, exist_ok=True)
    bench = Bench(folder, sizes, given.keep)

    # What is missing is said now, and not an hour into the run.
    if chosen & {"postgres", "postgres-tickets"} and not programs.find("initdb"):
        sys.exit("PostgreSQL is not installed. Install it, or name the other rows.")
    if chosen & WITH_THE_RELEASE:
        try:
            bench.unpack_release()
        except NotInCloneError as error:
            sys.exit(f"{error} Or name rows other than {', '.join(sorted(WITH_THE_RELEASE))}.")

    print(f"Agents, servers and PostgreSQL all share this machine's {os.cpu_count()} cores.\n")
    table.heading()
    for name, rows in ROWS.items():
        if name in chosen:
            rows(bench)


if __name__ == "__main__":
    arguments = options()
    for variable in [name for name in os.environ if name.startswith("MEMDESK_")]:
        del os.environ[variable]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        main(Path(scratch), arguments)
