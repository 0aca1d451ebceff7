"""The terminal console. It parses keys, calls one method of `Desk` and renders the result."""
