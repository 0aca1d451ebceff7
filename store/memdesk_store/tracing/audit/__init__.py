"""Reading the log and checking the store against it."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
