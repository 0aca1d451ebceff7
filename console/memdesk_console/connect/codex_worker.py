"""The slow work of a hook of Codex. Like `worker`, it reads the files again, and so needs no queue."""

import time
from dataclasses import dataclass
from pathlib import Path

import portalocker

from memdesk_console.connect import codex, places
from memdesk_console.connect.progress import CLOCK_SLACK, LOCK_TIMEOUT, SERVER_TIMEOUT, failure_of, save


@dataclass(frozen=True)
class Job:
    agent: str
    thread: str
    transcript: str | None
    written: list[str]
    subject: str | None
    project: str | None


def work(job: Job) -> None:
    file = codex.state_file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with portalocker.Lock(file.with_name("lock"), timeout=LOCK_TIMEOUT):
        began = time.time()
        watched = [str(path) for path in codex.folders() or [codex.home() / "memories"]]
        state = places.read_object(file)
        state.update(heard=began, watched=watched)
        state.setdefault("since", began - CLOCK_SLACK)  # earlier sessions are left to `import`
        try:
            problems = _carry_out(job, state["since"])
        except Exception as error:
            save(file, state | {"failure": failure_of(error)})
        else:
            done = {"since": began - CLOCK_SLACK, "failure": problems[0] if problems else None}
            save(file, state if job.written else state | done)


def _carry_out(job: Job, since: float) -> list[str]:
    # Imported only now, so that a worker that waits for the lock costs little.
    from memdesk import Desk
    from memdesk._coding_agents import codex_client

    folders, own = codex.folders(), Path(job.transcript).resolve() if job.transcript else None
    with Desk(timeout=SERVER_TIMEOUT) as desk:
        client = codex_client(desk, job.subject, job.project)
        if written := [Path(path) for path in job.written]:
            for folder in folders:
                client.capture_writes(folder, written, job.thread, own)
            return client.problems
        found = {path.resolve() for path in (codex.home() / "sessions").rglob("rollout-*.jsonl")}
        changed = {path for path in found if job.thread in path.name or path.stat().st_mtime >= since}
        filled = client.capture(folders, sorted(changed | ({own} if own and own.is_file() else set())))
        for report in desk.sync(*sorted(filled)) if filled and not desk.is_remote else ():
            client.problems += filter(None, [report.problem, *(each.problem for each in report.written)])
        return client.problems
