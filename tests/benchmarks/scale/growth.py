"""The rows that set a large store beside a smaller one."""

from statistics import median

from tests.benchmarks.scale import ours, rivals, server, views
from tests.benchmarks.scale.bench import bytes_in
from tests.benchmarks.scale.table import compare, duration, memory, row
from tests.benchmarks.scale.timing import apart, apart_with_peak


def preview(bench):
    """Each is in a new process, and about another subject."""
    counts = bench.sizes.middle, bench.sizes.middle // 10
    stores = [bench.store(count) for count in counts]
    first, *later = ([apart(store, ours.preview, subject) for store in stores] for subject in (0, 1, 3))
    sizes = f"{counts[0]:,} / {counts[1]:,}"
    compare(f"an erasure's preview, the first after the import, {sizes}", *first)
    compare(f"an erasure's preview, later ones, {sizes}", *map(median, zip(*later, strict=True)))


def filling(bench):
    large = bench.sizes.large
    tenth = large // 10
    few, many = bench.filled(tenth), bench.filled(large)
    compare(f"importing a record, {large:,} / {tenth:,}", many.seconds, few.seconds)
    memory(f"an import of {large:,}", many.peak)
    row("disk space for a memory", None, f"{bytes_in(many.environment) / large:,.0f} bytes")
    least, (most, peak) = apart(few.environment, ours.verify), apart_with_peak(many.environment, ours.verify)
    compare(f"verifying a record, {large:,} / {tenth:,}", most / large, least / tenth)
    memory(f"verifying {large:,}", peak)


def reading(bench):
    counts = bench.sizes.large, bench.sizes.small
    sizes = f"{counts[0]:,} / {counts[1]:,}"
    compare(f"recall p95, {sizes}", *(apart(bench.store(n), ours.recall, n)["p95"] for n in counts))
    many, few = (apart(bench.store(count), views.browse) for count in counts)
    for view in few:
        compare(f"{view} p95, {sizes}", many[view], few[view])


def serving(bench):
    sizes = bench.sizes
    store = bench.store(sizes.large)
    with server.serving(store) as served:
        building = apart(store, server.search, served.url)
        crowd, alone = (apart(store, server.work, [served.url], n, sizes.tickets) for n in (sizes.agents, 1))
    row(f"the first search across subjects, at {sizes.large:,}", None, duration(building))
    work = f"tickets a second at {sizes.large:,}, {sizes.agents} agents / one"
    row(work, crowd.rate / alone.rate, f"{crowd} against {alone}")
    memory(f"the server, at {sizes.large:,}", served.peak)


def erasing(bench):
    """It takes subjects out of the shared stores, so it comes after the other rows that use them."""
    small, large = bench.sizes.small, bench.sizes.large
    theirs = apart({}, rivals.langgraph, bench.new_folder(), large)["filter"]
    many, peak = apart_with_peak(bench.store(large), ours.search_and_erase, large)
    few = apart(bench.store(small), ours.search_and_erase, small)
    for search in ("search", "search after an erasure"):
        compare(f"SqliteStore's filter / a {search}, at {large:,}", theirs, many[search])
    compare("SqliteStore's filter / a process's first search", theirs, many["first search"])
    compare(f"a whole erasure, {large:,} / {small:,}", many["erase"], few["erase"])
    memory(f"searching and erasing, at {large:,}", peak)


def extremes(bench):
    memories, steps = bench.sizes.large // 10, bench.sizes.small
    store = bench.fill(bench.empty(), memories, per_subject=memories).environment
    for index in ("built", "loaded"):
        one = apart(store, ours.one_large_subject)
        compare(f"one subject with {memories:,}: first recall, {index} / later", one["first"], one["later"])
    run = apart(bench.empty(), ours.one_long_run, steps)
    said = f"page {duration(run['page'])}, why {duration(run['why'])}"
    row(f"a run of {steps:,} steps: last steps / first", run["growth"], said)
