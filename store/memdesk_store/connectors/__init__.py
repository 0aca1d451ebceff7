"""The ways in and out for other tools: importers, sync, hooks, MCP, traces and key-value access."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
