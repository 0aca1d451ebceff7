"""Items of OpenAI's Responses API, as Codex and the Agents SDK record them."""

from contextlib import suppress
from typing import Any, NamedTuple

from memdesk_store.connectors.parsing.fields import as_name, as_object, as_objects, as_text, spelled
from memdesk_store.connectors.parsing.lines import parse_json
from memdesk_store.core.errors import InputError

STEPS_PER_LINE = 2**16

_TELLING_INPUTS = ("command", "cmd", "commands", "path", "file_path", "pattern", "url", "query")
_MAX_SUMMARY = 2_000


class Call(NamedTuple):
    name: str
    summary: str


def text_of(content: object) -> str:
    return as_text(content) or "\n\n".join(
        text for part in as_objects(content) if (text := as_text(part.get("text")))
    )


def tool_call(item: dict[str, Any]) -> Call | None:
    """One line about a tool call, without the file contents that it may carry."""
    kind = as_text(item.get("type"))
    if not kind.endswith("_call"):
        return None
    given = item.get("arguments") or item.get("input") or item.get("action")
    with suppress(InputError):
        given = parse_json(given) if isinstance(given, str) else given
    telling = next((found for key in _TELLING_INPUTS if (found := as_object(given).get(key))), "")
    summary = " ".join(map(str, telling)) if isinstance(telling, list) else spelled(telling)
    first_line = as_text(given).strip().partition("\n")[0]
    return Call(
        as_name(item.get("name")) or kind.removesuffix("_call")[:100] or "tool",
        (summary or first_line)[:_MAX_SUMMARY],
    )
