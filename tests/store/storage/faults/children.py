"""Forked workers. A fork costs a hundredth of a new interpreter."""

import os
import signal
import traceback


class Child:
    """Runs `work(say)`. What it says arrives as lines, even if it is killed the moment after."""

    def __init__(self, work):
        reading, writing = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                work(lambda line: os.write(writing, f"{line}\n".encode()))
                os._exit(0)
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(1)
        os.close(writing)
        self._lines = os.fdopen(reading)

    def next_line(self):
        return self._lines.readline().strip()

    def kill(self):
        os.kill(self._pid, signal.SIGKILL)

    def finish(self):
        """Its remaining lines, and whether a kill ended it."""
        with self._lines:
            lines = self._lines.read().splitlines()
        code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        assert code in (0, -signal.SIGKILL), "A worker failed; its traceback is above."
        return lines, code != 0
