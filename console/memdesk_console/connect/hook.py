"""`memdesk hook`: decide at once whether there is work, and leave that to a process of its own.

The agent waits for this module, so it loads no store and no library.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from memdesk_console.connect import places

EVENTS = {"SessionStart": None, "PostToolUse": "Write|Edit|MultiEdit|Bash", "Stop": None, "SessionEnd": None}

_OPTIONS = ("--subject", "--project")
_JUST_NOW = 60  # seconds


def main(arguments: list[str]) -> int:
    """Returns 0 or 1, and never 2, which would block the agent."""
    try:
        options = dict(zip(arguments[::2], arguments[1::2], strict=False))
        if len(arguments) % 2 or not all(name in _OPTIONS for name in options):
            return _fail("A hook takes only --subject ID and --project NAME.")
        if sys.stdin.isatty():
            return _fail("Claude Code calls this. `memdesk connect claude-code` sets it up.")
        _handle(json.loads(sys.stdin.buffer.read()), options)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _fail("Standard input is not one of Claude Code's hook events.")
    except (OSError, RuntimeError) as error:
        return _fail(f"The hook could not start its work: {error}")
    return 0


def arguments_for(subject: str | None, project: str | None) -> list[str]:
    return [*(["--subject", subject] if subject else []), *(["--project", project] if project else [])]


def _handle(event: dict[str, Any], options: dict[str, str]) -> None:
    name = event["hook_event_name"]
    if name not in EVENTS:
        return
    transcript = Path(event["transcript_path"]).expanduser()
    # The event's `cwd` changes with every `cd`, so the project's folder is preferred.
    project = places.Project(Path(os.environ.get("CLAUDE_PROJECT_DIR") or event["cwd"]), transcript.parent)
    written = _written(event, project) if name == "PostToolUse" else []
    if name == "PostToolUse" and not written:
        return
    if name == "SessionStart" and (failure := places.read_object(project.state).get("failure")):
        print(json.dumps({"systemMessage": f"Memdesk could not keep up with this project: {failure}"}))
    if event.get("agent_id"):
        own = transcript.with_suffix("") / "subagents" / f"agent-{event['agent_id']}.jsonl"
        transcript = own if written and own.is_file() else transcript
    job = {
        "cwd": str(project.cwd),
        "transcripts": str(project.transcripts),
        "transcript": str(transcript),
        "written": [str(path) for path in written],
        "subject": options.get("--subject"),
        "project": options.get("--project"),
    }
    start_worker(json.dumps(job).encode())


def _written(event: dict[str, Any], project: places.Project) -> list[Path]:
    """The memory files that a tool wrote. For a shell command, those that it names and that just changed."""
    given = event["tool_input"]
    if event["tool_name"] == "Bash":
        command, since = given.get("command", "").lower(), time.time() - _JUST_NOW
        folders = project.folders() if ".md" in command else []
        named = (path for folder in folders for path in folder.rglob("*.md") if path.name.lower() in command)
        return [path for path in named if path.is_file() and path.stat().st_mtime > since]
    path = Path(given.get("file_path", ""))
    if path.suffix.lower() != ".md":
        return []
    path = path.parent.resolve() / path.name
    return [path] if any(path.is_relative_to(folder) for folder in project.folders()) else []


def start_worker(job: bytes) -> None:
    """Start a detached worker. It must not inherit our output, which Claude Code reads until it closes."""
    import subprocess

    if sys.platform == "win32":
        apart = {"creationflags": subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP}
    else:
        apart: dict[str, Any] = {"start_new_session": True}
    # -P keeps the working directory, which is the agent's repository, off the import path.
    command = [sys.executable, "-P", "-m", "memdesk_console.connect.worker"]
    worker = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **apart
    )
    assert worker.stdin
    with worker.stdin:
        worker.stdin.write(job)


def _fail(message: str) -> int:
    print(f"memdesk: {message}", file=sys.stderr)
    return 1
