"""`Desk` and `Run` for asyncio. Each method is the blocking one, called in a thread."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Iterator
from concurrent.futures import Future
from functools import partial, wraps
from types import TracebackType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from memdesk import _backlog
from memdesk._desk import Desk, server_address
from memdesk._run import Run
from memdesk._workers import Workers, finished
from memdesk_store.storage.store import Store

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _of_run(
    method: Callable[Concatenate[Run, Arguments], Result],
) -> Callable[Concatenate["AsyncRun", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(self: "AsyncRun", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await self._in_thread(partial(method, self._run, *args, **kwargs))

    return call


def _of_desk(
    method: Callable[Concatenate[Desk, Arguments], Result],
) -> Callable[Concatenate["AsyncDesk", Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(self: "AsyncDesk", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await self._in_thread(lambda: method(self._opened(), *args, **kwargs))

    return call


def _without_desk(function: Callable[Arguments, Result]) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    @wraps(function)
    async def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await asyncio.to_thread(function, *args, **kwargs)

    return call


def _starting(
    method: Callable[Concatenate[Desk, Arguments], Run],
) -> Callable[Concatenate["AsyncDesk", Arguments], "_Starting"]:
    @wraps(method)
    def call(self: "AsyncDesk", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> "_Starting":
        return _Starting(self._workers, lambda: method(self._opened(), *args, **kwargs))

    call.__annotations__ = {**method.__annotations__, "return": AsyncRun}
    return call


def _overloaded(method: Callable[..., Any]) -> Callable[..., Any]:
    """A type checker would otherwise keep only the first of a method's signatures."""
    return method


class AsyncRun:
    """A `Run` whose methods are awaited. Leaving its `async with` block ends it, also on cancellation."""

    def __init__(self, workers: Workers, run: Run) -> None:
        self._workers, self._run = workers, run
        self.id = run.id

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await finished(self._workers.after(self, partial(self._run.__exit__, kind, error, traceback)))

    async def end(self) -> None:
        """End a run that is used without `async with`, after any of its calls that are still under way."""
        await self.__aexit__(None, None, None)

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._workers.start(work, self))

    recall = _of_run(Run.recall)
    prompt = _of_run(Run.prompt)
    summary = _of_run(Run.summary)
    expand = _of_run(Run.expand)
    message = _of_run(Run.message)
    tool_call = _of_run(Run.tool_call)
    output = _of_run(Run.output)
    note = _of_run(Run.note)
    propose = _of_run(Run.propose)
    remember = _of_run(Run.remember)
    observe = _of_run(Run.observe)
    report = _of_run(Run.report)
    checkpoint = _of_run(Run.checkpoint)
    resume = _of_run(Run.resume)


class _Starting:
    """A run that starts when it is awaited, or when its `async with` block is entered."""

    def __init__(self, workers: Workers, start: Callable[[], Run]) -> None:
        self._workers, self._start = workers, start

    def __await__(self) -> Generator[Any, None, AsyncRun]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncRun:
        starting = self._workers.start(self._start, self)
        try:
            self._run = AsyncRun(self._workers, await asyncio.wrap_future(starting))
        except asyncio.CancelledError as cancellation:
            self._workers.after(self, partial(_abandon, starting, cancellation))
            raise
        return self._run

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        await self._run.__aexit__(kind, error, traceback)


def _abandon(starting: Future[Run], cause: BaseException) -> None:
    """End, as failed, a run that started after its caller had stopped waiting."""
    if not starting.cancelled():
        starting.result().__exit__(type(cause), cause, None)


def awaited(desk: "Desk | AsyncDesk") -> "AsyncDesk":
    """For an integration that takes either kind. A Desk stays its owner's to close."""
    if isinstance(desk, AsyncDesk):
        return desk
    wrapped = AsyncDesk()
    wrapped._desk = desk
    return wrapped


