"""Reasons to look twice at a proposal. Nothing here touches the database or needs a model."""
