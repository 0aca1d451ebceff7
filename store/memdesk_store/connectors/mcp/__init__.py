"""The Model Context Protocol: the tools that an agent gets, and the run that each call belongs to."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
