"""The store's results as Rich renderables, for the console's panes and the command line alike.

Stored text only ever enters as `Text`, through `plain` or `line`, so it is never read as markup.
"""

from typing import TYPE_CHECKING

from memdesk_store.core.lazy import export_on_use

if TYPE_CHECKING:
    from memdesk_console.render.erasure import preview, receipt, residue
    from memdesk_console.render.memories import memory_card, memory_history
    from memdesk_console.render.provenance import impact, why
    from memdesk_console.render.runs import run_trace
    from memdesk_console.render.words import plain, state_label

export_on_use(
    __name__,
    {
        "memdesk_console.render.erasure": ("preview", "receipt", "residue"),
        "memdesk_console.render.memories": ("memory_card", "memory_history"),
        "memdesk_console.render.provenance": ("impact", "why"),
        "memdesk_console.render.runs": ("run_trace",),
        "memdesk_console.render.words": ("plain", "state_label"),
    },
)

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
