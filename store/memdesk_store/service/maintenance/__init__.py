"""Backing a store up, restoring it and checking its health."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
