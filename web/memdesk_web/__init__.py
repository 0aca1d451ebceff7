"""The web UI. Internal: not part of the public surface."""
