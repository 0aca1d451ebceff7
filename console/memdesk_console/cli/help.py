"""The help: plain, grouped, with an example for each command. docs/reference/cli.md has the same rows."""

from collections import defaultdict
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

Sections = dict[str, list[tuple[str, str]]]


class Command(TyperCommand):
    """Its `epilog` is its example."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(formatter, self, ctx.command_path, {"Example": [f"memdesk {self.epilog}"]})


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write(
            formatter, self, ctx.command_path, {"Examples": self.epilog.splitlines()} if self.epilog else {}
        )
        formatter.write(f"\n`{ctx.command_path} COMMAND --help` has each command's options and an example.\n")


def usage(command: TyperCommand | TyperGroup, path: str) -> str:
    arguments = [param for param in command.params if isinstance(param, TyperArgument)]
    names = [_name(each) if each.required else f"[{_name(each)}]" for each in arguments]
    return " ".join([path, *names, "COMMAND" if isinstance(command, TyperGroup) else "[OPTIONS]"])


def sections(command: TyperCommand | TyperGroup) -> Sections:
    """Its commands, arguments and options, each with its description, by heading."""
    found: Sections = defaultdict(list)
    for name, inner in children(command).items():
        found[inner.rich_help_panel or "Commands"].append(
            (name, (inner.help or "").partition(". ")[0].rstrip("."))
        )
    for param in command.params:
        if isinstance(param, TyperArgument) and param.help:
            found["Arguments"].append((_name(param), param.help))
        elif isinstance(param, TyperOption) and not param.hidden:
            found[param.rich_help_panel or "Options"].append((_option(param), _described(param)))
    return found


def children(command: TyperCommand | TyperGroup) -> dict[str, TyperCommand | TyperGroup]:
    inner = command.commands if isinstance(command, TyperGroup) else {}
    return {name: c for name, c in inner.items() if isinstance(c, TyperCommand | TyperGroup) and not c.hidden}


def _write(formatter: Any, command: TyperCommand | TyperGroup, path: str, last: dict[str, list[str]]) -> None:
    formatter.write_text(command.help or "")
    formatter.write(f"\n{_bold('Usage:')} {usage(command, path)}\n")
    found = sections(command)
    width = max((len(term) for title in found if title != "Options" for term, _ in found[title]), default=0)
    for title, rows in found.items():
        with formatter.section(_bold(title)):
            formatter.write_dl([(term.ljust(width), description) for term, description in rows], col_max=24)
    for title, examples in last.items():
        with formatter.section(_bold(title)):
            formatter.write("".join(f"  {example}\n" for example in examples))


def _name(argument: TyperArgument) -> str:
    name = (argument.metavar or argument.name.upper()).strip("[].")
    return name if argument.nargs == 1 else f"{name}..."


def _option(option: TyperOption) -> str:
    names = ", ".join(sorted([*option.opts, *option.secondary_opts], key=lambda name: name.startswith("--")))
    return names if option.is_flag else f"{names} {option.metavar or _placeholder(option)}"


def _placeholder(option: TyperOption) -> str:
    return option.name.rpartition("_")[2].upper() if option.type_descriptor.choices else "TEXT"


def _described(option: TyperOption) -> str:
    choices = option.type_descriptor.choices if not option.metavar else None
    has_default = option.default not in (None, "", 0) and not option.is_flag
    notes = (
        option.help,
        choices and f"One of {', '.join(map(str, choices))}.",
        option.required and "Required.",
        has_default and f"By default, {option.default}.",
        option.envvar and f"Also from {option.envvar}.",
    )
    return " ".join(note for note in notes if isinstance(note, str))


def _bold(text: str) -> str:
    return typer.style(text, bold=True)
