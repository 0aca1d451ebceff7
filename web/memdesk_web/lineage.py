"""Laying out a memory's lineage: a row for each step from its origin, top to bottom."""

from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from memdesk_store.tracing.views import Edge, Lineage, Node

MOST_DRAWN = 30
WIDTH, HEIGHT = 150, 58  # of a box
_ACROSS, _DOWN, _MARGIN = WIDTH + 14, HEIGHT + 30, 12
_CENTRED = 3  # boxes across. A wider drawing scrolls, so its rows start at the left, where they are in view


@dataclass(frozen=True)
class Box:
    node: Node
    x: float
    y: float
    width = WIDTH
    height = HEIGHT


@dataclass(frozen=True)
class Arrow:
    edge: Edge
    path: str


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]
    omitted: int


def draw(lineage: Lineage) -> Drawing:
    rows = _rows(lineage)
    widest = max(map(len, rows))
    boxes: dict[str, Box] = {}
    for number, row in enumerate(rows):
        row.sort(
            key=lambda node: (not _is_the_memory(node), _mean_source_x(node, lineage.edges, boxes), node.id)
        )
        for column, node in enumerate(row):
            indent = (widest - len(row)) / 2 if widest <= _CENTRED else 0
            x = _MARGIN + (column + indent) * _ACROSS
            boxes[node.id] = Box(node, x, _MARGIN + number * _DOWN)
    arrows = [Arrow(edge, _path(boxes[edge.source], boxes[edge.target])) for edge in lineage.edges]
    width, height = (widest - 1) * _ACROSS + WIDTH, (len(rows) - 1) * _DOWN + HEIGHT
    return Drawing(width + 2 * _MARGIN, height + 2 * _MARGIN, list(boxes.values()), arrows, lineage.omitted)


def _rows(lineage: Lineage) -> list[list[Node]]:
    """Group nodes by depth, moving each below its source: a memory goes under the run that wrote it."""
    depth = {node.id: node.depth for node in lineage.nodes}
    downward = [e for e in lineage.edges if depth[e.target] >= depth[e.source] + (e.kind == "given")]
    for _ in lineage.nodes:
        for edge in downward:
            depth[edge.target] = max(depth[edge.target], depth[edge.source] + 1)
    ordered = sorted(lineage.nodes, key=lambda node: depth[node.id])
    return [list(row) for _, row in groupby(ordered, lambda node: depth[node.id])]


def _is_the_memory(node: Node) -> bool:
    return node.kind == "memory" and node.depth == 0


def _mean_source_x(node: Node, edges: list[Edge], placed: dict[str, Box]) -> float:
    """Ordering a row by where its sources stand keeps arrows from crossing."""
    return fmean([placed[e.source].x for e in edges if e.target == node.id and e.source in placed] or [0])


def _path(source: Box, target: Box) -> str:
    x1, x2 = source.x + WIDTH / 2, target.x + WIDTH / 2
    y1, out = (source.y + HEIGHT, 22) if target.y > source.y else (source.y, -22)
    y2, into = (target.y + HEIGHT, 22) if target.y < source.y else (target.y, -22)
    return f"M{x1} {y1}C{x1} {y1 + out} {x2} {y2 + into} {x2} {y2}"
