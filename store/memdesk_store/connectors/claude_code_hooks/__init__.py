"""What Claude Code's hooks do. Its files are read where they are; the store may be on a server."""
