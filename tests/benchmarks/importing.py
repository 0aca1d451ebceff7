"""Whether an import's time grows in step with its records, and its memory not at all.

python -m tests.benchmarks.importing 10000 100000
"""

import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random

from memdesk import Desk

WORDS = [f"{start}{end}" for start in ("ba", "ki", "lo", "mu", "ne", "so") for end in range(500)]


def measure(count):
    """Half of the records have an id, and each subject has a hundred."""
    chance = Random(0)
    with tempfile.TemporaryDirectory() as folder, Desk(Path(folder, "home")) as desk:
        path = Path(folder, "records.jsonl")
        with path.open("w") as file:
            for number in range(count):
                record = {"text": " ".join(chance.choices(WORDS, k=12)), "subject": f"user-{number // 100}"}
                print(json.dumps(record | ({"id": number} if number % 2 else {})), file=file)
        seconds = []
        for outcome in ("new", "unchanged"):
            start = time.process_time()
            assert getattr(desk.import_(path), outcome) == count
            seconds.append(time.process_time() - start)
    return *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(counts):
    base = None
    for count in counts:
        with ProcessPoolExecutor(1) as fresh:
            first, again, peak = fresh.submit(measure, count).result()
        base = base or (first / count, peak)
        print(
            f"{count:>9,} records: {count / first:,.0f} a CPU second, again {count / again:,.0f}; "
            f"time a record x{first / count / base[0]:.2f}; peak {peak:.0f} MiB, x{peak / base[1]:.2f}"
        )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [10_000, 100_000])
