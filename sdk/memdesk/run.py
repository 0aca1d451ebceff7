"""What an agent does during one run."""

from collections.abc import Sequence
from datetime import datetime
from types import EllipsisType, TracebackType
from typing import Literal, Self

from memdesk_store import runs
from memdesk_store.memories import propose
from memdesk_store.memories.propose import NewMemory
from memdesk_store.provenance import steps
from memdesk_store.recall.recall import recall
from memdesk_store.store import Caller
from memdesk_store.views import Memory, Recall, Step
from memdesk_store.vocabulary import Role, ScopeLabel


class Run:
    """One execution of an agent, made by `Desk.run`. Leaving its `with` block ends it.

    Each call is durable and logged when it returns. Repeating a call with the same `idempotency_key`
    returns the first result and stores nothing.
    """

    def __init__(self, agent: Caller, run_id: str) -> None:
        self._agent = agent
        self.id = run_id

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        runs.end(self._agent, self.id, failed=error is not None)

    def end(self) -> None:
        """End a run that is used without `with`."""
        runs.end(self._agent, self.id)

    def recall(
        self, query: str, *, limit: int = 5, budget: int | None = None, idempotency_key: str | None = None
    ) -> Recall:
        """The best approved memories and live notes in this run's scope, within `budget` tokens."""
        return recall(
            self._agent, self.id, query, limit=limit, budget=budget, idempotency_key=idempotency_key
        )

    def message(self, text: str, *, role: Role = "user", idempotency_key: str | None = None) -> Step:
        """Record something that the agent was told."""
        return steps.message(self._agent, self.id, text, role=role, idempotency_key=idempotency_key)

    def tool_call(self, name: str, text: str = "", *, idempotency_key: str | None = None) -> Step:
        """Record the use of a tool, with as much of its input and result as is worth keeping."""
        return steps.tool_call(self._agent, self.id, name, text, idempotency_key=idempotency_key)

    def output(self, text: str, *, cites: Sequence[str] = (), idempotency_key: str | None = None) -> Step:
        """Record something that the agent said or did. `Desk.why` takes the result's id."""
        return steps.output(self._agent, self.id, text, cites=cites, idempotency_key=idempotency_key)

    def note(
        self,
        text: str,
        *,
        layer: Literal["session", "task"] = "session",
        evidence: str | None = None,
        key: str | None = None,
        derived_from: Sequence[str] = (),
        expires_at: datetime | str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Keep something for this conversation or task, without review. The same `key` overwrites it."""
        new = NewMemory(text, layer, evidence, key=key, derived_from=derived_from, expires_at=expires_at)
        return propose.note(self._agent, self.id, new, idempotency_key)

    def propose(
        self,
        text: str,
        *,
        evidence: str | None = None,
        layer: Literal["long_term", "external"] = "long_term",
        subject: str | EllipsisType | None = ...,
        scope: Sequence[ScopeLabel] | None = None,
        key: str | None = None,
        replaces: str | None = None,
        derived_from: Sequence[str] = (),
        expires_at: datetime | str | None = None,
        idempotency_key: str | None = None,
    ) -> Memory:
        """Ask for a long-term memory. Nobody recalls it until a person approves it.

        It is about the run's subject unless `subject` names another, or is None for nobody. `scope` lists
        the labels that a later run must share with this one; the default is user and project. With
        `replaces`, or a `key` used before, it is a new version, and the approved one stays live meanwhile.
        """
        new = NewMemory(text, layer, evidence, subject, scope, key, replaces, derived_from, expires_at)
        return propose.propose(self._agent, self.id, new, idempotency_key)
