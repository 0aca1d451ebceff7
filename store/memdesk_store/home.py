"""Where a store keeps its data and its keys."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from memdesk_store.errors import InputError

DATABASE = "memdesk.db"


@dataclass(frozen=True)
class Home:
    data: Path
    keys: Path

    @classmethod
    def locate(cls, folder: str | os.PathLike[str] | None = None) -> "Home":
        """The store in `folder`, else in MEMDESK_HOME, else in the platform's data folder."""
        given = folder or os.environ.get("MEMDESK_HOME") or user_data_path("memdesk", appauthor=False)
        if "://" in os.fspath(given):
            raise InputError(f"A store is a folder on this machine, but {given} is an address.")
        root = absolute(given)
        return cls(root / "data", absolute(os.environ.get("MEMDESK_KEYS") or root / "keys"))

    @classmethod
    def within(cls, folder: Path) -> "Home":
        """A store that is wholly inside `folder`, whatever the environment says."""
        return cls(folder / "data", folder / "keys")

    @property
    def database(self) -> Path:
        return self.data / DATABASE


def absolute(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().absolute()
