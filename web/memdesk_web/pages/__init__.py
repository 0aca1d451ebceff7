"""One module for each part of the site. A route parses its input, calls the store and renders."""

from memdesk_web.pages import (
    affected,
    erase,
    folders,
    import_export,
    inbox,
    log,
    memories,
    memory,
    notifications,
    overview,
    playground,
    policy,
    privacy,
    receipts,
    report,
    review,
    runs,
    subjects,
    sync,
    tokens,
    upkeep,
    why,
)

ROUTERS = [
    page.router
    for page in (
        *(overview, inbox, review, memories, memory, affected, runs, why, playground),
        *(subjects, privacy, erase, receipts, log, report, policy, upkeep, import_export, tokens),
        notifications,
        sync,
        folders,
    )
]
