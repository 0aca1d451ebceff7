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


def memory(work, peak):
    row(f"memory for {work} / {MOST_MB} MB", peak / MOST_MB, most=1, of=f"{peak:.0f} MB")


# The two sides of a ratio are timed one after the other, since a shared machine's speed drifts.


def against_rivals(folder, small):
    put = apart(rivals.langgraph_put, folder)[0]
    compare("SqliteStore's put / a proposal", put, apart(ours.propose, folder / "new")[0], least=1.5)
    apart(ours.fill, home := folder / "rival", small)
    mem0 = apart(rivals.mem0, folder, small)[0]
    recall, erase = (apart(work, home, small)[0] for work in (ours.recall, ours.search_and_erase))
    compare(f"mem0's search / a recall, at {small:,}", mem0["search"], recall["mean"], least=30)
    compare("a subject's first recall / their later ones", recall["first"], recall["later"])
    compare(f"mem0's delete_all / an erasure, at {small:,}", mem0["delete_all"], erase["erase"], least=5)


def importing(homes, middle, large):
    """Returns the time for a record."""
    (few, _), (many, peak) = (apart(ours.fill, homes[count], count) for count in (middle, large))
    compare(f"importing a record, {large:,} / {middle:,}", many["import"], few["import"], most=1.2)
    memory("an import", peak)
    row("bytes stored for a memory", many["bytes"])
    (least, _), (most, peak) = (apart(ours.verify, homes[count], count) for count in (middle, large))
    compare(f"verifying a record, {large:,} / {middle:,}", most, least, most=1.2)
    memory("a verify", peak)
    return many["import"]


def reading(homes, small, large):
    few, many = (apart(ours.recall, homes[count], count)[0] for count in (small, large))
    compare(f"recall p95, {large:,} / {small:,}", many["p95"], few["p95"], most=1.5)
    few, many = (apart(ours.browse, homes[count], count)[0] for count in (small, large))
    for view in few:
        compare(f"{view} p95, {large:,} / {small:,}", many[view], few[view], most=2)


def serving(home):
    """The server makes the store's first search, and so builds its index."""
    building, alone, crowd, peak = apart(server.served, home)[0]
    memory("the server", peak)
    rates = crowd["tickets a second"], alone["tickets a second"]
    said = f"{rates[0]:.0f} a second; p95 {ms(crowd['p95'])}"
    row("tickets a second, 32 agents / one", rates[0] / rates[1], of=said)
    return building


def erasing(homes, small, large, graph, building):
    (many, peak), (few, _) = (apart(ours.search_and_erase, homes[count], count) for count in (large, small))
    for search in ("search", "search after an erasure"):
        compare(f"SqliteStore's filter / a {search}, at {large:,}", graph["filter"], many[search], least=3)
    compare("SqliteStore's filter / a process's first search", graph["filter"], many["first search"])
    compare("the search that builds the index / one that loads it", building, many["first search"])
    compare(f"an erasure, {large:,} / {small:,}", many["erase"], few["erase"], most=2)
    compare(f"its search for mentions, {large:,} / {small:,}", many["mentions"], few["mentions"])
    compare("that search / a whole erasure after its preview", many["mentions"], many["after a preview"])
    memory("searching and erasing", peak)


def extremes(folder, memories, steps):
    apart(ours.fill, folder / "one", memories, memories)
    for index in ("built", "loaded"):
        one = apart(ours.one_large_subject, folder / "one")[0]
        compare(f"one subject with {memories:,}: first recall, {index} / later", one["first"], one["later"])
    run = apart(ours.one_long_run, folder / "long", steps)[0]
    said = f"page {ms(run['page'])}, why {ms(run['why'])}"
    row(f"a run of {steps:,} steps: last steps / first", run["growth"], of=said)


def main(folder, small, large):
    middle = large // 10
    homes = {count: folder / f"store-{count}" for count in (small, middle, large)}
    print("| work | ratio | target | | times |\n| --- | --- | --- | --- | --- |")
    against_rivals(folder, small)
    imported = importing(homes, middle, large)
    if small != middle:
        apart(ours.fill, homes[small], small)
    reading(homes, small, large)
    building = serving(homes[large])
    graph = apart(rivals.langgraph, folder, large)[0]
    compare("SqliteStore's batch / an import, for a record", graph["batch"], imported, least=0.2)
    erasing(homes, small, large, graph, building)
    extremes(folder, middle, small)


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
