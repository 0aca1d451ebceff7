"""The TypeScript example, built from the description that a real server gives, and run against it."""

import os
import shutil
import subprocess

import pytest

from tests import programs
from tests.support import ALICE
from tests.web.api.test_client import unreliable


@pytest.mark.slow
def test_the_example_is_type_checked_and_takes_its_turns_through_a_bad_gateway(server, desk, tmp_path):
    npm, folder, token = programs.require("npm"), tmp_path / "example", server.token("agent")
    shutil.copytree(programs.TYPESCRIPT, folder, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (folder / "node_modules").symlink_to(programs.require_node_modules())

    def run(*arguments, url=server.url):
        settings = {"MEMDESK_URL": url, "MEMDESK_TOKEN": token, "npm_config_update_notifier": "false"}
        done = subprocess.run(
            [npm, "--silent", *arguments],
            cwd=folder,
            env=os.environ | settings,
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout + done.stderr

    status, printed = run("run", "build")
    assert status == 0, printed
    with unreliable(server.url, [502, None, "drop"]) as (url, arrived):
        assert run("start", "monday", ALICE, "A window seat, please.", url=url) == (0, "Booked.\n")
    [waiting] = desk.inbox()
    assert (len(arrived), len(desk.runs()), waiting.subject) == (4, 1, ALICE)
    desk.approve(waiting.ref)
    assert run("start", "friday", ALICE, "A seat back.") == (0, "Booked, in your usual seat.\n")
    assert [memory.text for memory in desk.why("friday").memories] == ["Prefers window seats."]

    source = folder / "turn.ts"
    source.write_text(source.read_text().replace('"user" as const', '"rumour" as const'))
    status, printed = run("exec", "--offline", "tsc")
    assert (status != 0, "rumour" in printed) == (True, True)
