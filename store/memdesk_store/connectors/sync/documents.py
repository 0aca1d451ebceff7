"""Changing a file that is one memory: its body, and the description in its front matter."""

import json
import re

from memdesk_store.connectors.parsing.outline import front_matter
from memdesk_store.connectors.sync import passages
from memdesk_store.connectors.sync.text_file import TextFile
from memdesk_store.core.errors import InputError
from memdesk_store.text.whitespace import tidy

_DESCRIPTION = re.compile(r"(\s*+)description:[ \t]*+")
_PLAIN = re.compile(r"[^\W\d_](?:(?!: | #)[^\n\t])*+(?<!:)")  # what YAML reads as text without quotes
_KEYWORDS = ("true", "false", "null", "yes", "no", "on", "off")


def reword(file: TextFile, old: str, new: str, description: str | None = None, *, top: int = 0) -> None:
    """Make the body say `new`, and set the description if one is given. An empty one is removed.

    The file's first `top` lines come before its front matter.
    """

    def parsed() -> tuple[dict[str, str], str]:
        return front_matter("".join(f"{line}\n" for line in file.lines[top:]))

    fields, body = parsed()
    if not body.strip():  # the description stood in for the body
        file.splice(len(file.lines), len(file.lines), tidy(new).split("\n"))
    elif tidy(old) != tidy(new):
        passages.replace_lines(file, old, new)
    if description is not None:
        _describe(file, top, top + len(body) - len(body.lstrip("\n")) if fields else top, description)
        fields = {name: value for name, value in (fields | {"description": description}).items() if value}
    if (parsed()[0], tidy(parsed()[1])) != (fields, tidy(new)):
        raise InputError("The edited text would be read as front matter, or change it. Reword it.")


def quoted(value: str) -> str:
    """Return a value as YAML, in double quotes."""
    return json.dumps(value, ensure_ascii=False)


def field(name: str, value: str) -> str:
    """Return a line of front matter, with quotes only if YAML needs them."""
    return f"{name}: {_like('', value)}"


def _describe(file: TextFile, top: int, end: int, description: str) -> None:
    fences = [
        number for number in range(top, min(end + 1, len(file.lines))) if file.lines[number].strip() == "---"
    ]
    if len(fences) < 2:
        file.splice(top, top, ["---", f"description: {quoted(description)}", "---"] if description else [])
        return
    for start in reversed(range(*fences[:2])):  # one that is nested under `metadata` wins
        if found := _DESCRIPTION.match(file.lines[start]):
            stop = start + 1
            for number in range(stop, fences[1]):
                if file.lines[number].startswith(found[1] + " "):
                    stop = number + 1
                elif file.lines[number].strip():
                    break
            written = file.lines[start][found.end() :]
            if written[:1] in (">", "|") and stop > start + 1 and description and description.isprintable():
                inner = file.lines[stop - 1]
                file.splice(start + 1, stop, [inner[: -len(inner.lstrip())] + description])
            else:
                file.splice(
                    start,
                    stop,
                    [f"{found[1]}description: {_like(written, description)}"] if description else [],
                )
            return
    file.splice(fences[1], fences[1], [field("description", description)] if description else [])


def _like(written: str, value: str) -> str:
    """A value in the style of the one that it replaces, where YAML allows that."""
    if written.startswith("'") and value.isprintable():
        return "'{}'".format(value.replace("'", "''"))
    is_plain = _PLAIN.fullmatch(value) and value.isprintable() and value.lower() not in _KEYWORDS
    return value if is_plain and not written.startswith('"') else quoted(value)
