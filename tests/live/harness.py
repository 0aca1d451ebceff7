"""Running what the manual shows."""

import re

from tests.support import ROOT


def example(page, language):
    """The page's first block in that language."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)[1]
