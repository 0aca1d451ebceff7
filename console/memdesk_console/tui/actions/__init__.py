"""The keys, by job. Importing a module registers its actions, in the order that the footer shows."""

from memdesk_console.tui.actions import (
    bulk,
    consolidation,
    erasure,
    folders,
    navigation,
    privacy,
    review,
    syncing,
    tracing,
    upkeep,
)
from memdesk_console.tui.actions.action import ACTIONS, BoundAction, available, hints

__all__ = [
    "ACTIONS",
    "BoundAction",
    "available",
    "bulk",
    "consolidation",
    "erasure",
    "folders",
    "hints",
    "navigation",
    "privacy",
    "review",
    "syncing",
    "tracing",
    "upkeep",
]
