"""Appends what is newly public to the record: `python -m tests.release.surface.record`."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release.surface.facts import broken, read, unrecorded
from tests.release.surface.survey import survey

RECORD = Path(__file__).parent.with_suffix(".txt")


def append(record, facts):
    """Returns the facts that it added."""
    recorded = read(record.read_text(encoding="utf-8"))
    if breaks := broken(recorded, facts):
        sys.exit("\n".join(["Nothing was recorded, as these changes would break a user:", *breaks]))
    new = unrecorded(recorded, facts)
    with record.open("a", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{each}\n" for each in new)
    return new


if __name__ == "__main__":
    for setting in [name for name in os.environ if name.startswith("MEMDESK_")]:
        del os.environ[setting]
    with TemporaryDirectory() as home:
        os.environ.update(HOME=home, USERPROFILE=home, MEMDESK_HOME=str(Path(home, "memdesk")))
        print(f"Facts added to {RECORD.name}: {len(append(RECORD, survey()))}")
