"""Carrying decisions back to the tools that memories were imported from."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
