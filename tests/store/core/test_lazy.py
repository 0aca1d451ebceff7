import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memdesk_store.core import lazy


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A package whose one module takes a moment to load."""
    (folder := tmp_path / "shop").mkdir()
    (folder / "__init__.py").write_text(f"import {lazy.__name__} as lazy; lazy.load_on_use(__name__)")
    (folder / "till.py").write_text("import time; time.sleep(0.05)\nrate = 2\nprice = lambda n: n * rate")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(lazy, "_put_off", [])
    yield
    for name in ("shop", "shop.till"):
        sys.modules.pop(name, None)


def test_a_module_is_loaded_by_its_first_use_in_any_number_of_threads(shop):
    from shop import till

    assert "shop.till" not in sys.modules
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda n: till.price(n), range(8))) == list(range(0, 16, 2))


def test_what_is_set_through_a_stand_in_is_set_in_the_module(shop):
    from shop import till

    for rate in (3, 4):  # before and after it is loaded
        till.rate = rate
        assert sys.modules["shop.till"].price(1) == rate


def test_a_module_that_does_not_exist_fails_at_the_import(shop):
    with pytest.raises(ImportError, match="safe"):
        from shop import safe  # noqa: F401


def test_all_that_was_put_off_can_be_loaded_at_once(shop):
    from shop import till  # noqa: F401

    lazy.load_all()
    assert "shop.till" in sys.modules
