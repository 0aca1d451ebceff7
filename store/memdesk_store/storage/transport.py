"""Carrying out an operation, without knowing whether the store is here or behind a server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from memdesk_store.storage.store import Caller

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Operation = Callable[Concatenate[Caller, Arguments], Result]


class Transport(Protocol):
    def __call__(
        self, operation: Operation[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Carry out one of the store's operations."""

    def local(self, what: str) -> Caller:
        """The store itself, for work that needs its machine's files."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class LocalTransport:
    caller: Caller

    def __call__(
        self, operation: Operation[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        return operation(self.caller, *args, **kwargs)

    def local(self, what: str) -> Caller:
        return self.caller

    def close(self) -> None:
        self.caller.store.close()
