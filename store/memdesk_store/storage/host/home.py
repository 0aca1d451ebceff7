"""Where a store keeps its data and its keys."""

import os
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

from memdesk_store.core.errors import InputError
from memdesk_store.storage.host.address import Address

DATABASE = "memdesk.db"


@dataclass(frozen=True)
class Home:
    """Where a store is: a data folder and a key folder, or a PostgreSQL database for the data or for both."""

    data: Path
    keys: Path
    data_address: Address | None = None
    keys_address: Address | None = None

    @classmethod
    def locate(cls, folder: str | os.PathLike[str] | None = None) -> "Home":
        """The store in `folder`, else where the environment says, else in the platform's data folder."""
        given = folder or os.environ.get("MEMDESK_HOME") or user_data_path("memdesk", appauthor=False)
        if "://" in os.fspath(given):
            raise InputError(
                "A store's home is a folder, not an address. MEMDESK_URL names a server, "
                "and MEMDESK_DATABASE_URL a PostgreSQL database."
            )
        root, keys = absolute(given), os.environ.get("MEMDESK_KEYS", "")
        key_folder = absolute(keys) if keys and "://" not in keys else root / "keys"
        if folder:
            return cls(root / "data", key_folder)
        data = os.environ.get("MEMDESK_DATABASE_URL")
        if "://" in keys and not data:
            raise InputError("MEMDESK_KEYS names a database, so set MEMDESK_DATABASE_URL for the data too.")
        return cls(
            root / "data",
            key_folder,
            Address.parse(data, "MEMDESK_DATABASE_URL") if data else None,
            Address.parse(keys, "MEMDESK_KEYS") if "://" in keys else None,
        )

    @classmethod
    def within(cls, folder: Path) -> "Home":
        """A store that is wholly inside `folder`, whatever the environment says."""
        return cls(folder / "data", folder / "keys")

    @property
    def file(self) -> Path:
        """The SQLite file, which is unused if the data is in PostgreSQL."""
        return self.data / DATABASE

    @property
    def indexes(self) -> Path:
        """The folder of saved search indexes. It is on this host even if the data is in PostgreSQL."""
        return self.data / "indexes"

    @property
    def database(self) -> Path | Address:
        """Where the data is: a PostgreSQL address, or else the SQLite file."""
        return self.data_address or self.file

    @property
    def key_store(self) -> Path | Address:
        """Where the keys are: a PostgreSQL address, or else the key folder."""
        return self.keys_address or self.keys

    def may_hold_a_store(self) -> bool:
        """False if there is certainly no store here. It does not connect to a database."""
        return self.data_address is not None or self.file.exists()


def absolute(path: str | os.PathLike[str]) -> Path:
    """The path with `~` expanded, from the root. Links are not followed."""
    return Path(path).expanduser().absolute()
