"""Writes docs/reference/cli.md from the command tree: `python -m tests.console.cli.reference`."""

from typer.main import get_command

from memdesk_console.cli.app import application
from memdesk_console.cli.help import children, sections, usage
from tests.support import ROOT

MANUAL = ROOT / "docs/reference/cli.md"
MARK = "<!-- `python -m tests.console.cli.reference` writes the rest of this page. -->\n"


def leaves(command=None, path="memdesk"):
    """Each command that does something, with its path and its heading in the help."""
    for name, inner in children(command or get_command(application())).items():
        found = leaves(inner, f"{path} {name}") if children(inner) else [(f"{path} {name}", inner, None)]
        yield from ((whole, leaf, inner.rich_help_panel) for whole, leaf, _ in found)


def manual():
    headings = {}
    for path, command, heading in leaves():
        headings.setdefault(heading, []).append(_entry(path, command))
    body = "".join(f"\n## {heading}\n{''.join(entries)}" for heading, entries in headings.items())
    return MANUAL.read_text(encoding="utf-8").partition(MARK)[0] + MARK + body


def _entry(path, command):
    rows = [row for rows in sections(command).values() for row in rows if row[0] != "--json"]
    table = "".join(f"| `{term}` | {description} |\n" for term, description in rows)
    takes_json = any(row[0] == "--json" for row in sections(command).get("Options", ()))
    return (
        f"\n### `{usage(command, path).removeprefix('memdesk ').removesuffix(' [OPTIONS]')}`\n\n"
        f"{command.help}{' Takes `--json`.' * takes_json}\n\n```sh\nmemdesk {command.epilog}\n```\n"
        + (f"\n| give | meaning |\n| --- | --- |\n{table}" if table else "")
    )


if __name__ == "__main__":
    MANUAL.write_text(manual(), encoding="utf-8")
