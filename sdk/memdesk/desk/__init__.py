"""The way into a store. Its methods are grouped by job, one file each."""

import os
from typing import Self

from memdesk._link import Local
from memdesk.desk.auditing import Auditing
from memdesk.desk.browsing import Browsing
from memdesk.desk.erasing import Erasing
from memdesk.desk.importing import Importing
from memdesk.desk.reviewing import Reviewing
from memdesk.desk.tending import Tending
from memdesk.desk.tracing import Tracing
from memdesk.desk.upkeep import Upkeep
from memdesk.run import Run
from memdesk_store import runs
from memdesk_store.home import Home
from memdesk_store.opening import open_store
from memdesk_store.store import Caller, Store


class Desk(Browsing, Reviewing, Tending, Importing, Tracing, Erasing, Auditing, Upkeep):
    """A store, as one person in one tenant uses it. Safe to share between threads.

    `home` is the store's folder; the default is MEMDESK_HOME, else the platform's data folder. `actor` is
    the name that decisions are logged under; the default is MEMDESK_ACTOR, else the login name.

    Wherever a method takes a memory, it takes `ID` or `ID@VERSION`, and any unique prefix of the id.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | Store | None = None,
        *,
        tenant: str | None = None,
        actor: str | None = None,
    ) -> None:
        store = home if isinstance(home, Store) else open_store(Home.locate(home))
        self._call = Local(Caller.person(store, actor, tenant))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._call.close()

    @property
    def warning(self) -> str | None:
        """Why the store opened for reading only, if it did."""
        return self._call.caller.store.warning if isinstance(self._call, Local) else None

    def run(
        self,
        label: str | None = None,
        *,
        agent: str | None = None,
        subject: str | None = None,
        project: str | None = None,
        task: str | None = None,
        conversation: str | None = None,
        model: str | None = None,
        agent_version: str | None = None,
        parent: str | None = None,
        memory: bool = True,
        idempotency_key: str | None = None,
    ) -> Run:
        """Start a run. `label` is your name for it, such as a ticket; task and conversation default to it."""
        new = runs.NewRun(
            label, subject, project, task, conversation, model, agent_version, parent, memory, agent
        )
        return Run(self._call, self._call(runs.start, new, idempotency_key))

    def continue_run(self, run_id: str) -> Run:
        """Add to an earlier run. Starting one under the same label makes a new run instead."""
        return Run(self._call, self._call(runs.resume, run_id))
