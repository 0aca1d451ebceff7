"""What the workers of all hooks share: their limits, and the file in which each notes how far it got."""

import json
from collections.abc import Mapping
from pathlib import Path

from memdesk_store.core.errors import MemdeskError
from memdesk_store.storage.host.files import replace_private

LOCK_TIMEOUT = 300  # seconds to wait for an earlier worker
SERVER_TIMEOUT = 10
CLOCK_SLACK = 2  # seconds, the resolution of the coarsest file times


def save(file: Path, state: Mapping[str, object]) -> None:
    replace_private(file, json.dumps(state).encode())


def failure_of(error: Exception) -> str:
    """What the next session is told. Another library's message may quote stored text, so it is left out."""
    return str(error) if isinstance(error, MemdeskError | OSError) else f"{type(error).__name__} in Memdesk."
