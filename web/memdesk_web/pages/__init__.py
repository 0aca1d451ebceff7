"""One module for each part of the site. A route parses its input, calls the store and renders."""

from memdesk_web.pages import (
    erase,
    import_export,
    inbox,
    log,
    memories,
    memory,
    notifications,
    overview,
    policy,
    privacy,
    receipts,
    report,
    review,
    runs,
    subjects,
    tokens,
    upkeep,
    why,
)

ROUTERS = [
    page.router
    for page in (
        *(overview, inbox, review, memories, memory, runs, why),
        *(subjects, privacy, erase, receipts, log, report, policy, upkeep, import_export, tokens),
        notifications,
    )
]
