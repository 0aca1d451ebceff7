"""The Desk, through which a program uses a store. Its methods are grouped by job, one file each."""

import os
from typing import Self

from memdesk._desk.auditing import Auditing
from memdesk._desk.browsing import Browsing
from memdesk._desk.erasing import Erasing
from memdesk._desk.importing import Importing
from memdesk._desk.lifecycle import Lifecycle
from memdesk._desk.notifying import Notifying
from memdesk._desk.reviewing import Reviewing
from memdesk._desk.tokens import Tokens
from memdesk._desk.tracing import Tracing
from memdesk._desk.upkeep import Upkeep
from memdesk._run import Run
from memdesk_store.core.errors import InputError
from memdesk_store.memory import runs
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller, Store
from memdesk_store.storage.transport import LocalTransport


def server_address(home: object) -> str | None:
    """The address of the server that a Desk's `home` stands for, or None for a store on this machine."""
    address = home or os.environ.get("MEMDESK_URL")
    return address if isinstance(address, str) and ("://" in address or not home) else None


class Desk(Tokens, Notifying, Browsing, Reviewing, Lifecycle, Importing, Tracing, Erasing, Auditing, Upkeep):
    """A store, as one person in one tenant uses it. Safe to share between threads.

    `home` is the store's folder or its server's address. The default is MEMDESK_URL, else MEMDESK_HOME,
    else the platform's data folder. A server needs a `token` (MEMDESK_TOKEN), which also sets the tenant,
    the name and the role, and gets `timeout` seconds to answer. In a folder, decisions are logged under
    `actor` (MEMDESK_ACTOR, else the login name).

    Wherever a method takes a memory, it takes `ID` or `ID@VERSION`, and any unique prefix of the id.
    """

    def __init__(
        self,
        home: str | os.PathLike[str] | Store | None = None,
        *,
        token: str | None = None,
        tenant: str | None = None,
        actor: str | None = None,
        timeout: float = 30,
        read_only: bool = False,
    ) -> None:
        if (address := server_address(home)) is not None:
            from memdesk._remote import Remote

            if tenant or actor:
                raise InputError("On a server, the token sets the tenant and the actor. Leave those out.")
            self._transport = Remote(address, token, timeout=timeout, read_only=read_only)
        elif token:
            raise InputError("A token is for a server. Give its address, beginning with https:// or http://.")
        else:
            store = home if isinstance(home, Store) else open_store(Home.locate(home))
            caller = Caller.person(store, actor, tenant)
            self._transport = LocalTransport(caller.read_only() if read_only else caller)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._call.close()

    @property
    def is_remote(self) -> bool:
        """Whether the store is reached through a server, and so has no files here."""
        return not isinstance(self._transport, LocalTransport)

    @property
    def warning(self) -> str | None:
        """Why the store opened for reading only, if it did."""
        return self._transport.caller.store.warning if isinstance(self._transport, LocalTransport) else None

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
            label=label,
            subject=subject,
            project=project,
            task=task,
            conversation=conversation,
            model=model,
            agent_version=agent_version,
            parent=parent,
            memory=memory,
            agent=agent,
        )
        return Run(self._transport, self._transport(runs.start, new, idempotency_key))

    def continue_run(self, run_id: str) -> Run:
        """Add to an earlier run. Starting one under the same label makes a new run instead."""
        return Run(self._transport, self._transport(runs.resume, run_id))
