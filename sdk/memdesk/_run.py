"""What an agent does during one run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from types import EllipsisType, TracebackType
from typing import Any, Literal, Self

from pydantic import BaseModel

from memdesk_store.advice import remembering
from memdesk_store.core import inputs
from memdesk_store.core.views import Memory
from memdesk_store.core.vocabulary import EvidenceSource, Kind, Report, Role, ScopeLabel, Sensitivity
from memdesk_store.memory import fact_checks, propose, runs, tasks
from memdesk_store.recall import disclosure, recall
from memdesk_store.recall import views as recalls
from memdesk_store.storage.transport import Transport
from memdesk_store.tracing import record_steps
from memdesk_store.tracing import views as traces


class Run:
    """One execution of an agent, made by `Desk.run`. Leaving its `with` block ends it.

    Each call is durable and logged when it returns. Repeating a call with the same `idempotency_key`
    returns the first result and stores nothing.
    """

    def __init__(self, call: Transport, run_id: str) -> None:
        self._call = call
        self.id = run_id

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._call(runs.end, self.id, failed=error is not None)

    def end(self) -> None:
        """End a run that is used without `with`."""
        self._call(runs.end, self.id)

    def recall(
        self,
        query: str,
        *,
        limit: int = 5,
        budget: int | None = None,
        index: bool = False,
        filters: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> recalls.Recall:
        """The pinned memories and the best `limit` matches in this run's scope, within `budget` tokens.

        With `index`, each text is cut to its opening words; `expand` gives the rest. `filters` has
        the metadata that a memory must have, and may name its `kind` and the period `since` and `until`.
        """
        return self._call(
            recall.recall,
            self.id,
            query,
            limit=limit,
            budget=budget,
            index=index,
            filters=filters,
            idempotency_key=idempotency_key,
        )

    def prompt(self, memories: Sequence[recalls.Hit | str], *, index: bool = False) -> str:
        """A block that marks these hits or ids as data to cite. They are logged as placed in the prompt."""
        named = [memories] if isinstance(memories, str | recalls.Hit) else memories
        refs = [memory.ref if isinstance(memory, recalls.Hit) else memory for memory in named]
        return self._call(disclosure.prompt, self.id, refs, index=index)

    def summary(self) -> recalls.Summary:
        """How many memories this run could recall, by layer and kind."""
        return self._call(disclosure.summary, self.id)

    def expand(self, memory: str, *, to: recalls.Depth = "text") -> recalls.Expansion:
        """One memory in full; with its "evidence"; or with that and the "trace" that led up to it."""
        return self._call(disclosure.expand, self.id, memory, to=to)

    def message(self, text: str, *, role: Role = "user", idempotency_key: str | None = None) -> traces.Step:
        """Record something that the agent was told."""
        return self._call(record_steps.message, self.id, text, role=role, idempotency_key=idempotency_key)

    def tool_call(self, name: str, text: str = "", *, idempotency_key: str | None = None) -> traces.Step:
        """Record the use of a tool, with as much of its input and result as is worth keeping."""
        return self._call(record_steps.tool_call, self.id, name, text, idempotency_key=idempotency_key)

    def output(
        self, text: str, *, cites: Sequence[str] = (), idempotency_key: str | None = None
    ) -> traces.Step:
        """Record something that the agent said or did. `Desk.why` takes the result's id."""
        return self._call(record_steps.output, self.id, text, cites=cites, idempotency_key=idempotency_key)

    def note(
        self,
        text: str,
        *,
        layer: Literal["session", "task"] = "session",
        evidence: str | None = None,
        key: str | None = None,
        derived_from: Sequence[str] = (),
        expires_at: datetime | str | None = None,
        metadata: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Keep something for this conversation or task, without review. The same `key` overwrites it."""
        new = propose.NewNote(
            text,
            layer=layer,
            evidence=evidence,
            key=key,
            derived_from=derived_from,
            expires_at=expires_at,
            metadata=metadata,
        )
        return self._call(propose.note, self.id, new, idempotency_key)

    def propose(
        self,
        text: str,
        *,
        evidence: str | None = None,
        evidence_from: EvidenceSource | None = None,
        kind: Kind | None = None,
        confidence: float | None = None,
        sensitivity: Sensitivity | None = None,
        owner: str | None = None,
        layer: Literal["long_term", "external"] = "long_term",
        subject: str | EllipsisType | None = ...,
        scope: Sequence[ScopeLabel] | None = None,
        key: str | None = None,
        replaces: str | None = None,
        derived_from: Sequence[str] = (),
        expires_at: datetime | str | None = None,
        metadata: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Ask for a long-term memory. Nobody recalls it until a person, or a rule of the policy, approves it.

        It is about the run's subject unless `subject` names another, or is None for nobody. `scope` lists
        the labels that a later run must share with this one; the default is user and project. With
        `replaces`, or a `key` used before, it is a new version, and the approved one stays live meanwhile.
        """
        new = propose.NewMemory(
            text,
            layer=layer,
            evidence=evidence,
            subject=subject,
            scope=scope,
            key=key,
            replaces=replaces,
            derived_from=derived_from,
            expires_at=expires_at,
            kind=kind,
            owner=owner,
            sensitivity=sensitivity,
            confidence=confidence,
            evidence_from=evidence_from,
            metadata=metadata,
        )
        return self._call(propose.propose, self.id, new, idempotency_key)

    def remember(
        self,
        messages: str | Mapping[str, Any] | Sequence[Any] = (),
        *,
        wait: float = inputs.MODEL_WAIT_SECONDS,
        idempotency_key: str | None = None,
    ) -> remembering.Remembered:
        """Record chat messages, and have the model propose what is worth keeping from the run so far.

        It returns within `wait` seconds with the proposals made by then; a slow or failing model reads the
        rest later. With no model set, it keeps the messages and raises InputError.
        """
        return self._call(
            remembering.remember,
            self.id,
            as_messages(messages),
            wait=wait,
            idempotency_key=idempotency_key,
        )

    def observe(
        self,
        text: str,
        *,
        system: str,
        reference: str,
        subject: str | EllipsisType | None = ...,
        scope: Sequence[ScopeLabel] | None = None,
        metadata: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Record an external fact as its system of record has it now. The same text only renews it."""
        seen = fact_checks.Observation(text, system, reference, subject, scope, metadata)
        return self._call(fact_checks.observe, self.id, seen, idempotency_key)

    def report(
        self, memory: str, verdict: Report, *, reason: str | None = None, idempotency_key: str | None = None
    ) -> Memory:
        """Say that a live memory proved "wrong" or was "confirmed". The result has its state, and no text."""
        return self._call(
            fact_checks.report, self.id, memory, verdict, reason=reason, idempotency_key=idempotency_key
        )

    def checkpoint(self, state: Any, *, idempotency_key: str | None = None) -> Memory:
        """Save where the task stands, as any JSON value."""
        return self._call(tasks.checkpoint, self.id, state, idempotency_key)

    def resume(self) -> tasks.TaskState:
        """The last checkpoint and the notes that earlier runs of this task left."""
        return self._call(tasks.resume, self.id)


_MESSAGE_FIELDS = {
    *("role", "type", "name", "content", "text", "output"),
    *(
        "tool_calls",
        "function",
        "custom",
        "id",
        "call_id",
        "tool_call_id",
        "tool_use_id",
    ),  # which tool it was
}


def as_messages(given: object) -> list[Any]:
    """One message or several, as JSON."""
    return list(map(_message, given if isinstance(given, list | tuple) else [given]))


def _message(given: Any) -> Any:
    """A string is the user's."""
    return {"role": "user", "content": given} if isinstance(given, str) else _as_json(given)


def _as_json(given: Any) -> Any:
    """The chat clients' and LangChain's own messages are pydantic models, and so are the parts of some."""
    if isinstance(given, BaseModel):
        return given.model_dump(mode="json", include=_MESSAGE_FIELDS)
    if isinstance(given, Mapping):
        return {name: _as_json(value) for name, value in given.items()}
    return list(map(_as_json, given)) if isinstance(given, list) else given
