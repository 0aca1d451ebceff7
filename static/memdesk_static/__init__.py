"""The web UI's style sheet, script and icons. Internal: not part of the public surface."""

from pathlib import Path

DIRECTORY = Path(__file__).parent
