"""The steps in what a model was sent, and in what it answered."""

import json
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from pydantic_core import to_jsonable_python

from memdesk._integrations import field, text_of, tool_text

# The tools that run at OpenAI have no spans. Each has the fields of its input and of its result.
_HOSTED = {
    "web_search_call": ("action", "results"),
    "file_search_call": ("queries", "results"),
    "code_interpreter_call": ("code", "outputs"),
    "image_generation_call": ("revised_prompt", "status"),
    "mcp_call": ("arguments", "output"),
}


class Heard(NamedTuple):
    """A step that is yet to be stored."""

    kind: Literal["message", "tool_call", "output"]
    text: str
    tool: str = ""


def asked(given: object) -> list[Heard]:
    """A model is sent the whole conversation each time. What is new is the user's words at its end."""
    if isinstance(given, list):
        latest = takewhile(lambda item: field(item, "role") == "user", reversed(given))
        texts = [text_of(field(item, "content")) for item in latest][::-1]
    else:
        texts = [text_of(given)]
    return [Heard("message", text) for text in texts if text]


def answered(said: object) -> Iterator[Heard]:
    for item in said if isinstance(said, list) else ():
        kind = str(field(item, "type"))
        if kind in _HOSTED:
            given, result = (_spelled(field(item, name)) for name in _HOSTED[kind])
            name = field(item, "name") or kind.removesuffix("_call")
            yield Heard("tool_call", tool_text(given, result), str(name))
        elif field(item, "role") == "assistant" and (text := text_of(field(item, "content"))):
            yield Heard("output", text)
        elif field(item, "object") == "response":  # how a streamed chat completion is traced
            yield from answered(field(item, "output"))


def _spelled(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(to_jsonable_python(value, exclude_none=True), ensure_ascii=False)
