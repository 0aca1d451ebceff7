"""The manual's pages, and the examples in them."""

import re
from typing import NamedTuple

from tests.support import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    text: str


def read(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page):
    return [Block(*found) for found in FENCED.findall(read(page))]


def example(page, language):
    """The page's first block in that language."""
    return next(block.text for block in blocks(page) if block.language == language)
