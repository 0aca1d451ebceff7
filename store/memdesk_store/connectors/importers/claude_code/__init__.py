"""Claude Code's memory folders and session transcripts."""

from memdesk_store.connectors.importers.claude_code import reader
from memdesk_store.connectors.source_records import Format

FORMAT = Format(
    "claude-code", "Claude Code's home, a project or a memory folder", reader.recognises, reader.read
)
