"""The routes for agents that speak a standard protocol: MCP and OTLP."""
