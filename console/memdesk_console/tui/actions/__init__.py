"""The keys, by job. Importing a module registers its actions, in the order that the footer shows."""

from memdesk_console.tui.actions import bulk, moving, privacy, review, upkeep
from memdesk_console.tui.actions.action import ACTIONS, Offer, hints, offered

__all__ = ["ACTIONS", "Offer", "bulk", "hints", "moving", "offered", "privacy", "review", "upkeep"]
