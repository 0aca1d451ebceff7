"""Whatever the manual names is there: pages, headings, files, commands, options, methods and settings."""

import re
from importlib.util import find_spec

import pytest
from typer.main import get_command

import memdesk
from memdesk_console.cli.app import application
from memdesk_console.cli.help import children
from tests.manual import FENCED, PAGES, read
from tests.support import ROOT

MEMDESK = get_command(application())
each_page = pytest.mark.parametrize("page", PAGES)


def prose(path):
    return FENCED.sub("", path.read_text(encoding="utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.+)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def quoted(page):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", prose(PAGES[page]))]


def is_a_command(words):
    command = MEMDESK
    while words and words[0] in children(command):
        command = children(command)[words.pop(0)]
    if words and children(command):
        return words[0] == "COMMAND" or words[0] in options(command)
    return {word for word in words if word.startswith("--")} <= options(command)


def options(command):
    return {"--help", *(name for param in command.params for name in (*param.opts, *param.secondary_opts))}


@each_page
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(PAGES[page]))
        for target in [PAGES[page].parent / (path or PAGES[page].name)]
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\((docs/[\w/-]+\.md)\)", read("README.md").partition("\n## Manual\n")[2])
    assert {*listed, "README.md"} == set(PAGES)


def test_the_index_lists_every_page():
    listed = re.findall(r"^\| \[.+?\]\(([\w/-]+\.md)\)", read("docs/README.md"), re.MULTILINE)
    assert {f"docs/{page}" for page in listed} == set(PAGES) - {"README.md", "docs/README.md"}


@each_page
def test_every_command_in_the_text_exists_with_its_options(page):
    commands = [code for code in quoted(page) if code.split()[0] in ("memdesk", *children(MEMDESK))]
    assert [code for code in commands if not is_a_command(code.removeprefix("memdesk").split())] == []


@each_page
def test_every_method_in_the_text_exists(page):
    owners = {"memdesk": memdesk, "Desk": memdesk.Desk, "desk": memdesk.Desk}
    owners |= {"Run": memdesk.Run, "run": memdesk.Run}
    named = [found for code in quoted(page) if (found := re.match(rf"({'|'.join(owners)})\.(\w+)", code))]
    missing = [found[0] for found in named if not hasattr(owners[found[1]], found[2])]
    assert [name for name in missing if not (name.startswith("memdesk.") and find_spec(name))] == []


@each_page
def test_every_test_benchmark_and_make_target_exists(page):
    text, makefile = read(page), (ROOT / "Makefile").read_text(encoding="utf-8")
    files = re.findall(r"`(tests/[\w/.-]+)`", text)
    modules = [module.replace(".", "/") for module in re.findall(r"python -m (tests[\w.]+)", text)]
    files += [f"{module}/__main__.py" if (ROOT / module).is_dir() else f"{module}.py" for module in modules]
    assert [file for file in files if not (ROOT / file).exists()] == []
    targets = re.findall(r"`make (\w+)", text)
    assert [target for target in targets if f"\n{target}:" not in makefile] == []


def test_the_settings_are_those_of_the_manual():
    sources = (path for root in ("store", "sdk", "web", "console") for path in (ROOT / root).rglob("*.py"))
    code, manual = "".join(path.read_text(encoding="utf-8") for path in sources), "".join(map(read, PAGES))
    used, documented = (set(re.findall(r"MEMDESK_[A-Z_]+", text)) for text in (code, manual))
    prefixes = tuple(name for name in used if name.endswith("_"))
    assert {name for name in used ^ documented if not name.startswith(prefixes)} == set()
