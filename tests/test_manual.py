import re

import pytest

from memdesk import Desk
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.+)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", ["README.md", "docs/sdk.md"])
def test_the_first_examples_run(page):
    [example] = re.findall(r"```python\n(.*?)```", read(ROOT / page), re.DOTALL)
    names = {}
    exec(example, names)
    names["desk"].close()
    with Desk() as desk:
        assert desk.log(action="approved")


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", read(page))
        for target in [page.parent / path if path else page]
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read(PAGES[0])] == []


def test_every_setting_is_documented():
    sources = (path for root in ("store", "sdk", "web", "console") for path in (ROOT / root).rglob("*.py"))
    settings = {name for path in sources for name in re.findall(r"MEMDESK_[A-Z_]+", read(path))}
    manual = "".join(map(read, PAGES))
    assert [name for name in settings if name not in manual] == []
