"""Replaying a step with memories left out. This runs on the caller's machine, never on a server."""
