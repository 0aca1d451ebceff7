"""mem0's calls, each as one operation: its arguments and its shapes, under this store's rules."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
