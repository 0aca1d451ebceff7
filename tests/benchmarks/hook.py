"""What a hook costs the agent, as a share of `import sqlmodel`. With nothing to do, the target is a quarter.

python -m tests.benchmarks.hook
"""

import json
import os
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from statistics import median

ROUNDS, TARGET = 15, 0.25


def cost(command, event=None):
    """Seconds on the clock, and of CPU."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(command, input=json.dumps(event), text=True, check=True)
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    hook = [Path(sysconfig.get_path("scripts"), "memdesk"), "hook"]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, CLAUDE_CONFIG_DIR=home, MEMDESK_HOME=home)
        common = {
            "hook_event_name": "PostToolUse",
            "cwd": home,
            "transcript_path": f"{home}/projects/p/s.jsonl",
        }
        readme = {"file_path": f"{home}/README.md", "content": "A line.\n" * 2_000}
        cases = {
            "import sqlmodel": ([sys.executable, "-c", "import sqlmodel"],),
            "Python alone": ([sys.executable, "-c", "pass"],),
            "hook, a command": (hook, common | {"tool_name": "Bash", "tool_input": {"command": "make"}}),
            "hook, another Markdown file": (hook, common | {"tool_name": "Write", "tool_input": readme}),
        }
        rounds = [{name: cost(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
    medians = {name: [median(each[name][kind] for each in rounds) for kind in (0, 1)] for name in cases}
    clock, cpu = medians["import sqlmodel"]
    for name, (own_clock, own_cpu) in medians.items():
        print(
            f"{name:<28} clock x{own_clock / clock:.3f}, CPU x{own_cpu / cpu:.3f} ({own_cpu * 1000:.0f} ms)"
        )
    worst = max(medians[name][0] / clock for name in cases if name.startswith("hook"))
    print(f"The target of x{TARGET} is {'met' if worst <= TARGET else 'missed'}.")
    return worst > TARGET


if __name__ == "__main__":
    sys.exit(main())
