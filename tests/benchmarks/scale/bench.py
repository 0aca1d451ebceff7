"""What the rows of one run share: its sizes, its stores and the release's code."""

import compileall
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests import released
from tests.benchmarks.scale import corpus, ours
from tests.benchmarks.scale.timing import apart_with_peak


@dataclass(frozen=True)
class Sizes:
    rounds: int = 5  # for which the two sides of a short comparison take turns
    writes: int = 500  # proposals or puts in a round; it has a fifth as many turns
    small: int = 10_000  # memories beside mem0's, and steps of the long run
    middle: int = 50_000  # memories; an erasure's preview is compared with one among a tenth as many
    large: int = 1_000_000  # memories; most work is compared with the same at `small`
    release: int = 1_000_000  # memories in the release's store, which it takes 45 minutes to import
    files: int = 450  # in the Claude Code folder
    agents: int = 32
    tickets: int = 30  # for each agent


QUICK = Sizes(rounds=3, writes=200, small=2_000, middle=20_000, large=20_000, release=2_000, tickets=5)


class Filled(NamedTuple):
    environment: dict
    seconds: float  # to import a record
    peak: float  # of the import, in MB


class Bench:
    """A store is given as the environment variables that name it, and the code that is to use it."""

    def __init__(self, folder, sizes, kept=None):
        self.folder, self.sizes, self._kept = folder, sizes, kept or folder
        self._filled = {}
        self.release = None  # the variables that put the release's code first

    def unpack_release(self):
        self.release = released.unpack(self.folder / "release")
        compileall.compile_dir(self.folder / "release", quiet=1)  # or its first row would pay for that

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def empty(self):
        return {"MEMDESK_HOME": str(self.new_folder())}

    def fill(self, environment, count, per_subject=corpus.PER_SUBJECT):
        file = corpus.write(self.new_folder() / "memories.jsonl", count, per_subject)
        seconds, peak = apart_with_peak(environment, ours.import_, file, count)
        file.unlink()
        return Filled(environment, seconds / count, peak)

    def filled(self, count):
        """The store of this size that all rows share."""
        if count not in self._filled:
            self._filled[count] = self.fill(self.empty(), count)
        return self._filled[count]

    def store(self, count):
        return self.filled(count).environment

    def store_of_release(self, count):
        """A copy of a store that the release filled. Add `release` to open it with that code."""
        original = self._kept / f"{released.COMMIT}-{count}"
        if not original.exists():
            new = self.fill(self.empty() | self.release, count)
            shutil.move(new.environment["MEMDESK_HOME"], original)
        copy = self.empty()
        shutil.copytree(original, copy["MEMDESK_HOME"], dirs_exist_ok=True)
        os.sync()  # or the next commit would pay for writing the copy
        return copy

    def with_agents_memories(self, environment):
        """Gives each agent's subject a hundred memories."""
        return self.fill(environment, self.sizes.agents * corpus.PER_SUBJECT).environment


def bytes_in(environment):
    files = Path(environment["MEMDESK_HOME"]).rglob("*")
    return sum(path.stat().st_size for path in files if path.is_file())
