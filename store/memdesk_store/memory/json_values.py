"""A program's JSON value as a text that a person can read and edit, and back.

A value that is a piece of prose in a familiar wrapper becomes that prose, and the wrapper its `frame`.
Any other becomes indented JSON. A frame holds only fixed words and times, so the text is all that a
reviewer has to judge, and all that flags and redaction have to read.
"""

import json
import re
from contextlib import suppress
from typing import Any

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.storage.records import MemoryContent

_JSON = "json"
_PROSE = ("text", "content", "memory", "fact", "data", "note")
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]{8,15}(Z|[+-]\d\d:\d\d)?"
# What Deep Agents and LangMem keep beside the prose.
_BOOKKEEPING = {"encoding": "utf-8", "created_at": _TIME, "modified_at": _TIME, "kind": "Memory"}
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", int: "a number"}


def stored(value: object) -> MemoryContent:
    """Return the text and the frame that stand for a value."""
    plain = json.loads(inputs.json_text(value, "value"))
    if found := _unwrapped(plain):
        return MemoryContent(found[0], frame=json.dumps(found[1]))
    indented = json.dumps(plain, ensure_ascii=False, indent=2)
    fits = len(indented) <= inputs.MAX_MEMORY
    return MemoryContent(indented if fits else json.dumps(plain, ensure_ascii=False), frame=_JSON)


def restored(content: MemoryContent) -> Any:
    """Return the value that a text and its frame stand for.

    It is the bare text if a redaction has broken its JSON, or an import brought a frame that is none of ours.
    """
    text, frame = content.text, content.frame or ""
    with suppress(ValueError, RecursionError):
        if frame == _JSON:
            return _parsed(text)
        value = _filled(json.loads(frame), text)
        if _unwrapped(value) == (text, json.loads(frame)):
            return value
    return text


def check_edit(content: MemoryContent, text: str) -> None:
    """Refuse a new text that drops a field of the JSON value or changes its type: a program reads them."""
    if content.frame != _JSON:
        return
    try:
        new = _parsed(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"An agent reads this memory as JSON, which the new text is not: {error}.") from None
    inputs.json_text(new, "new value")
    old = restored(content)
    if old is content.text:  # the old text was no valid JSON, so it has no fields to keep
        return
    if _kind(new) != _kind(old):
        raise InputError(f"An agent reads this memory as {_kind(old)} in JSON, so it must stay that.")
    for name, was in old.items() if isinstance(old, dict) else ():
        if name not in new:
            raise InputError(f"An agent may count on the field {name!r}. Empty it instead of removing it.")
        if was is not None and _kind(new[name]) != _kind(was):
            raise InputError(f"An agent reads the field {name!r} as {_kind(was)}, so it must stay that.")


def _unwrapped(value: object) -> tuple[str, Any] | None:
    """Return the prose in a value, and the value with null instead of it. None if it is not wrapped prose."""
    if isinstance(value, str):
        return (value, None) if value.strip() else None
    if not isinstance(value, dict):
        return None
    content_fields = [name for name, inner in value.items() if not _is_bookkeeping(name, inner)]
    found = (
        _unwrapped(value[content_fields[0]])
        if len(content_fields) == 1 and content_fields[0] in _PROSE
        else None
    )
    return (found[0], value | {content_fields[0]: found[1]}) if found else None


def _is_bookkeeping(name: str, value: object) -> bool:
    return name in _BOOKKEEPING and isinstance(value, str) and bool(re.fullmatch(_BOOKKEEPING[name], value))


def _filled(frame: Any, text: str) -> Any:
    if isinstance(frame, dict):
        return {name: _filled(inner, text) for name, inner in frame.items()}
    return text if frame is None else frame


def _parsed(text: str) -> Any:
    return json.loads(text.removeprefix("\ufeff"))


def _kind(value: object) -> str:
    return _KINDS.get(int if isinstance(value, float) else type(value), "null")
