"""What differs on macOS and Windows, with their answers played here."""

import errno
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from memdesk_store.core import commands
from memdesk_store.storage.host import files


def on_a_mac(monkeypatch, answer):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(files, "fcntl", Mock(fcntl=Mock(side_effect=answer)), raising=False)
    monkeypatch.setattr(files, "os", Mock())
    return files.os.fsync


@pytest.mark.parametrize(("answer", "plain_syncs"), [(None, 0), (OSError(errno.ENOTSUP, "SMB"), 1)])
def test_a_mount_without_a_full_sync_gets_a_plain_one(monkeypatch, answer, plain_syncs):
    fsync = on_a_mac(monkeypatch, answer)
    files.sync(3)
    assert fsync.call_count == plain_syncs


def test_a_full_sync_that_fails_is_not_passed_over(monkeypatch):
    on_a_mac(monkeypatch, OSError(errno.EIO, "The disk failed"))
    with pytest.raises(OSError, match="disk failed"):
        files.sync(3)


def test_a_windows_command_loses_its_quotes_and_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr(commands, "sys", SimpleNamespace(platform="win32"))
    written = r""" "C:\Program Files\Ed\ed.exe" --title="a b" C:\Users\o'ada\#1 """
    assert commands.split(written) == [r"C:\Program Files\Ed\ed.exe", "--title=a b", r"C:\Users\o'ada\#1"]