class AsyncDesk:
    """A `Desk` whose methods are awaited. It takes the same arguments, and opens the store on first use.

    A call that is cancelled is done whole or not at all. Give it an `idempotency_key` to repeat it safely.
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
        self._open = partial(
            Desk, home, token=token, tenant=tenant, actor=actor, timeout=timeout, read_only=read_only
        )
        self._is_remote = server_address(home) is not None
        self._desk: Desk | None = None
        self._opening = threading.Lock()
        self._workers = Workers()
        self._closing: Future[None] | None = None

    async def __aenter__(self) -> Self:
        await self._in_thread(self._opened)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the store, after the calls that are still under way."""
        await finished(self._begin_closing())

    @property
    def is_remote(self) -> bool:
        """Whether the store is reached through a server, and so has no files here."""
        return self._desk.is_remote if self._desk else self._is_remote

    @property
    def warning(self) -> str | None:
        """Why the store opened for reading only, if it has been opened and did."""
        return self._desk.warning if self._desk else None

    async def log_leaves(self) -> Iterator[str]:
        """The whole log as it is hashed, for `verify_log` to check. It is read into memory."""
        return iter(await self._in_thread(lambda: [*self._opened().log_leaves()]))

    def _close(self) -> None:
        _backlog.wait()  # which may yet open the Desk
        if self._desk:
            self._desk.close()

    def _begin_closing(self) -> Future[None]:
        self._closing = self._closing or self._workers.close(self._close)
        return self._closing

    def _opened(self) -> Desk:
        """The blocking Desk. Never call this on the event loop."""
        with self._opening:
            self._desk = self._desk or self._open()
            return self._desk

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._workers.start(work))

    run = _starting(Desk.run)
    continue_run = _starting(Desk.continue_run)

    whoami = _of_desk(Desk.whoami)
    create_token = _of_desk(Desk.create_token)
    tokens = _of_desk(Desk.tokens)
    revoke_token = _of_desk(Desk.revoke_token)

    add_channel = _of_desk(Desk.add_channel)
    channels = _of_desk(Desk.channels)
    test_channel = _of_desk(Desk.test_channel)
    remove_channel = _of_desk(Desk.remove_channel)

    inbox = _of_desk(Desk.inbox)
    groups = _of_desk(Desk.groups)
    list = _of_desk(Desk.list)
    search = _of_desk(Desk.search)
    show = _of_desk(Desk.show)
    context = _of_desk(Desk.context)

    approve = _of_desk(Desk.approve)
    reject = _of_desk(Desk.reject)
    snooze = _of_desk(Desk.snooze)
    edit = _of_desk(Desk.edit)
    correct = _of_desk(Desk.correct)
    rollback = _of_desk(Desk.rollback)
    expire = _of_desk(Desk.expire)
    confirm = _of_desk(Desk.confirm)
    pin = _of_desk(Desk.pin)
    promote = _of_desk(Desk.promote)
    merge = _of_desk(Desk.merge)
    decide = _of_desk(Desk.decide)
    quarantine = _of_desk(Desk.quarantine)
    release = _of_desk(Desk.release)
    undo = _of_desk(Desk.undo)
    last_decision = _of_desk(Desk.last_decision)
    look_at = _of_desk(Desk.look_at)

    status = _of_desk(Desk.status)
    pulse = _of_desk(Desk.pulse)
    scan = _of_desk(Desk.scan)
    extract = _of_desk(Desk.extract)
    consolidate = _of_desk(Desk.consolidate)
    projects = _of_desk(Desk.projects)
    folders = _of_desk(Desk.folders)
    folder = _of_desk(Desk.folder)
    stale = _of_desk(Desk.stale)
    sweep = _of_desk(Desk.sweep)
    lessons = _of_desk(Desk.lessons)
    policy = _of_desk(Desk.policy)
    try_policy = _of_desk(Desk.try_policy)
    apply_policy = _of_desk(Desk.apply_policy)
    revoke_rule = _of_desk(Desk.revoke_rule)

    import_ = _of_desk(Desk.import_)
    sync = _of_desk(Desk.sync)

    runs = _of_desk(_overloaded(Desk.runs))
    outputs = _of_desk(Desk.outputs)
    why = _of_desk(Desk.why)
    why_not = _of_desk(Desk.why_not)
    rehearse = _of_desk(Desk.rehearse)
    impact = _of_desk(Desk.impact)
    lineage = _of_desk(Desk.lineage)
    compare = _of_desk(Desk.compare)

    erase = _of_desk(_overloaded(Desk.erase))
    erasure_progress = _of_desk(Desk.erasure_progress)
    residue = _of_desk(Desk.residue)
    receipt = _of_desk(Desk.receipt)
    receipts = _of_desk(Desk.receipts)
    open_request = _of_desk(Desk.open_request)
    requests = _of_desk(Desk.requests)
    withdraw_request = _of_desk(Desk.withdraw_request)
    hold = _of_desk(Desk.hold)
    holds = _of_desk(Desk.holds)
    release_hold = _of_desk(Desk.release_hold)
    subjects = _of_desk(Desk.subjects)
    subject = _of_desk(Desk.subject)
    alias = _of_desk(Desk.alias)
    unalias = _of_desk(Desk.unalias)
    merge_subjects = _of_desk(Desk.merge_subjects)
    do_not_remember = _of_desk(Desk.do_not_remember)

    log = _of_desk(Desk.log)
    proof = _of_desk(Desk.proof)
    checkpoint = _of_desk(Desk.checkpoint)
    pubkey = _of_desk(Desk.pubkey)
    audit_report = _of_desk(Desk.audit_report)
    verify = _of_desk(Desk.verify)

    export = _of_desk(Desk.export)
    backup = _of_desk(Desk.backup)
    restore = staticmethod(_without_desk(Desk.restore))
    migrate = staticmethod(_without_desk(Desk.migrate))
    rotate_key = _of_desk(Desk.rotate_key)
    doctor = _of_desk(Desk.doctor)
