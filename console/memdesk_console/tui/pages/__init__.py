"""The pages, and which one a link or a typed name leads to."""

from collections.abc import Callable
from contextlib import suppress

from memdesk import Desk, NotFoundError
from memdesk_console.tui.model import Link, Page
from memdesk_console.tui.pages.folders import ProjectsPage
from memdesk_console.tui.pages.health import HealthPage
from memdesk_console.tui.pages.inbox import InboxPage
from memdesk_console.tui.pages.log import LogPage
from memdesk_console.tui.pages.memories import MemoriesPage, MemoryPage
from memdesk_console.tui.pages.runs import RunPage, RunsPage
from memdesk_console.tui.pages.subjects import SubjectPage, SubjectsPage
from memdesk_console.tui.pages.why import OutputsPage, WhyPage
from memdesk_store.core.display import one_line

__all__ = ["SECTIONS", "SubjectsPage", "linked", "named"]

SECTIONS: tuple[type[Page], ...] = (
    InboxPage,
    MemoriesPage,
    RunsPage,
    OutputsPage,
    SubjectsPage,
    LogPage,
    HealthPage,
    ProjectsPage,
)
_LINKED: dict[str, Callable[[Desk, str], Page]] = {
    "memory": MemoryPage,
    "run": RunPage,
    "why": WhyPage,
    "subject": SubjectPage,
}


def linked(desk: Desk, link: Link) -> Page:
    return _LINKED[link.to](desk, link.id)


def _output(desk: Desk, name: str) -> str:
    """An output's id or, if there is a doubt about which is meant, the name, so that the page says so."""
    found = desk.why(name)
    return name if found.warnings else found.output.id


def named(desk: Desk, name: str) -> Page:
    finders: dict[str, Callable[[], str]] = {
        "memory": lambda: desk.show(name).ref,
        "run": lambda: desk.runs(name, limit=1).id,
        "subject": lambda: desk.subject(name).subject,
        "why": lambda: _output(desk, name),
    }
    for kind, find in finders.items():
        with suppress(NotFoundError):
            return _LINKED[kind](desk, find())
    raise NotFoundError(f"No memory, run, subject or output is called {one_line(name, 60)!r}.")
