from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from memdesk_store.storage.index_cache import IndexCache


def new_cache(most=10, most_weight=100):
    return IndexCache(lambda: SimpleNamespace(position=-1, weight=0), most=most, most_weight=most_weight)


def fill(cache, name, position=1, weight=1):
    with cache.borrow([name]) as [index]:
        index.position, index.weight = position, weight


def kept(cache, *names):
    with cache.borrow(names) as indexes:
        return [name for name, index in zip(names, indexes, strict=True) if index.position >= 0]


def test_an_index_that_is_lent_out_holds_up_no_other():
    cache = new_cache()
    with ThreadPoolExecutor() as pool, cache.borrow(["slow"]):
        pool.submit(fill, cache, "quick").result(timeout=60)
    assert kept(cache, "slow", "quick") == ["quick"]


def test_the_least_recently_used_makes_room_and_the_last_stays_however_large():
    cache = new_cache(most_weight=2)
    for name in "abac":
        fill(cache, name)
    fill(cache, "huge", weight=1_000)
    assert (cache.weight, kept(cache, "a", "b", "c", "huge")) == (1_002, ["a", "c", "huge"])


def test_one_that_a_failure_left_half_updated_starts_again():
    cache = new_cache()
    fill(cache, "a")
    with pytest.raises(ZeroDivisionError), cache.borrow(["a"]):
        1 / 0  # noqa: B018
    assert (cache.weight, kept(cache, "a")) == (0, [])


def test_stale_ones_are_dropped_even_while_they_are_lent_out():
    cache = new_cache()
    fill(cache, "before", position=4)
    fill(cache, "after", position=5)
    with cache.borrow(["after"]):
        cache.discard(lambda index: index.position >= 5)
    assert (cache.weight, kept(cache, "before", "after")) == (1, ["before"])
