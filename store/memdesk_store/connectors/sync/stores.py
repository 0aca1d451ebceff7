"""Writing back to LangGraph and mem0, through their own libraries."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from memdesk_store.connectors.importers.langgraph import split
from memdesk_store.connectors.parsing.fields import spelled
from memdesk_store.connectors.parsing.lines import parse_json, read_text
from memdesk_store.connectors.sync.changes import SourceChange
from memdesk_store.core.errors import ConflictError, InputError
from memdesk_store.text.whitespace import tidy

_CHANGED = "It has changed there meanwhile, so it was left as it is."
_UNKNOWN_TO_MEM0 = (
    "This mem0 store has neither the memory nor a record of deleting it. Check that it is the store that the "
    "export came from. If it is, export it again."
)


def langgraph(change: SourceChange, store: Any, *, dry_run: bool) -> None:
    """Rewrite or delete an item in a LangGraph store. Raises ConflictError if it has changed there.

    `store` is the application's own store object, which can embed an edited text. If it is None, the SQLite
    file is opened.
    """
    record = change.record
    if dry_run:
        if store is None:
            _library("langgraph.store.sqlite", "langgraph")
        if change.text and "field" not in record.details:
            _with_text({}, None, change.text)
        return
    namespace, key = tuple(record.namespace), record.details["key"]
    with _langgraph_store(change, store) as opened:
        item = opened.get(namespace, key, refresh_ttl=False)
        text, field, _ = (item and split(item.value)) or (spelled(item and item.value), None, None)
        if text != record.text:
            raise ConflictError(_CHANGED)
        if change.text is None:
            opened.delete(namespace, key)
        else:
            minutes = record.expires_at and (record.expires_at - datetime.now(UTC)).total_seconds() / 60
            opened.put(namespace, key, _with_text(item.value, field, change.text), ttl=minutes)


def mem0(change: SourceChange, memory: Any, *, dry_run: bool) -> bool:
    """Update or delete a memory through mem0's client, and return whether that was needed.

    It may not be, because an export file goes on showing the old text after mem0 has been changed.
    Raises ConflictError if the memory has changed there, or is missing and was never deleted.
    """
    if memory is None:
        if dry_run:
            return True
        raise InputError("mem0 is changed through its library. Give its configuration with --mem0-config.")
    own_id = change.record.details["id"]
    found = _in_mem0(memory.get, own_id)
    if not found:  # which is also the answer of a store that never had the memory
        if not any(event.get("event") == "DELETE" for event in _in_mem0(memory.history, own_id) or ()):
            raise ConflictError(_UNKNOWN_TO_MEM0)
        return False
    if tidy(found["memory"]) == tidy(change.text or ""):
        return False
    if tidy(found["memory"]) not in {tidy(change.record.text), *change.wordings}:
        raise ConflictError(f"{_CHANGED} Export it again.")
    if dry_run:
        return True
    if change.text is None:
        memory.delete(own_id)
    else:
        memory.update(own_id, text=change.text)  # the hosted client's second argument is its options
    return True


def _in_mem0(read: Callable[[str], Any], own_id: str) -> Any:
    """For an id that it does not know, the hosted client raises where the library returns nothing."""
    try:
        return read(own_id)
    except Exception as error:
        if getattr(error, "debug_info", {}).get("status_code") == 404:
            return None
        raise


def open_mem0(configuration: Path) -> Any:
    """Return a mem0 client, given a JSON file of what `Memory.from_config` takes."""
    os.environ.setdefault("MEM0_TELEMETRY", "False")
    library = _library("mem0", "mem0")
    try:
        return library.Memory.from_config(parse_json(read_text(configuration, 2**20)))
    except Exception as error:  # each of its providers has errors of its own
        raise InputError(f"Cannot open mem0 with {configuration}: {error}") from error


@contextmanager
def _langgraph_store(change: SourceChange, given: Any) -> Iterator[Any]:
    if given is not None:
        yield given
        return
    library = _library("langgraph.store.sqlite", "langgraph")
    address = f"{change.record.path.as_uri()}?mode=rw"
    with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        if change.text is None:  # so that its embedding goes too
            connection.execute("PRAGMA foreign_keys = ON")
        yield library.SqliteStore(connection)


def _with_text(value: dict[str, Any], field: str | None, text: str) -> dict[str, Any]:
    if field is None:
        whole = parse_json(text)
        if not isinstance(whole, dict):
            raise InputError("The value there is a JSON object, so the edited text must be one too.")
        return whole
    name, _, inner = field.partition(".")
    if inner:
        return value | {name: _with_text(value[name], inner, text)}
    return value | {name: text.split("\n") if isinstance(value[name], list) else text}


def _library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"This needs a library that is missing. Install it with: pip install 'memdesk[{extra}]'"
        ) from None
