"""The installed program, in a real terminal."""

import os
import re
import select
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import Popen

import pytest

from tests.support import propose, recalled

pytestmark = pytest.mark.slow

termios = pytest.importorskip("termios")


class Terminal:
    def __init__(self, *command, **environment):
        self._ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        environment = os.environ | {"TERM": "xterm-256color"} | environment
        self.program = Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
        os.close(theirs)
        self.written = b""

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def until(self, words):
        deadline = time.monotonic() + 60
        while words.encode() not in self.written:
            assert time.monotonic() < deadline, self.written[-2000:]
            if select.select([self._ours], [], [], 0.1)[0]:
                self.written += os.read(self._ours, 2**16)

    def close(self):
        with suppress(OSError):
            self.program.kill()
        self.program.wait()
        os.close(self._ours)


def test_a_review_without_colour_and_with_a_real_editor(desk):
    propose(desk, "Alice likes tea. 小明 🍵")
    propose(desk, "Alice rides a bicycle.")
    editor = "perl -pi -e s/bicycle/tandem/"
    terminal = Terminal(Path(sys.executable).with_name("memdesk"), NO_COLOR="1", VISUAL=editor)
    try:
        terminal.until("小明 🍵")
        terminal.type("aE")
        terminal.until("not saved yet")
        terminal.type("\x07")  # Ctrl+G
        terminal.until("Nothing waits for review")
        terminal.written, drawn = b"", terminal.written
        terminal.type("q")
        terminal.until("\x1b[?1049l")  # back from the alternate screen
        assert terminal.program.wait(60) == 0
    finally:
        terminal.close()
    assert sorted(recalled(desk, "Alice")) == ["Alice likes tea. 小明 🍵", "Alice rides a tandem."]
    styles = {code for codes in re.findall(rb"\x1b\[([\d;]+)m", drawn) for code in codes.split(b";")}
    assert styles <= {b"0", b"1", b"2", b"3", b"4", b"7", b"39", b"49"}
