"""LangGraph's store interface, carried out as reads and writes of Memdesk's entries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    validate_op_namespace,
)

from memdesk._async import AsyncDesk, awaited
from memdesk._desk import Desk
from memdesk._run import Run
from memdesk.langgraph import _values
from memdesk.langgraph._callback import Recorder
from memdesk.langgraph._invocation import Invocation
from memdesk.langgraph._namespaces import Namespaces
from memdesk_store.connectors.entries import reading, writing
from memdesk_store.connectors.entries.reading import Entry
from memdesk_store.connectors.entries.visibility import EntryLayer
from memdesk_store.connectors.entries.writing import EntryChange
from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.storage.transport import Transport


class MemdeskStore(BaseStore):
    """Takes the place of SqliteStore. Long-term puts and deletes wait for review, and every read is logged.

    `namespaces` gives each pattern its layer, as in `{"memories/{subject}": "long_term"}`. The first pattern
    that a namespace begins with applies. Without `{subject}`, it is about nobody.
    """

    supports_ttl = True

    def __init__(
        self,
        desk: Desk | AsyncDesk,
        namespaces: Mapping[str, EntryLayer],
        *,
        agent: str | None = None,
        project: str | None = None,
    ) -> None:
        self._desk, self._agent, self._project = awaited(desk), agent, project
        self._namespaces = Namespaces(namespaces)

    def callback(self, subject: str | None = None, *, task: str | None = None) -> BaseCallbackHandler:
        """Makes each invocation one run, with its input, tool calls and answers, so that `why` explains it.

        `subject` is the person whom the graph is talking to. `task` defaults to the thread.
        """
        return Recorder(self, partial(self._start, task=task), inputs.optional_name(subject, "subject"))

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads do not see the batch's writes."""
        ops = list(ops)
        changes: dict[str | None, list[EntryChange]] = defaultdict(list)
        for op in ops:
            validate_op_namespace(op)
            if isinstance(op, PutOp):
                subject, layer = self._namespaces.resolve(op.namespace)
                changes[subject].append(_change(op, layer, shared=subject is None))
        with self._invocation() as (invocation, node):
            results = [self._read(op, invocation, node) for op in ops]
            for subject, of_subject in changes.items():
                self._call(writing.write, invocation.run_about(subject).id, of_subject)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await self._desk._in_thread(partial(self.batch, list(ops)))  # with the graph's context

    @property
    def _call(self) -> Transport:
        return self._desk._opened()._transport

    def _start(self, label: str | None, **labels: Any) -> Run:
        return self._desk._opened().run(label, agent=self._agent, project=self._project, **labels)

    @contextmanager
    def _invocation(self) -> Iterator[tuple[Invocation, str | None]]:
        """This call's invocation and node. Without our callback, each call is an invocation of its own."""
        config = var_child_runnable_config.get() or {}
        thread, manager = config.get("configurable", {}).get("thread_id"), config.get("callbacks")
        ours = (h for h in getattr(manager, "handlers", ()) if isinstance(h, Recorder) and h.store is self)
        recorder = next(ours, None) or Recorder(self, self._start, None)
        invocation, is_new = recorder.invocation(getattr(manager, "parent_run_id", None), thread)
        try:
            yield invocation, config.get("metadata", {}).get("langgraph_node")
        finally:
            if is_new:
                invocation.end()

    def _read(self, op: Op, invocation: Invocation, node: str | None) -> Result:
        if isinstance(op, GetOp):
            subject, layer = self._namespaces.resolve(op.namespace)
            run = invocation.run_about(subject).id
            found = self._call(
                reading.get, run, op.namespace, op.key, layer=layer, shared=not subject, place=node
            )
            return Item(**_fields(found[0])) if found else None
        if isinstance(op, SearchOp):
            return self._search(op, invocation, node)
        return self._list(op, invocation, node) if isinstance(op, ListNamespacesOp) else None

    def _search(self, op: SearchOp, invocation: Invocation, node: str | None) -> list[SearchItem]:
        prefix = op.namespace_prefix
        if not self._namespaces.resolve_below(prefix):
            self._namespaces.resolve(prefix)  # raises, naming the patterns that there are
        if op.limit == 0:
            return []
        run, within = self._within(prefix, invocation)
        asked: dict[str, Any] = {"query": op.query, "where": _values.of_filter(op.filter)}
        found = self._call(
            reading.search, run, prefix, limit=op.limit, offset=op.offset, place=node, **asked, **within
        )
        return [SearchItem(**_fields(entry), score=entry.score) for entry in found]

    def _list(self, op: ListNamespacesOp, invocation: Invocation, node: str | None) -> list[tuple[str, ...]]:
        conditions = op.match_conditions or ()
        begins = next((condition.path for condition in conditions if condition.match_type == "prefix"), ())
        prefix = list(takewhile(lambda label: label != "*", begins))
        run, within = self._within(prefix, invocation)
        found = {
            tuple(name.namespace[: op.max_depth])
            for name in self._call(reading.names, run, prefix, place=node, **within)
            if all(_meets(name.namespace, condition) for condition in conditions)
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    def _within(self, prefix: Sequence[str], invocation: Invocation) -> tuple[str, dict[str, Any]]:
        """The id of the run that reads below a prefix, and the arguments that limit what it reads."""
        placements = self._namespaces.resolve_below(prefix)
        named, layers = [each.subject for each in placements], {each.layer for each in placements}
        run = invocation.run_about(next(filter(None, named), None))
        return run.id, {"layer": layers.pop() if len(layers) == 1 else None, "shared": None in named}


def _change(op: PutOp, layer: EntryLayer, *, shared: bool) -> EntryChange:
    if not (op.value is None or isinstance(op.value, Mapping)):
        raise InputError(f"The value must be a dictionary, not {type(op.value).__name__}.")
    value = None if op.value is None else _values.of_put(dict(op.value))
    expires_at = None if op.ttl is None else datetime.now(UTC) + timedelta(minutes=op.ttl)
    return EntryChange(op.namespace, op.key, value, layer, shared, expires_at)


def _fields(entry: Entry) -> dict[str, Any]:
    return {
        "namespace": tuple(entry.namespace),
        "key": entry.key,
        "value": entry.value if isinstance(entry.value, dict) else {"text": entry.value},
        "created_at": entry.created_at,
        "updated_at": entry.updated_at,
    }


def _meets(namespace: list[str], condition: MatchCondition) -> bool:
    length = len(condition.path)
    part = namespace[:length] if condition.match_type == "prefix" else namespace[len(namespace) - length :]
    pairs = zip(condition.path, part, strict=False)
    return len(namespace) >= length and all(wanted in ("*", label) for wanted, label in pairs)
