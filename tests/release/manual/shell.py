"""A real bash, in which chosen programs are functions of this process. That saves each command's start-up."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from tests.console.cli.harness import Result

BRIDGE = r"""
set -e -o pipefail
PATH='{folder}'
_call() {{
    printf '%s\0' "$@" > '{folder}/words'
    env -0 > '{folder}/environment'
    echo >&{asks}
    read -r code <&{hears}
    cat '{folder}/out'
    cat '{folder}/err' >&2
    return "$code"
}}
"""


def bash(script, programs, tools):
    """Stops at the first failure. `programs` has a function by name, from arguments to a `Result`.

    Of the machine's own programs, the script finds only the `tools`.
    """
    (questions, asks), (hears, answers) = os.pipe(), os.pipe()
    with (
        TemporaryDirectory() as scratch,
        os.fdopen(questions, "rb") as asked,
        os.fdopen(answers, "wb", buffering=0) as answer,
    ):
        folder = Path(scratch)
        for name in ("cat", "env", *tools):
            (folder / name).symlink_to(shutil.which(name))
        head = BRIDGE.format(folder=folder, asks=asks, hears=hears)
        head += "".join(f'{name}() {{ _call {name} "$@"; }}\n' for name in programs)
        head += f"exec > '{folder}/stdout' 2> '{folder}/stderr'\n"
        shell = subprocess.Popen(
            ["bash", "-c", head + script], stdin=subprocess.DEVNULL, pass_fds=(asks, hears)
        )
        os.close(asks)
        os.close(hears)
        try:
            for _ in asked:
                answer.write(b"%d\n" % _serve(folder, programs))
        except BaseException:
            shell.kill()
            raise
        finally:
            shell.wait()
        return Result(
            shell.returncode, *((folder / name).read_text("utf-8") for name in ("stdout", "stderr"))
        )


def _serve(folder, programs):
    (name, *arguments), variables = (
        os.fsdecode((folder / file).read_bytes()).split("\0")[:-1] for file in ("words", "environment")
    )
    environment = dict(variable.split("=", 1) for variable in variables) | {"PATH": os.environ["PATH"]}
    with patch.dict(os.environ, environment, clear=True):
        result = programs[name](*arguments)
    (folder / "out").write_text(result.out, "utf-8")
    (folder / "err").write_text(result.err, "utf-8")
    return result.code
