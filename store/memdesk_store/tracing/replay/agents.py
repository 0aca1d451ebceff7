"""The three ways to call an agent for a replay: a Python callable, a command, or an OpenAI-compatible API."""

import importlib
import json
import os
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from dataclasses import asdict, dataclass
from http.client import HTTPException
from pathlib import Path

from memdesk_store.core import commands, inputs
from memdesk_store.core.errors import InputError

TIMEOUT_SECONDS = 300
KEY_VARIABLE = "MEMDESK_REPLAY_KEY"

_MAX_REPLY = 8 * inputs.MAX_STEP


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
    address = _completions_url(url)
    headers = {"Content-Type": "application/json"}
    if key := os.environ.get(KEY_VARIABLE, "").strip():
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} holds characters that no key has.")
        headers["Authorization"] = f"Bearer {key}"

    def ask(replay: Replay) -> str:
        if not (model or replay.model):
            raise InputError("The run did not record its model. Name the one to replay with.")
        system = [{"role": "system", "content": replay.prompt}] if replay.prompt else []
        body = {"model": model or replay.model, "messages": system + replay.messages}
        reply = _post(urllib.request.Request(address, json.dumps(body).encode(), headers))
        try:
            message = json.loads(reply)["choices"][0]["message"]
            return str(message.get("content") or message.get("refusal") or "")
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{address} did not answer with a chat completion.") from None

    return ask


def _completions_url(url: str) -> str:
    try:
        parts = urllib.parse.urlsplit(url)
    except ValueError:
        parts = None
    if not parts or parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(f"The endpoint must be an http or https address, not {url!r}.")
    if parts.username:
        raise InputError(f"Give the endpoint's key in {KEY_VARIABLE}, not in its address.")
    base = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=f"{base}/chat/completions").geturl()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Memories and the key go to the address that was given, and to no other."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _post(request: urllib.request.Request) -> bytes:
    try:
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read(_MAX_REPLY))
    except urllib.error.HTTPError as error:
        error.close()
        hint = f" Set {KEY_VARIABLE} to its key." if error.code in (401, 403) else ""
        raise InputError(f"{request.full_url} answered {error.code} {error.reason}.{hint}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"Cannot reach {request.full_url}: {getattr(error, 'reason', error)}.") from None
