"""Every example in the manual runs.

The README and the tutorials are followed in order, from an empty store. On another page each block starts
from the store of `story.py`, and keeps the files that earlier blocks wrote. The tables have every exception.
"""

import re
import shutil
import sys
from pathlib import Path

import pytest

from memdesk import Desk
from tests.manual import PAGES, blocks
from tests.release.manual import story
from tests.release.manual.reader import Reader
from tests.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The examples are for a POSIX shell.")

TUTORIALS = ("docs/getting-started/coding-agent.md", "docs/getting-started/support-agent.md")
# Lines that are left out, by their opening words.
NOT_RUN = {
    "memdesk why ticket-3 --test --endpoint": "needs a model provider",
    "memdesk consolidate": "needs a model provider",
    "memdesk extract": "needs a model provider",
    "memdesk channel add": "names another host; tests/web/test_notifications.py runs it on loopback",
    "memdesk channel test": "needs that channel",
    "memdesk channel remove": "needs that channel",
    "python -m tests.benchmarks": "takes minutes, or needs data that is not in the repository",
    "python -m tests.store.storage.faults.soak": "takes too long",
}
# Blocks that need a scripted model or another program, and the tests that run them with one.
RUN_BY = {
    ("docs/integrations/anthropic.md", "python"): "tests/sdk/frameworks/test_anthropic.py",
    ("docs/integrations/langgraph.md", "python"): "tests/sdk/frameworks/test_langgraph.py",
    ("docs/integrations/mcp.md", "json"): "tests/live/test_mcp.py",
    ("docs/integrations/openai-agents.md", "python"): "tests/sdk/frameworks/test_openai_agents.py",
    ("docs/integrations/opentelemetry.md", "python"): "tests/live/test_traces.py",
    ("docs/guides/server.md", "nginx"): "tests/web/test_proxy.py",
}
POSTGRES = """
export MEMDESK_DATABASE_URL=postgresql://memdesk@data.example.com/memdesk
export MEMDESK_KEYS=postgresql://memdesk@keys.example.com/memdesk_keys
openssl rand -hex 32 > master.key
export MEMDESK_MASTER_KEY_FILE=master.key
"""
# What a block takes for granted, by its opening words.
FIRST = {
    "memdesk confirm": "memdesk approve m4k9",
    "memdesk expand": "memdesk approve m4k9",
    "memdesk expire": "memdesk approve m4k9",
    "memdesk migrate": POSTGRES,
    "memdesk output": "memdesk approve m4k9; memdesk recall seat --continue r8d2",
    "memdesk pin": "memdesk approve m4k9",
    "memdesk policy revoke": "memdesk policy apply policy.toml",
    "memdesk release": "memdesk quarantine m4k9",
    "memdesk rollback": "memdesk approve m4k9; memdesk edit m4k9 --text 'Ada prefers the aisle.'",
    "memdesk rotate-key": f"{POSTGRES} memdesk migrate; openssl rand -hex 32 >> master.key",
    "memdesk subject merge": "memdesk propose 'Likes tea.' --subject customer-1815",
    "memdesk subject unalias": "memdesk subject alias ada@example.com customer-1815",
    "memdesk sync": "memdesk import ~/.claude",
    "memdesk token revoke": "memdesk token create support-bot --role agent",
    "pip install 'memdesk[postgres]'": "export MEMDESK_HOME=~/unused",
}
# Where a sample id stands for another of the story's records than it usually does.
INSTEAD = {
    "merge m4k9@1 mt7c": "merge m4k9@1 mca3",
    "promote m4k9": "promote mn0t",
    "withdraw x2fa": "withdraw q5rb",
}


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    with Desk(folder, actor="reviewer") as desk:
        return folder, story.fill(desk)


@pytest.fixture
def reader(request, filled, monkeypatch):
    def empty_database(name):
        postgres = request.getfixturevalue("postgres")
        postgres.create(name)
        postgres.set_fsync(True)  # `doctor` checks it
        return postgres.url(name)

    monkeypatch.chdir(Path.home())
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(sys, "path", [*sys.path])
    story.furnish(Path.home())
    return Reader(filled[1], empty_database)


def follow(reader, block):
    lines = [line for line in block.text.splitlines(keepends=True) if not line.startswith(tuple(NOT_RUN))]
    first = [f"{script}\n" for opening, script in FIRST.items() if block.text.startswith(opening)]
    text = "".join(first + lines)
    for shown, meant in INSTEAD.items():
        text = text.replace(shown, meant)
    try:
        getattr(reader, block.language)(text)
    except Exception as error:
        error.add_note(f"In this example:\n{block.text}")
        raise


def examples(page):
    """A `text` block shows a layout, and is nothing to run."""
    return [
        block for block in blocks(page) if block.language != "text" and (page, block.language) not in RUN_BY
    ]


def test_the_readme_leads_from_an_empty_store_to_a_review_and_a_receipt(reader):
    for block in examples("README.md"):
        follow(reader, block)
    with Desk() as desk:
        assert [memory.text for memory in desk.inbox()] == ["Use pnpm, never npm."]
        assert [receipt.status for receipt in desk.receipts(subject=story.ADA)] == ["complete"]


@pytest.mark.parametrize("page", TUTORIALS)
def test_a_tutorial_shows_what_its_reader_will_see(page, reader, monkeypatch, capsys):
    """A `text` block there is what the Python before it prints."""
    for block in blocks(page):
        printed = capsys.readouterr().out
        if block.language == "text":
            reader.compare(block.text, printed)
            continue
        follow(reader, block)
        # Each block gets a new shell, whereas a reader keeps theirs.
        for folder in re.findall(r"^cd (.+)", block.text, re.MULTILINE):
            monkeypatch.chdir(Path(folder).expanduser())
        for name, value in re.findall(r"^export (\w+)=(.+)", block.text, re.MULTILINE):
            monkeypatch.setenv(name, value.replace("~", str(Path.home())))
    with Desk() as desk:
        assert [receipt.status for receipt in desk.receipts()] == ["complete"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page not in ("README.md", *TUTORIALS) and examples(page)]
)
def test_every_example_runs(page, reader, filled, home):
    for block in examples(page):
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(filled[0], home)
        follow(reader, block)


def test_every_exception_is_still_needed():
    everything = [block for page in PAGES for block in blocks(page)]
    lines = [line for block in everything for line in block.text.splitlines()]
    assert [opening for opening in NOT_RUN if not any(line.startswith(opening) for line in lines)] == []
    assert [opening for opening in FIRST if not any(b.text.startswith(opening) for b in everything)] == []
    assert [shown for shown in INSTEAD if not any(shown in line for line in lines)] == []
    for (page, language), test in RUN_BY.items():
        assert [block.language for block in blocks(page)].count(language) == 1, page
        assert f'"{page}"' in (ROOT / test).read_text(encoding="utf-8")
