import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from zipfile import ZipFile

import pytest

from memdesk_store.storage.db import copies
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys.backends import key_backend_at
from tests import released
from tests.release.freeze import STORES
from tests.release.upgrade import worker


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """`old(function, *arguments)` runs it in a lasting process of the first release."""
    try:
        code = released.unpack(tmp_path_factory.getbasetemp() / "release")
    except released.NotInCloneError as error:
        pytest.skip(str(error))
    with ProcessPoolExecutor(1, get_context("spawn"), worker.use, [code["PYTHONPATH"]]) as process:

        def call(function, *arguments):
            return process.submit(worker.call, os.environ | code, function, *arguments).result()

        call.environment = code
        yield call


@pytest.fixture
def kept(request, engine, home, monkeypatch):
    """Sets up the frozen store of format 0001, unopened. Returns a reader of the files that came with it."""
    with ZipFile(STORES / "0001.zip") as archive:
        archive.extractall(home)
    if engine == "postgres":
        if getattr(request, "param", None) == "key folder":
            monkeypatch.delenv("MEMDESK_KEYS")
        place = Home.locate()
        checkpoint, _ = copies.read_head(place.file)
        copies.replace(place.database, place.file, None)
        shutil.rmtree(place.data)
        if place.keys_address:
            with closing(key_backend_at(place.keys_address)) as keys:
                keys.replace_with(home / "keys", checkpoint)
            shutil.rmtree(home / "keys")
    return lambda name: (home / name).read_text(encoding="utf-8")
