"""The ways in and out for other tools: importers, sync, hooks, MCP, traces and key-value access."""
