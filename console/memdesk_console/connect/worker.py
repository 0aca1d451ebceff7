"""A hook's slow work, which nobody waits for.

There is no queue: Claude Code's own files are read again, so whatever fails now is done after a later hook.
"""

import json
import os
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import portalocker

from memdesk_console import collector
from memdesk_console.connect import codex_worker, places
from memdesk_console.connect.progress import CLOCK_SLACK, LOCK_TIMEOUT, SERVER_TIMEOUT, failure_of, save


@dataclass(frozen=True)
class Job:
    cwd: str
    transcripts: str
    transcript: str | None
    written: list[str]
    subject: str | None
    project: str | None
    variables: dict[str, str] = field(default_factory=dict)


def work(given: bytes) -> None:
    request = json.loads(given)
    if request.get("agent") == "codex":
        codex_worker.work(codex_worker.Job(**request))
        return
    job, folder = Job(**request), places.state_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with portalocker.Lock(folder / "lock", timeout=LOCK_TIMEOUT):
        if not _attempt(job) or job.written:
            return
        for state in map(places.read_object, sorted(folder.glob("*.json"))):
            if state.get("behind"):  # catch up now: Claude Code may delete an idle project's transcripts
                other = replace(job, cwd=state["cwd"], transcripts=state["transcripts"], transcript=None)
                _attempt(replace(other, variables=state.get("variables", {})))


def _attempt(job: Job) -> bool:
    project, began = places.Project(Path(job.cwd), Path(job.transcripts), job.variables), time.time()
    state = places.read_object(project.state) | {"cwd": job.cwd, "transcripts": job.transcripts}
    if job.transcript:  # a hook of this very project, for `doctor` to tell of
        watched = [str(folder) for folder in project.folders()]
        state |= {"heard": began, "watched": watched, "loads_memory": project.loads_memory}
    state["variables"] = job.variables
    save(project.state, state | {"behind": True})
    try:
        problems = _carry_out(job, project, float(state.get("since", 0)))
    except Exception as error:
        save(project.state, state | {"behind": True, "failure": failure_of(error)})
        return False
    done = {"behind": False, "since": began - CLOCK_SLACK, "failure": problems[0] if problems else None}
    save(project.state, state | ({"behind": True} if job.written else done))
    return True


def _carry_out(job: Job, project: places.Project, since: float) -> list[str]:
    # Imported only now, so that a worker that waits for the lock costs little.
    from memdesk import Desk
    from memdesk._coding_agents import check_folder, follow_move, hook_client

    folders = project.folders()
    with Desk(timeout=SERVER_TIMEOUT) as desk:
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


if __name__ == "__main__":
    collector.hold_back()
    request = sys.stdin.buffer.read()
    if sys.platform != "win32":
        os.nice(5)
    work(request)
