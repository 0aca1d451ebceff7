"""Agents that are connected as they are: over MCP, by OpenTelemetry, or through Claude Code's hooks."""
