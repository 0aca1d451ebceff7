"""Importing a library that comes with one of our extras."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needing(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"{error.msg}. Install it with: pip install 'memdesk[{extra}]'"
        raise ModuleNotFoundError(advice, name=error.name) from None
