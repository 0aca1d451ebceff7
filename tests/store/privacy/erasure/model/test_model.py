"""Random histories over the whole public surface, with erasures that are checked against an oracle.

PROMISES_SEED chooses the histories. `make promises` tries new seeds, and `make promises SEEDS=7` replays one.
"""

import os

import pytest

from tests.store.privacy.erasure.model import surface
from tests.store.privacy.erasure.model.erasing import erase_something
from tests.store.privacy.erasure.model.history import MOVES, History
from tests.store.privacy.erasure.model.oracle import Oracle
from tests.store.privacy.erasure.model.sealed import Copies
from tests.store.privacy.erasure.model.texts import markers_in

pytestmark = pytest.mark.slow

FIRST = int(os.environ.get("PROMISES_SEED", 0)) * 1000
HISTORIES = int(os.environ.get("ERASURE_HISTORIES", 5))


def play(history, home, stretches=(65, 20, 15)):
    """Each stretch of moves ends with an erasure, after which the last export is imported again."""
    copies, erased = Copies(home), set()
    for moves in stretches:
        history.play(moves)
        erasure = erase_something(history, copies)
        Oracle(history, erasure).check(copies)
        erased |= erasure.markers_gone() - {history.project}  # which later runs are given again
        history.move_on(erased)
        assert not markers_in(str(copies.look())) & (erased | history.unkept)
    assert markers_in(copies.in_indexes())


@pytest.mark.sqlite
@pytest.mark.parametrize("seed", range(FIRST, FIRST + HISTORIES))
def test_an_erasure_does_exactly_what_it_showed(desk, home, tmp_path, seed):
    play(History(desk, seed, tmp_path), home)


@pytest.mark.postgres
@pytest.mark.parametrize("seed", range(FIRST + 900, FIRST + 900 + max(HISTORIES // 5, 1)))
def test_an_erasure_does_exactly_what_it_showed_on_postgres(desk, home, tmp_path, seed):
    play(History(desk, seed, tmp_path), home)


@pytest.mark.sqlite
def test_every_method_is_driven_and_every_free_text_gets_a_marker(desk, home, tmp_path):
    """Give what is missing a move in history.py or a route in reading.py, or declare it in surface.py."""
    history, required = History(desk, 0, tmp_path), surface.required()
    for _ in range(10):  # a move leaves some of its choices to chance, and the store may refuse it
        for move in list(dict.fromkeys(MOVES)) * 2:
            history.attempt(move)
        erasure = erase_something(history, Copies(home), kinds=["subject"])
        if required <= history.driven:
            break
        history.move_on(erasure.markers_gone())
    assert required <= history.driven, " ".join(sorted(required - history.driven))
    assert surface.LEFT_OUT.keys() <= surface.methods().keys()
