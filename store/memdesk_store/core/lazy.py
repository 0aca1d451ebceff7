"""Loading a module when it is first used, so that a short command pays only for what it runs.

In a package that calls `load_on_use`, `from package import module` loads nothing: the module is loaded when
one of its names is first read. `from package.module import name` loads it at once, as always. Both are
ordinary imports to mypy and to import-linter.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_put_off: list[str] = []


def load_on_use(package: str) -> None:
    """Put off the loading of a package's modules. Its `__init__` calls this with `__name__`."""

    def stand_in(name: str) -> _Unloaded:
        module = f"{package}.{name}"
        if not find_spec(module):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        _put_off.append(module)
        return _Unloaded(module)

    vars(sys.modules[package])["__getattr__"] = stand_in


def export_on_use(package: str, names: Mapping[str, Sequence[str]]) -> None:
    """Give a package these names, by the module that defines them, which is loaded when one is asked for."""
    namespace = vars(sys.modules[package])
    modules = {name: module for module in names for name in names[module]}

    def export(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return namespace.setdefault(name, getattr(import_module(modules[name]), name))

    namespace.update(__getattr__=export, __dir__=lambda: sorted({*namespace, *modules}))


def load_all() -> None:
    """Load all that has been put off. A server does, so that no request has to wait for it."""
    while _put_off:
        import_module(_put_off.pop())


class _Loaded:
    """Shares its namespace with a module, so reading a name through it costs nothing more."""


class _Unloaded:
    """Stands for a module, and becomes a `_Loaded` when it is first touched."""

    def __init__(self, module: str) -> None:
        object.__setattr__(self, "__name__", module)

    def __getattribute__(self, name: str) -> Any:
        return getattr(_load(self), name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(_load(self), name, value)


def _load(stand_in: _Unloaded) -> object:
    module = import_module(object.__getattribute__(stand_in, "__name__"))  # waits for any other thread
    object.__setattr__(stand_in, "__dict__", vars(module))
    object.__setattr__(stand_in, "__class__", _Loaded)
    return module
