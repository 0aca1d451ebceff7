"""Runs and memory tools for the OpenAI Agents SDK. Needs `pip install 'memdesk[openai-agents]'`."""

from memdesk._integrations import needing

with needing("openai-agents"):
    from memdesk.openai_agents._processor import MemdeskProcessor

__all__ = ["MemdeskProcessor"]
