"""A hook's slow work, which nobody waits for.

There is no queue: Claude Code's own files are read again, so whatever fails now is done after a later hook.
"""

import json
import os
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import portalocker

from memdesk_console.connect import places
from memdesk_store.core.errors import MemdeskError
from memdesk_store.storage.host.files import replace_private

_LOCK_TIMEOUT = 300  # seconds to wait for an earlier worker
_SERVER_TIMEOUT = 10
_CLOCK_SLACK = 2  # seconds, the resolution of the coarsest file times


@dataclass(frozen=True)
class Job:
    cwd: str
    transcripts: str
    transcript: str | None
    written: list[str]
    subject: str | None
    project: str | None


def work(given: bytes) -> None:
    job, folder = Job(**json.loads(given)), places.state_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with portalocker.Lock(folder / "lock", timeout=_LOCK_TIMEOUT):
        if not _attempt(job) or job.written:
            return
        for state in map(places.read_object, sorted(folder.glob("*.json"))):
            if state.get("behind"):  # catch up now: Claude Code may delete an idle project's transcripts
                _attempt(replace(job, cwd=state["cwd"], transcripts=state["transcripts"], transcript=None))


def _attempt(job: Job) -> bool:
    project, began = places.Project(Path(job.cwd), Path(job.transcripts)), time.time()
    state = places.read_object(project.state) | {"cwd": job.cwd, "transcripts": job.transcripts}
    _save_state(project, state | {"behind": True})
    try:
        problems = _carry_out(job, project, float(state.get("since", 0)))
    except Exception as error:
        # The next session shows this. Another library's message may quote stored text, so it is left out.
        failure = (
            str(error) if isinstance(error, MemdeskError | OSError) else f"{type(error).__name__} in Memdesk."
        )
        _save_state(project, state | {"behind": True, "failure": failure})
        return False
    done = {"behind": False, "since": began - _CLOCK_SLACK, "failure": problems[0] if problems else None}
    _save_state(project, state | ({"behind": True} if job.written else done))
    return True


def _carry_out(job: Job, project: places.Project, since: float) -> list[str]:
    # Imported only now, so that a worker that waits for the lock costs little.
    from memdesk import Desk
    from memdesk._coding_agents import check_folder, follow_move, hook_client

    folders = project.folders()
    with Desk(timeout=_SERVER_TIMEOUT) as desk:
        name = job.project or str(project.root)
        client = hook_client(desk, job.subject, name)
        for folder in folders:
            follow_move(desk, folder, job.subject, name)
        if job.written and job.transcript:
            written = [Path(path) for path in job.written]
            for folder in folders:
                if any(path.is_relative_to(folder) for path in written):
                    client.capture_writes(folder, written, Path(job.transcript))
                    check_folder(desk, folder)
            return client.problems
        found = [
            *project.transcripts.glob("*.jsonl"),
            *project.transcripts.glob("*/subagents/**/agent-*.jsonl"),
        ]
        filled = client.capture(folders, [path.resolve() for path in found if path.stat().st_mtime >= since])
        for report in desk.sync(*sorted(filled)) if filled and not desk.is_remote else ():
            client.problems += filter(None, [report.problem, *(each.problem for each in report.written)])
        if project.loads_memory:
            client.deliver(project.memory, Path(job.transcript).stem if job.transcript else None)
        return client.problems


def _save_state(project: places.Project, state: dict[str, object]) -> None:
    replace_private(project.state, json.dumps(state).encode())


if __name__ == "__main__":
    request = sys.stdin.buffer.read()
    if sys.platform != "win32":
        os.nice(5)
    work(request)
