"""Claude Code's memory folders and session transcripts."""

from memdesk_store.sources.formats.claude_code import reader
from memdesk_store.sources.records import Format

FORMAT = Format(
    "claude-code", "Claude Code's home, a project or a memory folder", reader.recognises, reader.read
)
