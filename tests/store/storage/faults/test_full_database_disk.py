"""PostgreSQL runs out of room."""

from contextlib import closing

import pytest

from memdesk import StorageError
from tests.postgres import Postgres

pytestmark = [pytest.mark.postgres, pytest.mark.durable]


@pytest.fixture
def postgres():
    """A new server, since other tests may have grown the shared one's files past the limit."""
    with closing(Postgres()) as server:
        yield server


def test_a_full_disk_fails_loudly_and_loses_nothing_that_was_acknowledged(desk, postgres):
    run, saved = desk.run("filling"), []

    def fill():
        for number in range(500):
            saved.append(run.note(f"{number} " + "x" * 60_000).id)

    postgres.crash()
    postgres.start(largest_file=2 * 2**20)
    try:
        with pytest.raises(StorageError, match="could not extend file"):
            fill()
    finally:
        postgres.crash()
        postgres.start()
    saved.append(run.note("There is room again").id)
    assert [memory.id for memory in desk.list()][::-1] == saved
    desk.verify()
