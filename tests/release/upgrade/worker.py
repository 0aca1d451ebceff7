"""The process that runs the first release. This module imports no Memdesk before it has chosen which."""

import os
import sys


class OldError(Exception):
    """One of the release's errors, as "Class: message". Today's code could not unpickle its own classes."""


def use(source_roots):
    sys.path[:0] = source_roots.split(os.pathsep)
    import memdesk

    assert memdesk.__file__.startswith(tuple(source_roots.split(os.pathsep)))


def call(environment, function, *arguments):
    from memdesk import MemdeskError

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(environment["HOME"])
    try:
        return function(*arguments)
    except MemdeskError as error:
        raise OldError(f"{type(error).__name__}: {error}") from error
