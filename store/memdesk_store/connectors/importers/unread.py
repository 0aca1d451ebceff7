"""Formats that Memdesk knows and does not read, each with what to do instead."""

from memdesk_store.connectors.parsing import database
from memdesk_store.connectors.parsing.files import File
from memdesk_store.storage.host import unpacking

_AS_RECORDS = "Export its records as CSV or JSON Lines with a text field."
_AS_WORD, _AS_WORKBOOK = "Save it as .docx.", "Save it as .xlsx or CSV."
_CHATS = "It holds conversations, and Memdesk reads no memories from those."
_PICTURE = "a picture", "Recognise its text (OCR) first."

_BY_START = {
    b"\xd0\xcf\x11\xe0": (
        "an old Office file, or one with a password",
        "Save it as .docx or .xlsx, without one.",
    ),
    b"{\\rtf": ("an RTF document", _AS_WORD),
    b"PAR1": ("a Parquet file", _AS_RECORDS),
    b"ARROW1": ("an Arrow file", _AS_RECORDS),
    b"\x80\x04\x95": ("a Python pickle", _AS_RECORDS),
    b"\x80\x05\x95": ("a Python pickle", _AS_RECORDS),
    b"\x89PNG": _PICTURE,
    b"\xff\xd8\xff": _PICTURE,
    b"7z\xbc\xaf": ("a 7-Zip archive", "Unpack it first."),
    b"Rar!\x1a": ("a RAR archive", "Unpack it first."),
}
_BY_MEMBER = {
    "xl/workbook.bin": ("a binary Excel workbook (.xlsb)", _AS_WORKBOOK),
    "ppt/presentation.xml": ("a PowerPoint presentation", "Save it as PDF."),
    "content.xml": ("an OpenDocument file", "Save it as .docx or .xlsx."),
    "Index/Document.iwa": ("a Pages, Numbers or Keynote file", "Export it as .docx, .xlsx or PDF."),
    "conversations.json": ("an export of ChatGPT or Claude", _CHATS),
}
_BY_KEYS = {
    ("mapping", "create_time"): ("an export of ChatGPT", _CHATS),
    ("chat_messages", "uuid"): ("an export of Claude", _CHATS),
    ("projectHash", "sessionId"): ("a session of Gemini CLI", _CHATS),
}
_BY_TABLE = {
    "embedding_metadata": ("a Chroma database", _AS_RECORDS),
    "checkpoints": ("a LangGraph checkpointer's database", "Import the file of its SqliteStore."),
    "cursorDiskKV": ("Cursor's own database", "Import the rules in .cursor/rules instead."),
    "points": ("a Qdrant collection", "If it is mem0's, import the result of get_all()."),
    "memory_history": ("the history of mem0's Node library", "Import the result of getAll()."),
}
_BY_SUFFIX = {
    ".html": ("a web page", "Save it as Markdown or PDF."),
    ".htm": ("a web page", "Save it as Markdown or PDF."),
    ".xml": ("an XML file", _AS_RECORDS),
    ".yaml": ("a YAML file", _AS_RECORDS),
    ".yml": ("a YAML file", _AS_RECORDS),
    ".faiss": ("a FAISS index", "It holds vectors, and no text."),
}


def certain(file: File) -> str | None:
    """What a file is, if its content shows that no importer should try it, whatever its name."""
    members = file.members()
    found = [
        *(what for start, what in _BY_START.items() if file.start.startswith(start)),
        *(what for member, what in _BY_MEMBER.items() if member in members),
        *(what for keys, what in _BY_KEYS.items() if file.keys.issuperset(keys) and "text" not in file.keys),
    ]
    return _refusal(file, found)


def likely(file: File) -> str | None:
    """What a file is that no importer has recognised."""
    found = [what for table, what in _BY_TABLE.items() if database.columns(file, table)]
    if file.suffix in _BY_SUFFIX and not file.is_folder:
        found.append(_BY_SUFFIX[file.suffix])
    if packing := unpacking.packing_of(file.start):
        found.append((f"a {packing} archive", "Unpack it first."))
    return _refusal(file, found)


def _refusal(file: File, found: list[tuple[str, str]]) -> str | None:
    return f"{file.path} is {found[0][0]}, which Memdesk does not read. {found[0][1]}" if found else None
