"""Where Codex keeps things, and what its hook events call for. A hook's fast path loads this."""

import json
import os
import time
from pathlib import Path
from typing import Any

# Codex writes a memory during a turn only as a note, with its own tool or with one that writes any file.
EVENTS = {
    "SessionStart": None,
    "PostToolUse": "Bash|apply_patch|.*add_ad_hoc_note",
    "Stop": None,
    "SessionEnd": None,
}

_JUST_NOW = 60  # seconds


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()


def state_file() -> Path:
    """Ours: how far Codex has been captured. It holds paths and times, and no word of any memory."""
    return home() / "memdesk" / "state.json"


def folders() -> list[Path]:
    """Its memory folders, which all projects share."""
    return [path.resolve() for name in ("memories", "memories_v2") if (path := home() / name).is_dir()]


def written(event: dict[str, Any]) -> list[Path]:
    """The notes that a tool's input names, and that have just changed."""
    given, since = json.dumps(event["tool_input"]), time.time() - _JUST_NOW
    notes = (path for folder in folders() for path in folder.glob("extensions/ad_hoc/notes/*.md"))
    return (
        [path for path in notes if path.name in given and path.stat().st_mtime > since]
        if ".md" in given
        else []
    )
