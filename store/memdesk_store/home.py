"""Where a store keeps its data and its keys."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path


@dataclass(frozen=True)
class Home:
    data: Path
    keys: Path

    @classmethod
    def locate(cls, folder: str | os.PathLike[str] | None = None) -> "Home":
        """The store in `folder`, else in MEMDESK_HOME, else in the platform's data folder."""
        root = _absolute(folder or os.environ.get("MEMDESK_HOME") or user_data_path("memdesk", False))
        return cls(root / "data", _absolute(os.environ.get("MEMDESK_KEYS") or root / "keys"))

    @classmethod
    def within(cls, folder: Path) -> "Home":
        """A store that is wholly inside `folder`, whatever the environment says."""
        return cls(folder / "data", folder / "keys")

    @property
    def database(self) -> Path:
        return self.data / "memdesk.db"


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().absolute()
