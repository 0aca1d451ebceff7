"""Finding a Chromium for Playwright. Run as a script, it installs one if there is none."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


def find_chromium():
    """One on PATH, else Playwright's own, else None."""
    if on_path := next(filter(None, map(shutil.which, NAMES)), None):
        return on_path
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        own = playwright.chromium.executable_path
    return own if Path(own).exists() else None


def install():
    attempts = [f'"{sys.executable}" -m playwright install chromium']
    if shutil.which("apt-get") and os.geteuid() == 0:  # as in a container: this brings its libraries too
        attempts.insert(0, "apt-get update -qq && apt-get install -y -qq chromium")
    for attempt in attempts:
        if subprocess.run(attempt, shell=True).returncode == 0 and find_chromium():
            return
    sys.exit("Could not install Chromium. Install it with your package manager and try again.")


if __name__ == "__main__" and not find_chromium():
    install()
