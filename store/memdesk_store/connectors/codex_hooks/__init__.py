"""What Codex's hooks do. They read its files on its own machine; the store may be on a server."""
