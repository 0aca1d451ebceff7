"""Plays Claude Code's part: its files, and the events that it sends to a hook."""

import io
import json
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from memdesk_console.cli import main
from memdesk_console.connect import hook, worker


def topic(text):
    return f"---\nname: note\ndescription: A note\ntype: project\n---\n{text}\n"


def run_hook(event, *arguments, start=worker.work):
    """In this process, work included. Returns the exit code and the output."""
    stdin = io.TextIOWrapper(io.BytesIO(event if isinstance(event, bytes) else json.dumps(event).encode()))
    with (
        patch.multiple(sys, argv=["memdesk", "hook", *arguments], stdin=stdin),
        patch.object(hook, "start_worker", start),
        redirect_stdout(io.StringIO()) as out,
    ):
        try:
            main()
        except SystemExit as stop:
            return stop.code, out.getvalue()


class Session:
    def __init__(self, name="session-1", repository="heron", below="", arguments=()):
        self.id, self.arguments, self.root = name, arguments, Path.home() / repository
        self.cwd = self.root / below
        projects = Path.home() / ".claude/projects"
        self.transcript = projects / re.sub(r"[^a-zA-Z0-9]", "-", str(self.cwd)) / f"{name}.jsonl"
        self.memory = projects / re.sub(r"[^a-zA-Z0-9]", "-", str(self.root)) / "memory"
        for folder in (self.root / ".git", self.cwd, self.transcript.parent):
            folder.mkdir(parents=True, exist_ok=True)

    def event(self, name, **more):
        common = {"session_id": self.id, "transcript_path": str(self.transcript), "cwd": str(self.cwd)}
        return common | {"hook_event_name": name} | more

    def fire(self, name, **more):
        code, out = run_hook(self.event(name, **more), *self.arguments)
        assert code == 0
        return out

    def log(self, kind, content, **more):
        line = {"type": kind, "sessionId": self.id, "cwd": str(self.cwd), "message": {"content": content}}
        with self.transcript.open("a", encoding="utf-8") as file:
            print(json.dumps(line | more), file=file)

    def log_call(self, tool, name, result="", **given):
        use = {
            "type": "tool_use",
            "id": name,
            "name": tool,
            "input": {"file_path": str(self.memory / name), **given},
        }
        self.log("assistant", [use])
        self.log("user", [{"type": "tool_result", "tool_use_id": name, "content": result}])

    def put(self, name, content):
        self.memory.mkdir(parents=True, exist_ok=True)
        (self.memory / name).write_text(content, encoding="utf-8")

    def write(self, name, content):
        """The transcript lags behind the hook."""
        self.put(name, content)
        given = {"file_path": str(self.memory / name), "content": content}
        self.fire("PostToolUse", tool_name="Write", tool_input=given)
        self.log_call("Write", name, content=content)

    def read(self, name):
        self.log_call("Read", name, (self.memory / name).read_text(encoding="utf-8"))

    def files(self):
        return {path.name: path.read_text(encoding="utf-8") for path in self.memory.glob("*")}
