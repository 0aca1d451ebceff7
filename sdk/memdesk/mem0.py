"""`Memory` and `AsyncMemory`, which take mem0's calls and return its shapes. mem0 itself is not needed."""

from collections.abc import Callable, Coroutine, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from functools import wraps
from types import EllipsisType
from typing import Any, Concatenate, ParamSpec, Self, TypeVar
from uuid import UUID

from memdesk._async import AsyncDesk
from memdesk._desk import Desk
from memdesk._run import as_messages
from memdesk_store.connectors.mem0 import adding, changing, reading
from memdesk_store.connectors.mem0.arguments import Ids
from memdesk_store.core.errors import InputError, NotFoundError

__all__ = ["AsyncMemory", "Memory"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_OWN_STORE = "Memdesk keeps the memories itself, at MEMDESK_HOME or MEMDESK_URL."
_OWN_PROMPT = "The policy's [purpose] says what the model is to keep."
_INSTEAD = {
    "vector_store": _OWN_STORE,
    "history_db_path": _OWN_STORE,
    "llm": "Set MEMDESK_MODEL where the store runs.",
    "embedder": "Set MEMDESK_EMBEDDER where the store runs.",
    "reranker": "Set MEMDESK_RERANKER where the store runs.",
    "custom_instructions": _OWN_PROMPT,
    "prompt": _OWN_PROMPT,
    "memory_type": "Write the procedure yourself, and add it with infer=False.",
    "explain": "`memdesk why-not` and the web's playground show the parts of a score.",
    "show_expired": "get_all takes it.",
    "limit": "It is called top_k.",
    **{name: f"Write filters={{'{name}': ...}}." for name in ("user_id", "agent_id", "run_id")},
}


class _BadArgumentError(InputError, ValueError):
    """mem0 raises ValueError for a bad argument or an unknown id, and its callers catch that."""


class Memory:
    """mem0's `Memory`, on the store that `Desk()` opens or on a `desk` of yours. Threads can share it.

    Writes go through review, and reads are logged. An argument that cannot be honoured raises ValueError.
    """

    def __init__(self, config: Mapping[str, Any] | None = None, *, desk: Desk | None = None) -> None:
        _check_config(config)
        self._desk, self._owns_desk = desk or Desk(), desk is None

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """Refuses each of mem0's settings, and says what takes its place."""
        return cls(config_dict)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store, unless the desk is yours."""
        if self._owns_desk:
            self._desk.close()

    def add(
        self,
        /,
        messages: str | Mapping[str, Any] | Sequence[Any],
        *,
        user_id: object = None,
        agent_id: object = None,
        run_id: object = None,
        metadata: dict[str, Any] | None = None,
        expiration_date: date | str | None = None,
        infer: bool = True,
        **others: object,
    ) -> dict[str, Any]:
        """Propose what the model finds in the messages or, without `infer`, each message as it is."""
        _refuse(others, timestamp=None, memory_type=None, prompt=None, llm=None)
        with _as_mem0():
            return self._desk._call(
                adding.add,
                _ids(user_id, agent_id, run_id),
                as_messages(messages),
                metadata=metadata,
                expiration_date=_day(expiration_date),
                infer=_flag(infer, "infer"),
            )

    def search(
        self,
        /,
        query: str,
        *,
        top_k: int = 20,
        filters: dict[str, Any] | None = None,
        threshold: float | None = reading.THRESHOLD,
        rerank: bool = False,
        **others: object,
    ) -> dict[str, Any]:
        """The best approved matches. `filters` must have a user_id, an agent_id or a run_id."""
        _refuse(others, explain=False, reference_date=None, show_expired=False)
        least = reading.THRESHOLD if threshold is None else threshold
        with _as_mem0():
            return self._desk._call(
                reading.search,
                query,
                filters=_filters(filters),
                top_k=top_k,
                threshold=least,
                rerank=_flag(rerank, "rerank"),
            )

    def get(self, memory_id: str) -> dict[str, Any] | None:
        """One approved memory, by the id that it has here or had in mem0."""
        with _as_mem0():
            return self._desk._call(reading.get, str(memory_id))

    def get_all(
        self,
        /,
        *,
        filters: dict[str, Any] | None = None,
        top_k: int = 20,
        show_expired: bool = False,
        **others: object,
    ) -> dict[str, Any]:
        """The newest approved memories. `filters` must have a user_id, an agent_id or a run_id."""
        _refuse(others)
        with _as_mem0():
            return self._desk._call(
                reading.get_all,
                filters=_filters(filters),
                top_k=top_k,
                show_expired=_flag(show_expired, "show_expired"),
            )

    def update(
        self,
        memory_id: str,
        text: str | None = None,
        metadata: dict[str, Any] | None = None,
        expiration_date: date | str | EllipsisType | None = ...,
        data: str | None = None,
    ) -> dict[str, Any]:
        """Propose a new version. `data` is an older name for `text`."""
        if None not in (text, data) and text != data:
            raise _BadArgumentError("data is an older name for text. Give only one of them.")
        day = ... if expiration_date is ... else _day(expiration_date)
        with _as_mem0():
            change = changing.Update(data if text is None else text, metadata, day)
            return self._desk._call(changing.update, str(memory_id), change)

    def delete(self, memory_id: str) -> dict[str, Any]:
        """Propose that a memory be recalled no more."""
        with _as_mem0():
            return self._desk._call(changing.delete, str(memory_id))

    def delete_all(
        self, user_id: object = None, agent_id: object = None, run_id: object = None
    ) -> dict[str, Any]:
        """For a user_id alone, ask for their erasure and stop recalling them. Else `delete` each match."""
        with _as_mem0():
            return self._desk._call(changing.delete_all, _ids(user_id, agent_id, run_id))

    def history(self, memory_id: str) -> list[dict[str, Any]]:
        """The approved changes to a memory, oldest first."""
        with _as_mem0():
            return self._desk._call(reading.history, str(memory_id))

    def reset(self) -> None:
        """Always refuses: no agent may empty a store."""
        raise _BadArgumentError("Memdesk has no reset. Use delete_all, or for tests a new MEMDESK_HOME.")


def _awaited(
    method: Callable[Concatenate[Memory, _Arguments], _Result],
) -> Callable[Concatenate["AsyncMemory", _Arguments], Coroutine[Any, Any, _Result]]:
    @wraps(method)
    async def call(self: "AsyncMemory", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        desk = self._desk
        return await desk._in_thread(lambda: method(Memory(desk=desk._opened()), *args, **kwargs))

    return call


class AsyncMemory:
    """mem0's `AsyncMemory`: each method is that of `Memory`, awaited. It opens the store on first use."""

    def __init__(self, config: Mapping[str, Any] | None = None, *, desk: AsyncDesk | None = None) -> None:
        _check_config(config)
        self._desk, self._owns_desk = desk or AsyncDesk(), desk is None

    @classmethod
    def from_config(cls, config_dict: Mapping[str, Any]) -> Self:
        """Refuses each of mem0's settings, and says what takes its place."""
        return cls(config_dict)

    def __await__(self) -> Generator[Any, None, Self]:
        """Programs for older versions of mem0 await `from_config`."""
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self._owns_desk:
            await self._desk.close()

    def close(self) -> None:
        """Close the store once the calls under way are done, unless the desk is yours. It does not wait."""
        if self._owns_desk:
            self._desk._begin_closing()

    add = _awaited(Memory.add)
    search = _awaited(Memory.search)
    get = _awaited(Memory.get)
    get_all = _awaited(Memory.get_all)
    update = _awaited(Memory.update)
    delete = _awaited(Memory.delete)
    delete_all = _awaited(Memory.delete_all)
    history = _awaited(Memory.history)
    reset = _awaited(Memory.reset)


@contextmanager
def _as_mem0() -> Iterator[None]:
    try:
        yield
    except (InputError, NotFoundError) as error:
        raise _BadArgumentError(str(error)) from None


def _check_config(config: object) -> None:
    if not isinstance(config, Mapping | None):
        raise _BadArgumentError(f"The config must be a dict, not {type(config).__name__}.")
    _refuse(config or {}, version="v1.1", reranker=None, custom_instructions=None)


def _refuse(given: Mapping[str, object], **defaults: object) -> None:
    """Refuse arguments that only mem0 has, unless they are at its defaults, which ask for nothing."""
    if refused := [name for name, value in given.items() if name not in defaults or value != defaults[name]]:
        sentences = (
            f"Memdesk cannot honour {name!r}. {_INSTEAD.get(name, 'Leave it out.')}" for name in refused
        )
        raise _BadArgumentError(" ".join(sentences))


def _ids(*given: object) -> Ids:
    """An id may be a number or a UUID."""
    return Ids(*(None if each is None else str(each) for each in given))


def _flag(given: object, name: str) -> bool:
    if given not in (True, False):
        raise _BadArgumentError(f"{name} must be True or False, not {given!r}.")
    return bool(given)


def _filters(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {name: str(value) if isinstance(value, UUID) else value for name, value in given.items()}


def _day(given: date | str | None) -> str | None:
    given = given.date() if isinstance(given, datetime) else given
    return given.isoformat() if isinstance(given, date) else given
