"""Erasure with its receipts, legal holds, opt-outs, retention, and exports of what is held."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
