"""Reasons to look twice at a proposal. Nothing here touches the database or needs a model."""

from memdesk_store.core.lazy import load_on_use

load_on_use(__name__)
