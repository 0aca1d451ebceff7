"""Someone who types in the manual's examples, with their own ids, paths and addresses."""

import asyncio
import os
import re
import signal
import subprocess
import sys
import tomllib
import webbrowser
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partialmethod
from pathlib import Path
from unittest.mock import patch

import typer.main

from memdesk import Desk
from memdesk_console.cli import sync
from memdesk_console.tui.app import Console
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.store import Caller
from memdesk_web import server as web
from tests.console.cli.harness import Result, run, says
from tests.live.claude import Session, run_hook
from tests.release.manual.shell import bash
from tests.server import SharedServer, running
from tests.support import ROOT

SERVER = re.compile(r"(?<!--url )https://\w+\.example\.com(/memdesk)?")
DATABASE = re.compile(r"postgresql://\w+@(data|keys)\.example\.com/\w+")
ELSEWHERE = re.compile(r"(?<!--url )\b\w+://(?!127\.0\.0\.1:8321 OTEL)\S+")  # that one is only exported
ABSOLUTE_PATH = re.compile(r"(?<=[ =])/(?!runs\b)(?=\w)")  # but for the API's routes
# The only real programs that an example can start.
TOOLS = ("curl", "mkdir", "openssl")
ID, CODE, LEFT_OUT = r"\b[mrsx][0-9a-z]{11}\b", r"\b(?:[0-9a-f]{4}-){7}[0-9a-f]{4}\b", r" ?\.\.\. ?"
# What differs between the output that a page shows and the reader's own. The last two are times and scores.
SHAPES = (ID, CODE, LEFT_OUT, r"\d{4}-\d\d-\d\d \d\d:\d\d", r"\d+\.\d\d")
VARYING = re.compile(f"({'|'.join(SHAPES)})")
SHOWN_HOME = "/home/you"
# What is copied from an earlier command's output.
COPIED = {"TOKEN": r'"confirm": "(.+?)"', "CODE": CODE}
_built_once = cache(typer.main.get_command)  # building the command tree takes longer than most commands


class Reader:
    def __init__(self, ids, empty_database):
        self._ids, self._empty_database, self._seen = dict(ids), empty_database, ""

    def sh(self, text):
        programs = {"memdesk": self._memdesk, "pip": _pip, "make": _make, "createdb": self._createdb}
        with self._own(text) as script:
            result = bash(script, programs, TOOLS)
        assert result.code == 0, result.err
        return result.out

    def console(self, text):
        """A command's output, where it is shown, is what it prints."""
        for command, shown in re.findall(r"^\$ (.+)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            printed = self.sh(command)
            if shown.strip():
                self.compare(shown, printed)

    def compare(self, shown, printed):
        """Ids, times and scores may differ, and `...` stands for anything. Later blocks get the real ids."""
        printed = " ".join(printed.replace(str(Path.home()), SHOWN_HOME).split())
        parts = VARYING.split(" ".join(shown.split()))
        pattern = "".join(_any_like(part) if odd % 2 else re.escape(part) for odd, part in enumerate(parts))
        found = re.fullmatch(pattern, printed)
        assert found, printed
        ids = [part for part in parts[1::2] if re.fullmatch(ID, part)]
        self._ids |= zip(ids, found.groups(), strict=True)

    def python(self, text):
        """An excerpt may use a `desk`, and the reader's own `model` and `question`."""
        with self._own(text) as code, Desk() as desk:
            names = {"desk": desk, "model": lambda system, **_: system, "question": "Where do I sit?"}
            exec(code, names)
            names["desk"].whoami()  # a remote Desk has not connected before its first call
            names["desk"].close()

    def toml(self, text):
        Path("example.toml").write_text(text, encoding="utf-8")
        says("policy", "apply", "example.toml")

    def json(self, text):
        Path("example.jsonl").write_text(text, encoding="utf-8")
        assert "1 new memory" in says("import", "example.jsonl")

    @contextmanager
    def _own(self, text):
        assert not ELSEWHERE.search(DATABASE.sub("", SERVER.sub("", text))), "It would reach another host."
        text = re.sub(rf"\b({'|'.join(self._ids)})\b", lambda short: self._ids[short[0]], text)
        text = ABSOLUTE_PATH.sub(f"{Path.home()}/", text)
        text = DATABASE.sub(lambda address: f"'{self._empty_database(address[1])}'", text)
        with ExitStack() as stack:
            if SERVER.search(text) or "$MEMDESK_URL" in text:
                store = stack.enter_context(closing(open_store(Home.locate())))
                server = SharedServer(*stack.enter_context(running(Caller.person(store))))
                token = server.token(name="reader")
                text = SERVER.sub(server.url, text).replace("mdk_...", token)
                if "$MEMDESK_URL" in text:
                    stack.enter_context(patch.dict(os.environ, MEMDESK_URL=server.url, MEMDESK_TOKEN=token))
            yield text

    def _createdb(self, *words):
        """On the tests' own server."""
        self._empty_database(words[words.index("--host") + 1].removesuffix(".example.com"))
        return Result(0, "", "")

    def _memdesk(self, *words):
        words = [re.findall(COPIED[word], self._seen)[-1] if word in COPIED else word for word in words]
        command = words[0] if words else None
        if command == "hook":
            return Result(*run_hook(Session().event("Stop"), *words[1:]), "")
        if command == "mcp":  # it takes over the process's own streams
            program = [sys.executable, "-m", "memdesk_console", *words]
            done = subprocess.run(program, input="", capture_output=True, text=True)
            return Result(done.returncode, done.stdout, done.stderr)
        with _leaving_at_once(), patch.object(typer.main, "get_command", _built_once):
            result = run(*words, typed=["ada@example.com" if command == "erase" else "y"])
        self._seen += result.out + result.err
        return result


@contextmanager
def _leaving_at_once():
    """What would go on until it is stopped, starts and is stopped."""

    async def leave(pilot):
        await pilot.pause()
        pilot.app.exit()

    listen, on_termination = web.listen, signal.getsignal(signal.SIGTERM)
    with (
        patch.object(Console, "run", partialmethod(Console.run, headless=True, auto_pilot=leave)),
        patch.object(web, "listen", lambda _port, _host: listen(0)),
        patch.object(web.Server, "main_loop", lambda _: asyncio.sleep(0)),
        patch.object(webbrowser, "open"),
        patch.object(sync._Watcher, "print_news", side_effect=KeyboardInterrupt),
    ):
        yield
    signal.signal(signal.SIGTERM, on_termination)


def _pip(_install, wanted):
    """Installs nothing, and checks the extra's name. `make wheel` does install."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert set(re.findall(r"\[(.+)\]", wanted)) <= project["optional-dependencies"].keys()
    return Result(0, "", "")


def _make(target, *_settings):
    """Makes nothing, and checks the target's name."""
    assert f"\n{target}:" in (ROOT / "Makefile").read_text(encoding="utf-8")
    return Result(0, "", "")


def _any_like(shown):
    """A pattern for what may be printed in its place. Only an id is captured."""
    shape = next(shape for shape in SHAPES if re.fullmatch(shape, shown))
    return {ID: f"({ID})", LEFT_OUT: ".*"}.get(shape, shape)
