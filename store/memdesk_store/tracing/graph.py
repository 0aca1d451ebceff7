"""A memory's lineage as nodes and edges, for drawing."""

from collections import defaultdict
from collections.abc import Iterator

from memdesk_store.core import inputs
from memdesk_store.core.display import counted, one_line
from memdesk_store.core.ids import version_id
from memdesk_store.memory import lineage as links
from memdesk_store.memory import sealed, versions
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing import impact
from memdesk_store.tracing.views import Edge, Lineage, Node

_LABEL = 80
_UNGROUPED = 3  # so many runs of one version are still drawn one by one


def lineage(caller: Caller, memory: str, *, limit: int = 200, grouped: bool = False) -> Lineage:
    """Return where a memory came from and where it went. Past `limit` nodes, the farthest are left out.

    With `grouped`, many runs that were only given a version become one node, together with their outputs.
    """
    inputs.count(limit, "limit")
    with caller.reading() as tx:
        _, roots = impact.starting_from(tx, memory)
        most, origins = max(limit, impact.MOST_FOLLOWED), list(_upstream(tx, roots))
        edges = list(dict.fromkeys([*origins, *_downstream(tx, roots, most)]))
        groups: dict[str, str] = {}
        if grouped:
            chain = {
                *roots,
                *(edge.target for edge in edges if edge.kind in ("edited", "derived", "repeated")),
            }
            edges, groups = _grouped(edges, is_capped=len(links.times_shown(tx, chain, most + 1)) > most)
        depths = _depths(roots, edges)
        first = {*roots, *(edge.source for edge in origins), *groups}
        nearest = sorted(depths, key=lambda node: (abs(depths[node]), node not in first))[:limit]
        nodes = [
            Node(node, "group", groups[node], depths[node])
            if node in groups
            else _node(tx, node, depths[node])
            for node in sorted(nearest, key=depths.__getitem__)
        ]
        kept = set(nearest)
        return Lineage(
            nodes, [e for e in edges if e.source in kept and e.target in kept], len(depths) - len(kept)
        )


def _grouped(edges: list[Edge], *, is_capped: bool) -> tuple[list[Edge], dict[str, str]]:
    """Return the edges with a group in place of each version's runs, if it has many, and the groups' labels.

    A run that wrote one of the memories stays, with any output that came back as a memory.
    """
    writers = {edge.source for edge in edges if edge.kind == "wrote"}
    echoed = {edge.source for edge in edges if edge.kind == "loop"}
    given = defaultdict(list)
    for edge in edges:
        if edge.kind == "given" and edge.target not in writers:
            given[edge.source].append(edge.target)
    many = {version: runs for version, runs in given.items() if len(runs) > _UNGROUPED}
    drawn_alone = {run for version, runs in given.items() if version not in many for run in runs}
    hidden = {run for runs in many.values() for run in runs} - drawn_alone
    kept = [
        edge
        for edge in edges
        if edge.source not in hidden
        and not (edge.kind == "given" and edge.source in many and edge.target not in writers)
        and not (many and edge.kind == "said" and edge.source in writers and edge.target not in echoed)
    ]
    labels = {
        f"{version}/runs": f"{'at least ' * is_capped}{counted(len(runs), 'run')}"
        for version, runs in many.items()
    }
    return [*kept, *(Edge(version, f"{version}/runs", "given") for version in many)], labels


def _upstream(tx: ReadTransaction, roots: list[str]) -> Iterator[Edge]:
    frontier = set(roots)
    seen = set(frontier)
    while frontier:
        for version in sorted(frontier):
            yield from _origin(tx, tx.get(VersionRow, version))
        parents = tx.having_any(LineageRow, "child", frontier)
        yield from (Edge(link.parent, link.child, "derived") for link in parents)
        frontier = {link.parent for link in parents} - seen
        seen |= frontier


def _downstream(tx: ReadTransaction, roots: list[str], most: int) -> Iterator[Edge]:
    spread = links.spread(tx, roots, most)
    chain = dict.fromkeys([*roots, *(row.id for row in spread.versions)])
    yield from (Edge(*link) for link in spread.links)
    for row in tx.having_any(VersionRow, "id", chain):
        if (earlier := version_id(row.memory, row.number - 1)) in chain:
            yield Edge(earlier, row.id, "edited")
    for row in spread.versions:
        yield from _origin(tx, row)
    for run, uses in links.shown_by_run(tx, chain, most).items():
        yield from (Edge(use.version, run, "given") for use in uses)
    for output, via, _ in impact.reached(tx, chain, most)[0]:
        if any(arrival.route == "same_run" for arrival in via.values()):
            yield Edge(output.run, output.id, "said")


def _origin(tx: ReadTransaction, version: VersionRow) -> Iterator[Edge]:
    if version.run and tx.actor(version.author).kind != "person":
        yield Edge(version.run, version.id, "wrote")
        if output := links.echoed_output(tx, version.id):
            yield Edge(version.run, output, "said")
            yield Edge(output, version.id, "loop")


def _depths(roots: list[str], edges: list[Edge]) -> dict[str, int]:
    """Breadth first: forwards from the memory, and then backwards from all that this found."""
    depths = dict.fromkeys(roots, 0)
    for step in (1, -1):
        following = defaultdict(list)
        for edge in edges:
            near, far = (edge.source, edge.target)[::step]
            following[near].append(far)
        queue = list(depths)
        for node in queue:  # it grows while it is read
            for other in following[node]:
                if other not in depths:
                    depths[other] = depths[node] + step
                    queue.append(other)
    return depths


def _node(tx: ReadTransaction, node: str, depth: int) -> Node:
    if node.startswith("r"):
        return Node(node, "run", sealed.run_labels(tx, node).label, depth)
    text = sealed.step(tx, node).text if node.startswith("s") else sealed.memory_text(tx, node)
    label = text and one_line(text, _LABEL)
    if node.startswith("s"):
        return Node(node, "output", "" if label is None and tx.is_readable(node) else label, depth)
    version = tx.get(VersionRow, node)
    return Node(
        node, "memory", label, depth, versions.state_of(tx, tx.get(MemoryRow, version.memory), version)
    )
