"""Memories as a key-value store sees them: JSON values under a caller's namespace and key."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
