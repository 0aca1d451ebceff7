"""Replaying a step with memories left out. This runs on the caller's machine, never on a server."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
