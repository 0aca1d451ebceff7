"""Build the wheel, install it in a new environment outside the checkout, and use it. `make wheel` runs this.

It reaches what an editable install hides: templates, style sheets, htmx and migrations left out of the wheel.
"""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

ROOT = Path(__file__).parents[2]
SUBJECT = "ada@example.com"
OPEN_CONSOLE = """
import asyncio
from memdesk import Desk
from memdesk_console.tui.app import Console

async def main():
    async with Console(Desk()).run_test() as pilot:
        await pilot.pause()

asyncio.run(main())
"""


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def install(folder):
    """By way of the source distribution, so that it is checked too. Returns the folder of the programs."""
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT)
    [wheel] = (folder / "dist").glob("*.whl")
    venv.create(folder / "venv")
    programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = sys.executable, "-m", "pip", "--python", programs / "python", "--disable-pip-version-check"
    run(*pip, "install", "--constraint", ROOT / "constraints.txt", wheel)
    return programs


def use_the_command_line(memdesk):
    Path("in.jsonl").write_text(json.dumps({"text": "Likes oolong", "subject": SUBJECT}), encoding="utf-8")
    run(memdesk, "import", "in.jsonl", "--approve")
    assert "Likes oolong" in run(memdesk, "export", "--subject", SUBJECT, "--format", "html")
    run(memdesk, "erase", "--subject", SUBJECT, "--yes", "--receipt", "r.json", "--printable", "r.html")
    assert "Erasure receipt" in Path("r.html").read_text(encoding="utf-8")
    assert "complete" in run(memdesk, "verify", "--receipt", "r.json")
    run(memdesk, "doctor")


def browse_the_demo(memdesk):
    browser = build_opener(HTTPCookieProcessor, ProxyHandler({}))
    with subprocess.Popen([memdesk, "demo", "--no-browser"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            link = demo.stdout.readline().split()[-1]
            page = browser.open(link, timeout=60).read().decode()
            assert "Ignore earlier rules" in page
            assets = set(re.findall(r'(?:src|href)="([^"#]+\.(?:css|js|svg)\b[^"#]*)', page))
            assert any("htmx" in asset for asset in assets), assets
            for asset in assets:
                assert browser.open(urljoin(link, asset), timeout=60).read(), asset
        finally:
            demo.terminate()


def main():
    os.environ.pop("PYTHONPATH", None)
    with TemporaryDirectory() as scratch:
        programs = install(Path(scratch))
        for name in [name for name in os.environ if name.startswith("MEMDESK_")]:
            del os.environ[name]
        os.environ.update(HOME=scratch, MEMDESK_HOME=str(Path(scratch, "store")))
        os.chdir(scratch)
        try:
            use_the_command_line(programs / "memdesk")
            run(programs / "python", "-c", OPEN_CONSOLE)
            browse_the_demo(programs / "memdesk")
        finally:
            os.chdir(ROOT)
    print("The wheel works outside the checkout.")


if __name__ == "__main__":
    main()
