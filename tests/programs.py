"""Finding the programs that tests run against. Run as a script, it installs those that it can."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

PACKAGES = {"nginx": "nginx-light", "initdb": "postgresql", "npm": "npm"}
TYPESCRIPT = Path(__file__).parents[1] / "examples/typescript"
UNASKED = {"DEBIAN_FRONTEND": "noninteractive"}


def find(program):
    debian = ["/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)]
    return shutil.which(program, path=os.pathsep.join([os.environ.get("PATH", ""), *debian]))


def require(program):
    """On a developer's machine a missing program skips its tests. In CI it fails them."""
    return find(program) or _lack(program)


def require_node_modules():
    """The packages of the TypeScript example."""
    folder = TYPESCRIPT / "node_modules"
    return folder if folder.exists() else _lack(folder)


def _lack(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


if __name__ == "__main__":
    missing = [package for program, package in PACKAGES.items() if not find(program)]
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=False)
        subprocess.run(["apt-get", "install", "-y", "-qq", *missing], check=False, env=os.environ | UNASKED)
    if npm := find("npm"):
        subprocess.run(
            [npm, "install", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=TYPESCRIPT, check=False
        )
    for program in PACKAGES:
        if not find(program):
            print(f"Notice: {program} is missing. Install {PACKAGES[program]} to run the tests that need it.")
