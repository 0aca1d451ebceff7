"""Memories as a key-value store sees them: JSON values under a caller's namespace and key."""
