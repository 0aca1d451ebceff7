"""The terminal console and the command line. Internal: not part of the public surface."""
