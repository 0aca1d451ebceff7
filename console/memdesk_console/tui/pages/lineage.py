"""Where a memory came from and where it went, as two trees of rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rich.text import Text

from memdesk import Desk, Memory
from memdesk_console import render
from memdesk_console.render.provenance import affected_card
from memdesk_console.render.runs import said
from memdesk_console.render.words import caution, dim, joined, line
from memdesk_console.tui.model import Entry, Link, Listing, Page
from memdesk_console.tui.pages.entries import STEPS_PREVIEWED, ago, aside, row, snippet
from memdesk_console.tui.pages.people import PeoplePage
from memdesk_console.tui.query import Query
from memdesk_store.core import labels
from memdesk_store.tracing.views import Edge, EdgeKind, Node

_GROUP = "Enter lists the people whom these runs answered."


def entries(desk: Desk, memory: Memory) -> Iterator[Entry]:
    graph = desk.lineage(memory.id, grouped=True)
    nodes = {node.id: node for node in graph.nodes}
    roots = [node for node in nodes if node.partition("@")[0] == memory.id]
    for label, forwards in (("came from", False), ("went to", True)):
        for number, (branch, kind, target) in enumerate(tree(graph.edges, roots, forwards=forwards)):
            node = nodes[target]
            word = labels.EDGE[kind].forwards if forwards else labels.EDGE[kind].backwards
            state = render.state_label(node.state) if node.state and node.state != "active" else None
            name = _name(node)
            how = caution(word) if kind == "loop" else dim(word)
            shown = row("" if number else label, joined(dim(branch), how, state, name, by=" "))
            if node.kind == "group":
                people = PeoplePage(desk, node.id.partition("/")[0])
                yield Entry(
                    f"{label}/{people.memory}/runs",
                    shown,
                    partial(Text, _GROUP),
                    link=people,
                    name=people.memory,
                )
                continue
            link = Link("why" if node.kind == "output" else node.kind, node.id)
            entry = Entry(f"{label}/{node.id}", shown, partial(snippet, node.label), link=link)
            yield replace(entry, expand=partial(_in_full, desk, node, entry))
    if graph.omitted:
        more = f"{graph.omitted:,} more are left out. The impact lists every output."
        yield Entry("omitted", row("", dim(more)), partial(Text, more))


def tree(edges: Sequence[Edge], roots: list[str], *, forwards: bool) -> Iterator[tuple[str, EdgeKind, str]]:
    """Yield each node once, under its parent nearest to a root: its branch lines, edge kind and id."""
    following: dict[str, list[tuple[EdgeKind, str]]] = defaultdict(list)
    for edge in edges:
        near, far = (edge.source, edge.target) if forwards else (edge.target, edge.source)
        following[near].append((edge.kind, far))
    children: dict[str, list[tuple[EdgeKind, str]]] = defaultdict(list)
    reached = list(roots)
    for node in reached:  # it grows while it is read
        for kind, far in following[node]:
            if far not in reached:
                reached.append(far)
                children["" if node in roots else node].append((kind, far))

    def below(node: str, indent: str) -> Iterator[tuple[str, EdgeKind, str]]:
        for number, (kind, child) in enumerate(children[node], 1):
            is_last = number == len(children[node])
            yield indent + ("└─" if is_last else "├─"), kind, child
            yield from below(child, indent + ("   " if is_last else "│  "))

    return below("", "")


def _name(node: Node) -> Text:
    if node.kind == "run" and not node.label:
        return Text(node.id)
    return dim(labels.RUN_NOTE["not_recorded"]) if node.label == "" else snippet(node.label)


def _in_full(desk: Desk, node: Node, entry: Entry) -> Entry:
    if node.kind == "memory":
        memory = desk.show(node.id)
        return replace(entry, detail=partial(render.memory_card, memory), record=memory)
    if node.kind == "run":
        trace = desk.runs(node.id, limit=STEPS_PREVIEWED)
        return replace(entry, detail=partial(render.run_trace, trace), record=trace)
    return replace(entry, detail=partial(render.why, desk.why(node.id)))


@dataclass(eq=False)
class ImpactPage(Page):
    NAME = "Impact"

    memory: str

    def fetch(self, query: Query) -> Listing:
        impact = self.desk.impact(self.memory, limit=query.limit, after=query.after, people=False)
        found = [
            Entry(
                output.id,
                row(line(output.run or output.run_id), said(output.text, output.erased, 160)),
                partial(affected_card, output),
                link=Link("why", output.id),
                aside=aside(output.subject),
                when=ago(output.at),
                cursor=output.id,
            )
            for output in impact.outputs
        ]
        title = f"{'Some of the outputs' if impact.capped else 'Outputs'} that {self.memory} had reached"
        return Listing(f"{title}, oldest first", found, len(found) == query.limit)
