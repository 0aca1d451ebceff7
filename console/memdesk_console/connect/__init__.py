"""Connecting coding agents: their settings, and the hooks that they then call."""
