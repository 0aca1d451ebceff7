"""Showing on standard error that work goes on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    ProgressColumn,
    SpinnerColumn,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

from memdesk_console import following
from memdesk_store.core import labels

if TYPE_CHECKING:
    from memdesk import Desk


@contextmanager
def working(description: str) -> Iterator[None]:
    """Show that work of unknown length goes on, and for how long it has."""
    with _progress(SpinnerColumn(), TextColumn(description), TimeElapsedColumn()) as bar:
        bar.add_task(description, total=None)
        yield


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    with _progress(TextColumn(description), BarColumn(), DownloadColumn(), TimeRemainingColumn()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def counting(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show how many of some jobs are done. Until it is told, the bar only shows that work goes on."""
    with _progress(TextColumn(description), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def erasure_progress(desk: "Desk") -> Iterator[None]:
    """Show how far a preview or an erasure has got. Without a terminal, the store is not asked."""
    if not sys.stderr.isatty():
        yield
        return
    with _progress(TextColumn("{task.description}"), BarColumn(20), TimeElapsedColumn()) as bar:
        task = bar.add_task(labels.ERASURE_STAGE["gathering"], total=None)

        def update(now: following.Progress) -> None:
            bar.tasks[0].total = now.total or None  # `update` cannot take a total back
            bar.update(task, description=now.words, completed=now.done)

        with following.following(desk, update):
            yield


def _progress(*columns: ProgressColumn) -> Progress:
    console, is_seen = Console(stderr=True), sys.stderr.isatty()
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not is_seen)
