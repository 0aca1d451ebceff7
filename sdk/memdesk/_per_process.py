"""What a forked child must not share with its parent."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

Made = TypeVar("Made")


class PerProcess(Generic[Made]):
    """One of something for each process. A child gets its parent's sockets, and none of its threads."""

    def __init__(self, make: Callable[[], Made]) -> None:
        self._make = make
        self._made = {os.getpid(): make()}

    def get(self) -> Made:
        process = os.getpid()
        return self._made.get(process) or self._made.setdefault(process, self._make())
