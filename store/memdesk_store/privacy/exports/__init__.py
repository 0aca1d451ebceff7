"""Exporting data unencrypted: one person's, or the whole tenant's. Each export is logged."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
