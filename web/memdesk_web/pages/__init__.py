"""One module for each part of the site. A route parses its input, calls the store and renders."""

from memdesk_web.pages import (
    erase,
    inbox,
    log,
    memories,
    memory,
    orders,
    overview,
    policy,
    receipts,
    review,
    runs,
    subjects,
    tokens,
    transfer,
    upkeep,
    why,
)

ROUTERS = [
    page.router
    for page in (
        *(overview, inbox, review, memories, memory, runs, why),
        *(subjects, orders, erase, receipts, log, policy, upkeep, transfer, tokens),
    )
]
