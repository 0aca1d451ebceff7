"""What the integrations share in turning a framework's events into steps."""

from collections.abc import Mapping

from memdesk_store.core.inputs import MAX_STEP

_TOOL_TEXT = 2_000


def text_of(content: object) -> str:
    """Of a message's content: a string, or blocks of which some have text."""
    if isinstance(content, list | tuple):
        texts = (block if isinstance(block, str) else field(block, "text") for block in content)
        content = "\n\n".join(text for text in texts if text and isinstance(text, str))
    return content[:MAX_STEP] if isinstance(content, str) else ""


def field(item: object, name: str) -> object:
    """Frameworks take a message as a dictionary or as an object."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def tool_text(given: object, result: object = None) -> str:
    return " → ".join(str(part)[:_TOOL_TEXT] for part in (given, result) if part)
