"""Keeping Python's garbage collector out of a short process's way."""

import atexit
import gc
from functools import cache

_LOADED = 300_000  # about as many objects as loading a command makes, of which next to none are garbage


@cache
def hold_back() -> None:
    """Put off the first collection until start-up is over, and leave out the one at exit."""
    usual = gc.get_threshold()

    def resume(phase: str, info: dict[str, int]) -> None:
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.set_threshold(_LOADED)
    gc.callbacks.append(resume)
    atexit.register(gc.freeze)
