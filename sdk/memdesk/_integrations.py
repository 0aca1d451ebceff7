"""What the integrations share: importing a framework, and turning its events into steps."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from memdesk_store.core.inputs import MAX_STEP

_TOOL_TEXT = 2_000


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around a framework's imports: if it is missing, the error names the extra that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"{error.msg}. Install it with: pip install 'memdesk[{extra}]'"
        raise ModuleNotFoundError(advice, name=error.name) from None


def text_of(content: object) -> str:
    """The text of a message's content, which is a string or a list of blocks."""
    if isinstance(content, list | tuple):
        texts = (block if isinstance(block, str) else field(block, "text") for block in content)
        content = "\n\n".join(text for text in texts if text and isinstance(text, str))
    return content[:MAX_STEP] if isinstance(content, str) else ""


def field(item: object, name: str) -> object:
    """Read a field of a message, which frameworks pass as a dictionary or as an object."""
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


def tool_text(given: object, result: object = None) -> str:
    return " → ".join(str(part)[:_TOOL_TEXT] for part in (given, result) if part)
