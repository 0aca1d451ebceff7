"""Reading chat messages as the clients of OpenAI, Anthropic and LangChain have them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from memdesk_store.core import inputs
from memdesk_store.core.display import one_line
from memdesk_store.core.errors import InputError
from memdesk_store.core.vocabulary import Role

MOST_MESSAGES = 1_000
_LONGEST_TOOL_NAME = 100

_ROLES: dict[str, Role] = {
    **dict.fromkeys(["user", "human"], "user"),
    **dict.fromkeys(["assistant", "ai", "model"], "assistant"),
    **dict.fromkeys(["system", "developer"], "system"),
    **dict.fromkeys(["tool", "function"], "tool"),
}
# How the types end of those items of OpenAI's Responses API that are not messages.
_ITEMS = ("_call", "_output", "_request", "_response", "_tools", "_reference", "reasoning", "compaction")


class Said(NamedTuple):
    """A message, or a tool's result."""

    role: Role
    text: str
    tool: str | None = None  # its name, if the messages tell


def said_in(messages: Sequence[Mapping[str, Any]]) -> Iterator[Said]:
    """Yield all that has words. A result that names no tool gets the name of the call with its id."""
    if not isinstance(messages, list | tuple):
        raise InputError(f"The messages must be a list, not {type(messages).__name__}.")
    if len(messages) > MOST_MESSAGES:
        raise InputError(f"That is {len(messages):,} messages; the limit for one call is {MOST_MESSAGES:,}.")
    tools: dict[str, object] = {}  # by the id of their call
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or not (
            is_item(message) or message.keys() & {"content", "tool_calls", "function_call"}
        ):
            raise InputError(f"Message {number} must have a role and a content.")
        tools |= _calls(message)
        yield from (said for said in _read(message, number, tools) if said.text.strip())


def is_item(message: Mapping[str, Any]) -> bool:
    """Return whether this is a call, a result or the like, which the Responses API lists among messages."""
    return not message.get("role") and str(message.get("type")).endswith(_ITEMS)


def _calls(message: Mapping[str, Any]) -> dict[str, object]:
    calls = message, *_objects(message.get("tool_calls")), *_objects(message.get("content"))
    return {
        str(call_id): name
        for call in calls
        for named in _objects([call, call.get("function"), call.get("custom")])
        if (call_id := call.get("call_id") or call.get("id")) and (name := named.get("name"))
    }


def _read(message: Mapping[str, Any], number: int, tools: dict[str, object]) -> Iterator[Said]:
    def result(content: object, call_id: object, name: object = None) -> Said:
        tool = tools.get(str(call_id)) or name
        named = one_line(tool, _LONGEST_TOOL_NAME) if isinstance(tool, str) else ""
        return Said("tool", _text(content, number), named or None)

    content, name = message.get("content"), message.get("name")
    if is_item(message):
        if isinstance(output := message.get("output"), str | list):  # a screenshot is neither
            yield result(output, message.get("call_id"), name)
        return
    role = _ROLES[inputs.choice(message.get("role") or message.get("type"), "role", list(_ROLES))]
    for part in _objects(content):
        # Anthropic puts a tool's result into a message of the user's, who said none of it.
        if part.get("type") in ("tool_result", "mcp_tool_result"):
            yield result(part.get("content"), part.get("tool_use_id"))
    if role == "tool":
        yield result(content, message.get("tool_call_id"), name)
    elif (text := _text(content, number)).strip():
        yield Said(role, f"{name}: {text}" if role == "user" and name and isinstance(name, str) else text)


def _objects(listed: object) -> list[Mapping[str, Any]]:
    return [each for each in listed if isinstance(each, Mapping)] if isinstance(listed, list) else []


def _text(content: object, number: int) -> str:
    if isinstance(content, list):
        texts = (part.get("text") if isinstance(part, Mapping) else part for part in content)
        content = "\n".join(text for text in texts if isinstance(text, str))
    given = "" if content is None else content
    return inputs.text(given, f"content of message {number}", inputs.MAX_STEP, may_be_blank=True)
