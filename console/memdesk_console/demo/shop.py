"""The cast of the demo: a scripted support agent, its reviewer and their policy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from memdesk import Desk, Memory, Run

POLICY = """\
# Example Tea's policy. `memdesk policy default` explains every setting.

[review]
overdue_after = "14d"

[upkeep]
unused_after = "30d"

[external.system.orders]
stale_after = "24h"
trusted = ["order-sync"]

# What a customer said of their own taste, with no flag raised, needs no person.
[[rule]]
name = "own-preferences"
action = "approve"
kind = "preference"
source = "user"
scope = "user"
min_confidence = 0.9
"""


@dataclass(frozen=True)
class Shop:
    desk: Desk
    go_back: Callable[[float], None]

    @contextmanager
    def ticket(self, number: int, customer: str, *, days_ago: float) -> Iterator[Run]:
        self.go_back(days_ago)
        with self.desk.run(f"ticket-{number}", agent="support", subject=customer, model="scripted") as run:
            yield run

    def approve(self, *memories: Memory, reason: str | None = None) -> None:
        for memory in memories:
            self.desk.approve(memory.ref, reason=reason)


def answer(run: Run, question: str, reply: str) -> None:
    """The whole of the agent: it recalls, believes the best memory that it gets, and repeats it."""
    run.message(question)
    best = run.recall(question, limit=3)[:1]
    run.output(" ".join([reply, *(hit.text for hit in best)]), cites=[hit.id for hit in best])
