"""Memdesk beside LangGraph's SqliteStore and mem0, in one run, as ratios."""

import argparse
import os
import tempfile
from pathlib import Path

from tests.benchmarks.scale import ours, rivals, server
from tests.benchmarks.scale.timing import apart

MOST_MB = 500


def row(work, ratio, *, least=None, most=None, of=""):
    target = f"at least {least}" if least else f"at most {most}" if most else ""
    verdict = "" if not target else "met" if (least or 0) <= ratio <= (most or ratio) else "MISSED"
    print(f"| {work} | {ratio:,.2f} | {target} | {verdict} | {of} |", flush=True)


def ms(*seconds):
    return " against ".join(
        f"{each * 1000:,.3g} ms" if each < 0.999 else f"{each:,.1f} s" for each in seconds
    )


def compare(work, above, below, **target):
    row(work, above / below, of=ms(above, below), **target)


def main(folder, small, large):
    middle = large // 10
    homes = {count: folder / f"store-{count}" for count in (small, middle, large)}
    print("| work | ratio | target | | times |\n| --- | --- | --- | --- | --- |")
    filled = {count: apart(ours.fill, home, count) for count, home in homes.items()}
    verified = {count: apart(ours.verify, homes[count], count) for count in (middle, large)}
    graph, mem0 = apart(rivals.langgraph, folder, large)[0], apart(rivals.mem0, folder, small)[0]

    compare("SqliteStore's put / a proposal", graph["put"], apart(ours.propose, folder / "new")[0], least=1.5)
    few, many = (apart(ours.recall, homes[count], count)[0] for count in (small, large))
    compare(f"mem0's search / a recall, at {small:,}", mem0["search"], few["mean"], least=30)
    compare("a subject's first recall / their later ones", few["first"], few["later"])
    compare(f"recall p95, {large:,} / {small:,}", many["p95"], few["p95"], most=1.5)

    few, many = (apart(ours.browse, homes[count], count)[0] for count in (small, large))
    for view in few:
        compare(f"{view} p95, {large:,} / {small:,}", many[view], few[view], most=2)

    building, built = apart(ours.first_search, homes[large])
    alone, crowd, serving = apart(server.served, homes[large])[0]
    (few, _), (many, erasing) = (apart(ours.search_and_erase, homes[n], n) for n in (small, large))
    compare(f"mem0's delete_all / an erasure, at {small:,}", mem0["delete_all"], few["erase"], least=5)
    compare(f"an erasure, {large:,} / {small:,}", many["erase"], few["erase"], most=2)
    compare(f"its search for mentions, {large:,} / {small:,}", many["mentions"], few["mentions"])
    compare(
        "that search / a whole erasure after its preview", many["mentions"], many["erase after a preview"]
    )
    for search in ("search", "search after an erasure"):
        compare(f"SqliteStore's filter / a {search}, at {large:,}", graph["filter"], many[search], least=3)
    compare("SqliteStore's filter / a process's first search", graph["filter"], many["first search"])
    compare("the search that builds the index / one that loads it", building, many["first search"])

    imports = [filled[count][0]["import"] for count in (large, middle)]
    compare(f"importing a record, {large:,} / {middle:,}", *imports, most=1.2)
    compare(f"verifying a record, {large:,} / {middle:,}", verified[large][0], verified[middle][0], most=1.2)
    compare("SqliteStore's batch / an import, for a record", graph["batch"], imports[0], least=0.2)
    peaks = {
        "the server": serving,
        "an import": filled[large][1],
        "a verify": verified[large][1],
        "building the index": built,
        "searching and erasing": erasing,
    }
    for work, peak in peaks.items():
        row(f"memory for {work} at {large:,} / {MOST_MB} MB", peak / MOST_MB, most=1, of=f"{peak:.0f} MB")
    row("bytes stored for a memory", filled[large][0]["bytes"])

    apart(ours.fill, folder / "one", middle, middle)
    for index in ("built", "loaded"):
        one = apart(ours.one_large_subject, folder / "one")[0]
        compare(
            f"one subject with {middle:,}: first recall, {index} / later ones", one["first"], one["later"]
        )
    run = apart(ours.one_long_run, folder / "long", small)[0]
    row(
        f"a run of {small:,} steps: last steps / first",
        run["growth"],
        of=f"page {ms(run['page'])}, why {ms(run['why'])}",
    )
    rates = crowd["tickets a second"], alone["tickets a second"]
    row(
        "tickets a second, 32 agents / one",
        rates[0] / rates[1],
        of=f"{rates[0]:.0f} a second; p95 {ms(crowd['p95'])}",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=10_000)
    parser.add_argument("--large", type=int, default=1_000_000)
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("MEMDESK_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        main(Path(scratch), options.small, options.large)
