"""Memories and their versions, the runs and subjects that they belong to, and the policy for them."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
