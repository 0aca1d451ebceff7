"""Making an erasure's search last for as long as a test needs to look at its progress."""

from contextlib import contextmanager
from threading import Event
from unittest.mock import patch

from memdesk_store.privacy.erasure import progress


@contextmanager
def paused_search():
    """A search waits once it has reported its first count, until the block ends."""
    ended, report = Event(), progress.report

    def report_and_wait(stage, done=0, total=0):
        report(stage, done, total)
        if stage == "searching" and total:
            ended.wait(60)

    with patch.object(progress, "report", report_and_wait):
        try:
            yield
        finally:
            ended.set()
