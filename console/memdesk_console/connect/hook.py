"""`memdesk hook`: decide at once whether there is work, and leave that to a process of its own.

The agent waits for this module, so it loads no store and no library.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

from memdesk_console.connect import codex, places

EVENTS = {
    "SessionStart": None,
    "PostToolUse": "Write|Edit|MultiEdit|Bash|PowerShell",
    "Stop": None,
    "SessionEnd": None,
}
# They are passed as arguments, since no way of setting a variable works in every shell.
VARIABLES = ("MEMDESK_HOME", "MEMDESK_KEYS", "MEMDESK_URL", "MEMDESK_TENANT")

_OPTIONS = ("--agent", "--subject", "--project", "--env")
_USAGE = "A hook takes only --agent codex, --subject ID, --project NAME and --env NAME=VALUE."
_SHELLS = ("Bash", "PowerShell")
_JUST_NOW = 60  # seconds


def main(arguments: list[str]) -> int:
    """Returns 0 or 1, and never 2, which would block the agent."""
    pairs = list(zip(arguments[::2], arguments[1::2], strict=False))
    options, variables = dict(pairs), variables_in(arguments)
    handle = {"claude-code": _handle, "codex": _handle_codex}.get(options.get("--agent", "claude-code"))
    if len(arguments) % 2 or not (
        handle and options.keys() <= {*_OPTIONS} and variables.keys() <= {*VARIABLES}
    ):
        return _fail(_USAGE)
    try:
        if sys.stdin.isatty():
            return _fail("Claude Code or Codex calls this. `memdesk connect` sets it up.")
        os.environ.update(variables)
        handle(json.loads(sys.stdin.buffer.read()), options)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return _fail("Standard input is not one of Claude Code's or Codex's hook events.")
    except (OSError, RuntimeError) as error:
        return _fail(f"The hook could not start its work: {error}")
    return 0


def arguments_for(subject: str | None, project: str | None) -> list[str]:
    return [*(["--subject", subject] if subject else []), *(["--project", project] if project else [])]


def variables_in(arguments: list[str]) -> dict[str, str]:
    given = (
        value for option, value in zip(arguments[::2], arguments[1::2], strict=False) if option == "--env"
    )
    return {name: value for name, _, value in (each.partition("=") for each in given)}


def _handle_codex(event: dict[str, Any], options: dict[str, str]) -> None:
    name = event["hook_event_name"]
    written = codex.written(event) if name == "PostToolUse" else []
    if name not in codex.EVENTS or (name == "PostToolUse" and not written):
        return
    if name == "SessionStart" and (failure := places.read_object(codex.state_file()).get("failure")):
        print(json.dumps({"systemMessage": f"Memdesk could not keep up with Codex: {failure}"}))
    job = {
        "agent": "codex",
        "thread": str(event["session_id"]),
        "transcript": event.get("transcript_path"),  # null for a session that keeps none
        "written": [str(path) for path in written],
        "subject": options.get("--subject"),
        "project": options.get("--project"),
    }
    start_worker(json.dumps(job).encode())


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
        "variables": places.session_variables(),
        "written": [str(path) for path in written],
        "subject": options.get("--subject"),
        "project": options.get("--project"),
    }
    start_worker(json.dumps(job).encode())


def _written(event: dict[str, Any], project: places.Project) -> list[Path]:
    """The memory files that a tool wrote. For a shell command, those that it names and that just changed."""
    given = event["tool_input"]
    if event["tool_name"] in _SHELLS:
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
    """Start a detached worker. It must not inherit our output, which the agent reads until it closes."""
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
