"""Every format that can be imported, and telling which one a file is in. A new importer is listed here."""

from memdesk_store.connectors.importers import (
    agenr,
    agentcore,
    agentmemory,
    agents_sdk,
    claude_code,
    cline,
    codex,
    documents,
    engram,
    everos,
    hermes,
    langgraph,
    letta,
    markdown,
    mcp_memory,
    mem0,
    openclaw,
    openmemory,
    otlp,
    own_export,
    plain,
    table,
    unread,
    workbook,
)
from memdesk_store.connectors.parsing.files import File
from memdesk_store.connectors.source_records import Format
from memdesk_store.core.errors import InputError

# In the order of detection: formats that accept more kinds of file come later.
_FORMATS = (
    documents.PDF,
    documents.WORD,
    workbook.FORMAT,
    letta.FORMAT,
    own_export.FORMAT,
    otlp.FORMAT,
    agents_sdk.FORMAT,
    codex.FORMAT,
    everos.FORMAT,
    langgraph.FORMAT,
    mem0.FORMAT,
    openmemory.FORMAT,
    mcp_memory.FORMAT,
    agentmemory.FORMAT,
    agentcore.FORMAT,
    agenr.FORMAT,
    engram.FORMAT,
    hermes.FORMAT,
    openclaw.FORMAT,
    claude_code.FORMAT,
    cline.FORMAT,
    plain.JSON,
    plain.JSON_LINES,
    table.FORMAT,
    markdown.FORMAT,
)


FORMATS = {format.name: format for format in _FORMATS}


def format_of(file: File, name: str | None) -> Format:
    """Return the named format, or else the detected one. Refuses an empty file or an unknown format."""
    if not (file.size or file.is_folder):
        raise InputError(f"{file.path} is empty.")
    if name is None:
        _refuse(unread.certain(file))
        found = next((format for format in _FORMATS if _recognises(format, file)), None)
    else:
        found = FORMATS.get(name)
    if found is None:
        _refuse(unread.likely(file) if name is None else None)
        supported = "; ".join(f"{known} ({FORMATS[known].description})" for known in sorted(FORMATS))
        unknown = f"{file.path} is in no format that Memdesk knows"
        raise InputError(
            f"{unknown if name is None else f'There is no format {name!r}'}. Supported: {supported}."
        )
    return found


def _refuse(why: str | None) -> None:
    if why:
        raise InputError(f"{why} Supported: {', '.join(sorted(FORMATS))}.")


def _recognises(format: Format, file: File) -> bool:
    try:
        return format.recognises(file)
    except PermissionError as error:
        if error.filename == str(file.path):
            raise
        return False  # one unreadable folder inside it must not keep the others from being imported
