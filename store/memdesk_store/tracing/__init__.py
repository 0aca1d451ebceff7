"""Following an output to its memories and back, browsing runs, and checking the log."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
