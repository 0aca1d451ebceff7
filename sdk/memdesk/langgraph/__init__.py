"""A LangGraph store whose long-term memory is reviewed. Needs `pip install 'memdesk[langgraph]'`."""

from memdesk._integrations import needing

with needing("langgraph"):
    from memdesk.langgraph._store import MemdeskStore

__all__ = ["MemdeskStore"]
