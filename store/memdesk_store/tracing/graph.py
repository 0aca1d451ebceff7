"""A memory's lineage as nodes and edges, for drawing."""

from collections import defaultdict
from collections.abc import Iterator

from memdesk_store.core import inputs
from memdesk_store.core.display import one_line
from memdesk_store.core.ids import version_id
from memdesk_store.memory import lineage as links
from memdesk_store.memory import sealed, versions
from memdesk_store.storage.db.tables import LineageRow, MemoryRow, VersionRow
from memdesk_store.storage.store import Caller
from memdesk_store.storage.transaction import ReadTransaction
from memdesk_store.tracing import impact
from memdesk_store.tracing.views import Edge, Lineage, Node

_LABEL = 80


def lineage(caller: Caller, memory: str, *, limit: int = 200) -> Lineage:
    """Return where a memory came from and where it went. Past `limit` nodes, the farthest are left out."""
    inputs.count(limit, "limit")
    with caller.reading() as tx:
        _, roots = impact.starting_from(tx, memory)
        edges = list(
            dict.fromkeys([*_upstream(tx, roots), *_downstream(tx, roots, max(limit, impact.MOST_FOLLOWED))])
        )
        depths = _depths(roots, edges)
        nearest = sorted(depths, key=lambda node: abs(depths[node]))[:limit]
        nodes = [_node(tx, node, depths[node]) for node in sorted(nearest, key=depths.__getitem__)]
        kept = set(nearest)
        return Lineage(
            nodes, [e for e in edges if e.source in kept and e.target in kept], len(depths) - len(kept)
        )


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
    yield from (Edge(found.output.run, found.output.id, "said") for found in impact.reached(tx, chain, most))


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
        return Node(node, "output", label, depth)
    version = tx.get(VersionRow, node)
    return Node(
        node, "memory", label, depth, versions.state_of(tx, tx.get(MemoryRow, version.memory), version)
    )
