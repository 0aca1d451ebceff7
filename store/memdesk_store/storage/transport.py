"""Carrying out an operation, without knowing whether the store is here or behind a server."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from memdesk_store.storage.store import Caller

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Operation = Callable[Concatenate[Caller, Arguments], Result]


class Transport(Protocol):
    """Calls an operation with a `Caller` of its own, in this process or on a server."""

    def __call__(
        self, operation: Operation[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Carry out one of the store's operations."""

    def local(self, what: str) -> Caller:
        """Return the store's own caller, for work that needs its machine's files. A server refuses `what`."""

    def close(self) -> None:
        """Close the store, or the connection to its server."""


@dataclass(frozen=True)
class LocalTransport:
    """Calls operations in this process."""

    caller: Caller

    def __call__(
        self, operation: Operation[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Carry out one of the store's operations."""
        return operation(self.caller, *args, **kwargs)

    def local(self, what: str) -> Caller:
        """Return the caller."""
        return self.caller

    def close(self) -> None:
        """Close the store."""
        self.caller.store.close()
