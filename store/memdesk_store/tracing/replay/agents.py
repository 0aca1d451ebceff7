"""The three ways to call an agent for a replay: a Python callable, a command, or a chat API."""

import importlib
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from memdesk_store.advice import client
from memdesk_store.core import commands, inputs
from memdesk_store.core.errors import InputError
from memdesk_store.text.masking import masked

TIMEOUT_SECONDS = 300
KEY_VARIABLE = "MEMDESK_REPLAY_KEY"


@dataclass(frozen=True)
class Replay:
    """A step to answer again."""

    messages: list[dict[str, str]]  # what came before the output, each with `role` and `content`
    memories: list[str]  # the texts that the agent may use this time
    prompt: str  # the same memories as a prompt block; empty where there are none
    model: str | None  # the run's


Agent = Callable[[Replay], str]


def from_import(path: str) -> Agent:
    """Return the callable that `module:function` names. The current folder is searched too."""
    module, _, name = path.partition(":")
    if not module or not name:
        raise InputError(f"Name the callable as module:function, not {path!r}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found: Agent = getattr(importlib.import_module(module), name)
    except Exception as error:  # importing runs the user's code
        raise InputError(f"Cannot load {path}: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{path} is not callable.")
    return found


def from_command(command: str) -> Agent:
    """Return an agent that runs a command, without a shell.

    The command reads the replay as JSON on standard input, and prints the answer.
    """
    try:
        arguments = commands.split(inputs.text(command, "command"))
    except ValueError as error:
        raise InputError(f"Cannot read the command: {error}.") from None

    def ask(replay: Replay) -> str:
        given = json.dumps(asdict(replay)).encode()
        try:
            done = subprocess.run(arguments, input=given, capture_output=True, timeout=TIMEOUT_SECONDS)
        except OSError as error:
            raise InputError(f"Cannot run {arguments[0]}: {error.strerror}.") from None
        except subprocess.TimeoutExpired:
            raise InputError(f"{arguments[0]} gave no answer in {TIMEOUT_SECONDS} seconds.") from None
        if done.returncode:
            last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:300]
            raise InputError(f"{arguments[0]} exited with status {done.returncode}. {last}".strip())
        return done.stdout.decode("utf-8-sig", errors="replace").strip()

    return ask


def from_endpoint(url: str, model: str | None = None) -> Agent:
    """Return an agent that asks a chat API. `url` is its base, such as `http://localhost:11434/v1`."""
    client.at(url, model or "", KEY_VARIABLE)  # a wrong address is refused before the test begins

    def ask(replay: Replay) -> str:
        if not (name := model or replay.model):
            raise InputError("The run did not record its model. Name the one to replay with.")
        system = [{"role": "system", "content": replay.prompt}] if replay.prompt else []
        messages = [each | {"content": masked(each["content"])} for each in (*system, *replay.messages)]
        answer = client.at(url, name, KEY_VARIABLE).ask(client.Request(messages))
        if answer.is_cut_off:  # it would count as an answer that the removal had changed
            raise InputError(f"{url} cut its answer off. Raise its limit on output, or on the context.")
        return answer.text

    return ask
