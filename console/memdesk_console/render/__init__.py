"""The store's results as Rich renderables, for the console's panes and the command line alike.

Stored text only ever enters as `Text`, through `plain` or `line`, so it is never read as markup.
"""

from memdesk_console.render.erasure import preview, receipt, residue
from memdesk_console.render.memories import memory_card, memory_history
from memdesk_console.render.provenance import impact, why
from memdesk_console.render.runs import run_trace
from memdesk_console.render.words import plain, state_label

__all__ = [
    "impact",
    "memory_card",
    "memory_history",
    "plain",
    "preview",
    "receipt",
    "residue",
    "run_trace",
    "state_label",
    "why",
]
