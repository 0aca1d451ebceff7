"""What the measurements start from: their cases, and an empty store."""

import json
import tempfile
from contextlib import contextmanager
from pathlib import Path

from memdesk import Desk

DATA = Path(__file__).parent.parent / "data"


def cases(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


@contextmanager
def new_desk():
    with tempfile.TemporaryDirectory() as folder, Desk(Path(folder, "home")) as desk:
        yield desk
